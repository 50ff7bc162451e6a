// The dock of plots on the right.

import { el, icon, iconButton, listen } from "./dom.js";
import { pick } from "./picker.js";
import { Plot, TAKEOVER, keepPlotsDrawn } from "./plot.js";
import { collectSamples } from "./samples.js";
import { need, on, publish, send, state, whenTornDown } from "./store.js";

const WINDOWS = [2, 5, 10, 30, 60, 120]; // s
const cards = new Map(); // from each plot to what was picked for it
const list = el(".cards");

const pickSignals = (picked) =>
  pick("plots", "Search signals: torque, ee_pos.z, reward…", ({ label, signals }) =>
    picked({ title: label, signals }),
  );

/** A ready-made plot follows the catalog, which changes with the controller. */
function resolve({ title, signals: names }) {
  const { plots, signals } = state.catalog;
  const current = plots.find((plot) => plot.title === title)?.signals ?? names;
  return current.map((name) => signals.find((signal) => signal.name === name)).filter(Boolean);
}

function refresh() {
  list.style.setProperty("--plots", Math.max(2, cards.size));
  for (const [plot, picks] of cards) {
    plot.heading.textContent = picks.map(({ title }) => title).join(" + ");
    plot.setSignals([...new Set(picks.flatMap(resolve))]);
  }
  const names = [...cards.keys()].flatMap((plot) => plot.traces.map(({ name }) => name));
  const topics = names.some((name) => name.startsWith("jacobian.")) ? ["jacobian"] : [];
  need("plots", { signals: [TAKEOVER, ...names], topics });
}

function addPlot(...picks) {
  const more = (other) => {
    picks.push(other);
    refresh();
  };
  const remove = () => {
    cards.delete(plot);
    plot.remove();
    refresh();
  };
  const plot = new Plot(
    iconButton("plus", "Add signals to this plot", () => pickSignals(more)),
    iconButton("close", "Remove this plot", remove),
  );
  cards.set(plot, picks);
  list.append(plot.node);
  refresh();
  plot.node.scrollIntoView({ block: "nearest" });
}

function resizer(dock) {
  const grip = el(".resizer", { title: "Drag to resize the plots" });
  listen(grip, {
    pointerdown: (event) => grip.setPointerCapture(event.pointerId),
    pointermove: ({ pointerId, clientX }) => {
      if (grip.hasPointerCapture(pointerId))
        dock.style.setProperty("--width", `${innerWidth - clientX}px`);
    },
  });
  return grip;
}

export function plotDock() {
  publish({ view: { seconds: state.view?.seconds ?? 10, frozenMarks: null } });
  collectSamples();
  keepPlotsDrawn();
  const change = (fields) => publish({ view: { ...state.view, ...fields } });

  const options = WINDOWS.map((value) => el("option", { value }, `${value} s`));
  const onchange = () => change({ seconds: Number(span.value) });
  const span = el("select", { title: "How much time the plots show", onchange }, options);
  span.value = state.view.seconds;
  const onclick = () => {
    const frozen = !state.view.frozenMarks;
    send("Freeze", { frozen });
    change({ frozenMarks: frozen ? state.marks : null });
    freeze.ariaPressed = frozen;
  };
  const title = "Hold the plots still while the run goes on";
  const freeze = el("button", { title, onclick }, "Freeze");
  const adding = { title: "Choose any signal by name", onclick: () => pickSignals(addPlot) };
  const add = el("button", adding, icon("plus"), "Add plot");

  const kept = [...cards.values()].filter((picks) => picks.flatMap(resolve).length);
  cards.clear();
  const first = state.catalog.plots.slice(0, 2).map((plot) => [plot]);
  for (const picks of kept.length ? kept : first) addPlot(...picks);
  whenTornDown(() => [...cards.keys()].forEach((plot) => plot.remove()));
  on("catalog", refresh);
  const dock = el("aside.plots", el(".toolbar", add, el(".gap"), span, freeze), list);
  dock.append(resizer(dock));
  return dock;
}

/** A button for each ready-made plot that has a signal whose name matches. */
export function plotButtons(pattern) {
  const row = el(".buttons");
  on("catalog", ({ plots }) => {
    const matching = plots.filter(({ signals }) => signals.some((name) => pattern.test(name)));
    const button = (plot) =>
      el(
        "button.small",
        { title: "Add this plot", onclick: () => addPlot(plot) },
        icon("plots"),
        plot.title,
      );
    row.replaceChildren(...matching.map(button));
  });
  return row;
}
