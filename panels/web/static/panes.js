// The rail on the left, and the panes that it opens beside the scene.

import { camerasPane } from "./cameras.js";
import { comparePane } from "./compare.js";
import {
  actionButton,
  groupNames,
  onlyInThePresent,
  overlaySwitches,
  settingsGroup,
} from "./controls.js";
import { demosPane } from "./demos.js";
import { el, icon, note, section, words } from "./dom.js";
import { drivePane } from "./drive.js";
import { jacobianPane } from "./jacobian.js";
import { logPane } from "./log.js";
import { plotButtons } from "./plots.js";
import { need, on, publish, send, state } from "./store.js";
import { SHARED_GAINS, tuningPane } from "./tuning.js";
import { resetCamera } from "./viser_internals.js";

// Those with a pane of their own.
const PLACED_GROUPS = ["view", "slice", "faults", "noise", "shove", "trial", "drive", "plant"];

function scenePane() {
  const slice = settingsGroup("slice", "Reachability slice");
  const progress = el("progress", { title: "How much of the slice is computed" });
  slice?.append(progress);
  on("scene", ({ overlays }) => slice && (slice.hidden = !overlays.includes("reachability")));
  on("slice", (done) => Object.assign(progress, { value: done ?? 0, hidden: done === 1 }));
  return [section("Overlays", overlaySwitches("scene")), slice];
}

function faultsPane() {
  const shoveButton = (body) => {
    const properties = { title: "Push it for a moment", onclick: () => send("Shove", { body }) };
    return onlyInThePresent(el("button", properties, `Shove ${body}`));
  };
  const shove = settingsGroup("shove") ?? section("Shove");
  shove.append(el(".buttons", actionButton("shove"), state.layout.objects.map(shoveButton)));
  const help = note("Faults mislead the controller. The privileged values stay true.");
  return [
    settingsGroup("faults"),
    section(
      "Belief against truth",
      help,
      overlaySwitches("faults"),
      plotButtons(/^(difference|policy)\./),
    ),
    settingsGroup("noise", "Noise of the policy's copy"),
    shove,
  ];
}

function plantPane() {
  const { repairs, tunables } = state.layout;
  const prefixes = tunables.flatMap(({ name }) => name.match(/^plant\.[^.]+/) ?? []);
  const changes = el(
    "ul.repairs",
    repairs.map((repair) => el("li", repair)),
  );
  const repaired = section(
    "Repairs to the model",
    repairs.length ? changes : note("None: it runs as it was written."),
  );
  return [
    repaired,
    state.layout.is_log ? settingsGroup("faults", "Payload") : settingsGroup("drive"),
    [...new Set(prefixes)].map((group) => settingsGroup(group, words(group.split(".")[1]))),
  ];
}

function settingsPane() {
  const { controllers } = state.layout;
  const elsewhere = [...PLACED_GROUPS, ...controllers];
  const here = (group) => !elsewhere.includes(group) && !SHARED_GAINS.test(group);
  const groups = groupNames().filter(here);
  return [groups.map((group) => settingsGroup(group)), section("Preset", actionButton("preset"))];
}

const PANES = {
  compare: { label: "Compare", hint: "The errors, and how the log was read", build: comparePane },
  drive: { label: "Drive", hint: "Joint sliders, keys and gamepad", build: drivePane },
  demos: { label: "Demos", hint: "Review or judge recorded attempts", build: demosPane },
  jacobian: {
    label: "Jacobian",
    hint: "The matrix, its ellipsoids and its check",
    build: jacobianPane,
    topics: ["jacobian", "check"],
  },
  scene: { label: "Overlays", hint: "Frames, contacts, reachability and more", build: scenePane },
  cameras: { label: "Cameras", hint: "See through cameras, or make one", build: camerasPane },
  faults: { label: "Faults", hint: "Mislead the controller, or shove things", build: faultsPane },
  tuning: { label: "Tuning", hint: "Gains, step response and circle", build: tuningPane },
  plant: {
    label: "Plant",
    hint: "What the loader changed; each joint's friction, damping, servo and force limit",
    build: plantPane,
  },
  settings: { label: "Settings", hint: "Speed, teleop, MPC and presets", build: settingsPane },
  log: { label: "Log", hint: "Events and errors", build: logPane },
};

const FOR_A_LOG = ["compare", "plant", "jacobian", "scene", "cameras", "settings", "log"];

export function panes(plots) {
  const { is_log } = state.layout;
  const names = is_log ? FOR_A_LOG : Object.keys(PANES).filter((name) => name !== "compare");
  if (is_log && !("pane" in state) && innerWidth > 1200) state.pane = "compare";
  const [rail, drawer] = [el("nav"), el("aside.drawer", { hidden: true })];
  for (const name of names) {
    const { label, hint, build } = PANES[name];
    const onclick = () => publish({ pane: state.pane === name ? null : name });
    const tab = rail.appendChild(
      el("button", { title: hint, ariaLabel: label, onclick }, icon(name), label),
    );
    if (name === "plant" && state.layout.repairs.length)
      tab.dataset.count = state.layout.repairs.length;
    const pane = drawer.appendChild(el("", build().flat()));
    on("pane", (open) => {
      tab.ariaPressed = open === name;
      pane.hidden = open !== name;
    });
  }
  on("pane", (open) => {
    drawer.hidden = !open;
    need("pane", { topics: PANES[open]?.topics });
  });
  const showPlots = el(
    "button",
    { title: "Show or hide the plots", onclick: () => (plots.hidden = !plots.hidden) },
    icon("plots"),
    "Plots",
  );
  const camera = el(
    "button",
    { title: "Go back to the first view", onclick: resetCamera },
    icon("view"),
    "View",
  );
  rail.append(el(".gap"), camera, showPlots);
  return [rail, drawer];
}
