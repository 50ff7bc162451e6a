// The Jacobian pane: the matrix, its singular values and its check against finite differences.

import { choice, onlyInThePresent, overlaySwitches, settingsGroup, slider } from "./controls.js";
import { el, jointColour, note, number, section, setText } from "./dom.js";
import { plotButtons } from "./plots.js";
import { joggedArm, on, send, state } from "./store.js";

const ROWS = ["vx", "vy", "vz", "ωx", "ωy", "ωz"];

/** A labelled heat map. `show(matrix, full)` gives full colour to a cell of the size `full`. */
function heatMap(joints, format) {
  const heads = joints.map((name, joint) => {
    const onclick = () => send("Isolate", { joint: state.scene.joint === joint ? null : joint });
    const properties = { title: `${name}: click to isolate its column`, onclick };
    return el(
      "th",
      el("button", { ...properties, style: `color: ${jointColour(joint)}` }, `q${joint + 1}`),
    );
  });
  const cells = ROWS.map(() => joints.map(() => el("td")));
  const rows = cells.map((row, i) => el("tr", el("th", ROWS[i]), row));
  on("scene", ({ joint: picked }) => {
    for (const row of [heads, ...cells]) {
      row.forEach((cell, joint) => cell.classList.toggle("faint", (picked ?? joint) !== joint));
    }
  });
  const show = (matrix, full) => {
    cells.forEach((row, i) =>
      row.forEach((cell, joint) => {
        const value = matrix[i]?.[joint] ?? NaN;
        const strength = 0.7 * Math.min(1, Math.abs(value) / full);
        setText(cell, format(value));
        cell.style.background = `rgb(${value > 0 ? "235 110 40" : "50 130 235"} / ${strength})`;
      }),
    );
  };
  return Object.assign(el("table.heat", el("tr", el("th"), heads), rows), { show });
}

const hundredths = (value) => (Math.abs(value) < 0.005 ? "·" : value.toFixed(2));

function matrixOf(layout, arm) {
  const map = heatMap(layout.joints, hundredths);
  const bars = el(".bars", { title: "Singular values: the last falls to zero at a singularity" });
  const readouts = { condition: el("dd"), manipulability: el("dd"), damping: el("dd") };
  const figures = Object.entries(readouts).map(([name, value]) => el("", el("dt", name), value));
  const node = el("", map, bars, el("dl.figures", figures));
  on("jacobian settings", ({ [arm]: view }) => {
    node.hidden = arm !== joggedArm();
    if (!view || node.hidden) return;
    map.show(view.matrix, 1);
    const bar = (value, i) => {
      const style = `--fill: ${(100 * value) / view.singular_values[0]}%`;
      return el("", { style }, el("small", `σ${i + 1}`), value.toFixed(2));
    };
    bars.replaceChildren(...view.singular_values.map(bar));
    for (const [name, readout] of Object.entries(readouts)) setText(readout, number(view[name]));
  });
  return node;
}

function check() {
  const map = heatMap(state.layout.arms[0].joints, hundredths);
  const [verdict, subject] = [el("p.verdict"), note(state.layout.unavailable.check ?? "")];
  const cells = el("details", el("summary", "Difference, cell by cell"), map);
  on("check", (view) => {
    verdict.hidden = cells.hidden = !view;
    if (!view) return;
    if (!view.passed && !verdict.classList.contains("bad")) cells.open = true;
    verdict.classList.toggle("bad", !view.passed);
    setText(verdict, view.verdict);
    setText(subject, `${view.subject}; largest difference ${number(view.error, 2)}`);
    map.show(view.difference, Math.max(view.error, 0.05));
  });
  return section("Against finite differences", verdict, subject, cells);
}

export function jacobianPane() {
  const { arms } = state.layout;
  const names = arms.map(({ name }) => name);
  const which = choice(names, "The arm to show and to jog", (name) =>
    send("Set", { name: "teleop.arm", value: names.indexOf(name) + 1 }),
  );
  on("settings", () => which.show(names[joggedArm()]));
  const swivel = slider({
    label: "null space",
    hint: "Swing the elbow while the tool stays still",
    low: -1.5,
    high: 1.5,
    unit: "rad",
    change: (amount) => {
      swivel.show(amount);
      send("Swivel", { amount, arm: joggedArm() });
    },
  });
  let episode;
  on("clock", (clock) => {
    if (clock.episode !== episode) swivel.show(0); // a reset takes the posture home
    episode = clock.episode;
  });
  return [
    section("Matrix", arms.length > 1 && which, arms.map(matrixOf), plotButtons(/^jacobian/)),
    settingsGroup("view"),
    section("In the scene", overlaySwitches("jacobian"), onlyInThePresent(swivel)),
    check(),
  ];
}
