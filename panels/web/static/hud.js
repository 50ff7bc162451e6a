// What floats over the scene. It comes and goes there, so the scene and the bars keep their size.

import { actionButton } from "./controls.js";
import { el, number, setText } from "./dom.js";
import { notices } from "./log.js";
import { on, state } from "./store.js";

const CALM_CAUSES = ["none", "no_input", "paused"];

function whoDrives() {
  const { source } = state.layout;
  const driver = el("span.chip.driver", {
    title: `One device drives at a time. This is ${source}.`,
  });
  on("mode", (mode) => {
    const who = mode.driver === source ? "this tab" : mode.driver;
    driver.hidden = !who;
    setText(driver, mode.takeover ? `${who} overrides ${mode.decider}` : `${who} drives`);
  });
  return driver;
}

function statusLine() {
  const text = el("span.reason", { title: "Why the arm is not moving, if it is not" });
  const [warning, pad, plan] = [el("span.warning"), el("span.warning"), el("span.plan")];
  const success = el("span.chip.good", "success");
  const line = el(
    ".status",
    { role: "status" },
    el("i"),
    text,
    warning,
    pad,
    el(".gap"),
    plan,
    success,
  );
  on("reason", ({ cause, text: reason }) => {
    setText(text, reason);
    line.dataset.cause = cause;
    line.classList.toggle("alert", !CALM_CAUSES.includes(cause));
  });
  on("mode", (mode) => {
    setText(warning, mode.loading ? `loading ${mode.loading}…` : mode.warning);
    success.hidden = !mode.success;
  });
  on("pad", (frame) => setText(pad, frame?.note ?? ""));
  on("plan", (view) => {
    const age = view && `plan ${(1000 * view.age).toFixed(0)} ms old`;
    setText(plan, view ? `${age} · ${number(view.rate, 2)} Hz · ${view.samples} tried` : "");
  });
  return line;
}

function nextSteps() {
  const rewound = el(".group", actionButton("go_on", ".primary"), actionButton("present"));
  const verdicts = el(".group", actionButton("success"), actionButton("discard"));
  on("mode", ({ scrubbing, recording }) => {
    rewound.hidden = !scrubbing;
    verdicts.hidden = !recording;
  });
  return el(".steps", rewound, verdicts);
}

export function overScene() {
  return el(".hud", notices(), el(".gap"), el(".edge", nextSteps(), whoDrives()), statusLine());
}
