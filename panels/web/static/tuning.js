// The Tuning pane: a trial's curve and figures over the one before, and the gains in use.

import { drawChart } from "./chart.js";
import { actionButton, groupNames, settingsGroup } from "./controls.js";
import { el, note, number, section } from "./dom.js";
import { on, state } from "./store.js";

export const SHARED_GAINS = /^(solver|leash)/; // the groups of settings that every law reads
const COLOURS = ["#ff8c32", "#8791a3"]; // the last trial, and the one before
const CURVES = { step: "Distance moved", circle: "Tracking error" };

function results() {
  const [canvas, caption, table, labels] = [
    el("canvas"),
    el("figcaption"),
    el("table.trials"),
    el(""),
  ];
  const figure = el("figure.plot", { hidden: true }, caption, canvas, table, labels);
  const show = () => {
    const [last, ...earlier] = (state.trials ?? []).toReversed();
    figure.hidden = !last;
    if (!last) return;
    const trials = [last, ...earlier.filter(({ kind }) => kind === last.kind)];
    const tinted = (tag, i, text) => el(tag, { style: `color: ${COLOURS[i]}` }, text);
    const row = (name) =>
      el(
        "tr",
        el("th", name),
        trials.map(({ figures }, i) => tinted("td", i, number(figures[name]))),
      );
    caption.textContent = CURVES[last.kind];
    table.replaceChildren(...Object.keys(last.figures).map(row));
    labels.replaceChildren(...trials.map(({ label }, i) => tinted("p.note", i, label)));
    const curves = trials.map(({ time, curve }, i) => ({
      times: time,
      values: curve,
      from: 0,
      to: time.length,
      colour: COLOURS[i],
    }));
    drawChart(canvas, {
      start: 0,
      end: last.time.at(-1) || 1,
      curves: curves.reverse(),
      unit: "mm",
    });
  };
  on("trials", show);
  new ResizeObserver(show).observe(canvas);
  return figure;
}

export function tuningPane() {
  const hasGains = (controller) => groupNames().includes(controller);
  const gains = state.layout.controllers.map((name) => {
    const group = settingsGroup(name, `${name} gains`);
    if (group)
      on("mode", ({ controller }) => (group.hidden = name !== controller && hasGains(controller)));
    return group;
  });
  const buttons = [
    actionButton("step_trial"),
    actionButton("circle_trial"),
    actionButton("trial_start"),
  ];
  const help = note(
    "Each trial starts from the same saved state, and is drawn over the one before.",
  );
  const shared = groupNames().filter((group) => SHARED_GAINS.test(group));
  return [
    section("Trials", el(".buttons", buttons), help, results()),
    gains,
    [...shared, "trial"].map((group) => settingsGroup(group)),
  ];
}
