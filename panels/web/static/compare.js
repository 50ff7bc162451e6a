// The Compare pane: how far the simulation is from a real arm's log.

import { el, jointColour, note, section } from "./dom.js";
import { plotButtons } from "./plots.js";
import { on, send, state } from "./store.js";

function missTable() {
  const table = el("table.misses");
  const row = ({ label, unit, rms, at_first, worst, worst_at }) => {
    const joint = state.layout.arms.map(({ joints }) => joints.indexOf(label)).find((i) => i >= 0);
    const style = joint === undefined ? "" : `color: ${jointColour(joint)}`;
    const show = {
      title: `Show it, at ${worst_at.toFixed(2)} s`,
      ariaLabel: `Worst of ${label}`,
      onclick: () => send("Scrub", { time: worst_at }),
    };
    return el(
      "tr",
      el("th", { style }, label, el("small", unit)),
      el("td.before", at_first),
      el("td", rms),
      el("td", el("button.small", show, worst)),
    );
  };
  on("comparison", ({ rows }) => {
    const headings = ["", rows.some((each) => each.at_first) ? "at first" : "", "RMS", "worst"];
    const header = el(
      "tr.headings",
      headings.map((heading) => el("td", heading)),
    );
    table.replaceChildren(header, ...rows.map(row));
  });
  return table;
}

function errors() {
  const progress = el("progress", { title: "How much of the log has been simulated" });
  on("comparison", (now) => {
    progress.value = now.progress;
    progress.style.visibility = now.progress < 1 ? "visible" : "hidden";
  });
  const help = note("Move a setting in the Plant pane, and the log is simulated again.");
  return section("Simulated minus measured", missTable(), progress, help);
}

function fitting() {
  const button = (label, title, payload) =>
    el("button", { title, onclick: () => send("Fit", { payload }) }, label);
  const buttons = [
    button("Fit", "Find the delay, servo gains, damping, friction and rotor inertia", false),
    button("Fit with a payload", "Also find a mass that the tool carried", true),
  ];
  const [progress, outcome, findings] = [el("progress"), note(""), el("ul.repairs")];
  let shown;
  on("comparison", ({ fit }) => {
    if (shown === JSON.stringify(fit)) return; // which keeps a selection of the file's name
    shown = JSON.stringify(fit);
    const running = Boolean(fit && !fit.outcome);
    for (const each of buttons) each.disabled = running;
    progress.value = fit?.progress ?? 0;
    progress.style.display = running ? "" : "none";
    outcome.textContent = fit?.outcome ?? "Writes a corrected model in the working folder.";
    findings.replaceChildren(...(fit?.findings ?? []).map((text) => el("li", text)));
  });
  outcome.style.overflowWrap = "anywhere";
  return section("Correct the model", el(".buttons", buttons), progress, outcome, findings);
}

export function comparePane() {
  const notes = el("ul.repairs");
  const reading = section("How the log was read", notes);
  on("comparison", (now) => {
    notes.replaceChildren(...now.notes.map((text) => el("li", text)));
    reading.hidden = !now.notes.length;
  });
  const simulated = state.catalog.signals.some(({ term }) => term.startsWith("simulated."));
  return [simulated && errors(), simulated && fitting(), reading, section("Plots", plotButtons(/./))];
}
