// One plot of signals over time, with its legend.

import { drawChart, timeAt } from "./chart.js";
import { el, jointColour, listen, number, setText } from "./dom.js";
import { on, publish, send, state } from "./store.js";

export const TAKEOVER = "loop.takeover";
const AXIS_COLOURS = { x: "#ff6b6b", y: "#69db7c", z: "#6e96ff" };
const COLOURS = ["#ff8c32", "#46c8f0", "#b982ff", "#fad246", "#46d782", "#ff6ebe", "#c5ccd8"];
const DASHES = [[], [5, 4], [1.5, 3]];

/** The same component of two terms shares a colour, and is told apart by its dashes. */
function styled(signals) {
  const seen = new Map();
  let others = 0;
  const isTruth = ({ name }) => /^(privileged|measured)\./.test(name); // it comes first, so it is solid
  return signals
    .toSorted((a, b) => isTruth(b) - isTruth(a))
    .map((signal) => {
      const part = signal.joint ?? signal.name.split(".").at(-1);
      if (!seen.has(part)) {
        const own = signal.joint === null ? AXIS_COLOURS[part] : jointColour(signal.joint);
        seen.set(part, { colour: own ?? COLOURS[others++ % COLOURS.length], count: 0 });
      }
      const style = seen.get(part);
      const dash = DASHES[style.count++ % DASHES.length];
      const paler = `color-mix(in srgb, ${style.colour} 55%, white)`; // shows on top of the solid line
      return { ...signal, colour: dash.length ? paler : style.colour, dash };
    });
}

function takeovers({ times, columns }, from, to) {
  const [flags, spans] = [columns.get(TAKEOVER) ?? [], []];
  for (let i = from; i < to; i++) {
    if (!flags[i]) continue;
    if (i > from && flags[i - 1]) spans.at(-1)[1] = times[i];
    else spans.push([times[Math.max(0, i - 1)], times[i]]);
  }
  return spans;
}

const showing = new Set();
let requested = false;

/** Redraw all plots at the next paint, however many updates come before it. */
export function redraw() {
  if (requested) return;
  requested = true;
  requestAnimationFrame(() => {
    requested = false;
    for (const plot of showing) plot.draw();
  });
}

export function keepPlotsDrawn() {
  on("curves marks view hover mode scene", redraw);
  on("clock", () => state.mode.scrubbing && redraw());
}

export class Plot {
  constructor(...buttons) {
    this.canvas = el("canvas", { title: "Double-click to show this moment in the scene" });
    this.legend = el(".legend");
    this.heading = el("span");
    this.node = el(
      "figure.plot",
      el("figcaption", this.heading, buttons),
      this.canvas,
      this.legend,
    );
    this.traces = [];
    this.hidden = new Set();
    const pointedAt = (event) => timeAt(this.canvas, event.offsetX, this.span());
    listen(this.canvas, {
      pointermove: (event) => publish({ hover: event.offsetX }),
      pointerleave: () => publish({ hover: null }),
      dblclick: (event) => send("Scrub", { time: pointedAt(event) }),
    });
    new ResizeObserver(redraw).observe(this.canvas);
    showing.add(this);
  }

  remove() {
    showing.delete(this);
    this.node.remove();
  }

  /** `signals` are entries of the catalog. The legend has a row for each term. */
  setSignals(signals) {
    this.traces = styled(signals);
    const rows = new Map();
    for (const trace of this.traces) {
      if (!rows.has(trace.term)) rows.set(trace.term, el(".term", el("span.of", trace.term)));
      rows.get(trace.term).append(this.legendEntry(trace));
    }
    this.legend.replaceChildren(...rows.values());
    redraw();
  }

  legendEntry(trace) {
    const [ink = 1, gap = 0] = trace.dash;
    const line = `repeating-linear-gradient(90deg, ${trace.colour} 0 ${ink}px, #0000 0 ${ink + gap}px)`;
    const swatch = el("i", { style: `background: ${line}` });
    const label = trace.name.slice(trace.term.length + 1);
    const title = `${trace.name}: click to hide or show`;
    trace.readout = el("output");
    const onclick = () => {
      if (!this.hidden.delete(trace.name)) this.hidden.add(trace.name);
      entry.ariaPressed = !this.hidden.has(trace.name);
      redraw();
    };
    const properties = { title, onclick, ariaPressed: !this.hidden.has(trace.name) };
    const entry = el("button", properties, swatch, label, trace.readout, el("small", trace.unit));
    return entry;
  }

  span() {
    const { seconds } = state.view;
    const latest = state.curves.kept.times.at(-1) ?? 0;
    const wanted = state.mode.scrubbing ? Math.min(latest, state.clock.time + seconds / 2) : latest;
    const end = Math.max(wanted, seconds);
    return { start: end - seconds, end };
  }

  draw() {
    if (!this.canvas.clientWidth) return;
    const { kept, abandoned } = state.curves;
    const marks = state.view.frozenMarks ?? state.marks;
    const span = this.span();
    const rows = (samples) => ({
      from: Math.max(0, samples.indexAt(span.start) - 1),
      to: Math.min(samples.times.length, samples.indexAt(span.end) + 1),
    });
    const visible = this.traces.filter(({ name }) => !this.hidden.has(name));
    const picked = state.scene.joint;
    const curves = [abandoned, kept].filter(Boolean).flatMap((samples) =>
      visible.map(({ name, colour, dash, joint }) => {
        const faint = samples === abandoned || (picked !== null && (joint ?? picked) !== picked);
        const values = samples.columns.get(name) ?? [];
        return { times: samples.times, values, ...rows(samples), colour, dash, faint };
      }),
    );
    const units = new Set(visible.map(({ unit }) => unit));
    const unit = units.size === 1 ? [...units][0] : "";
    const { from, to } = rows(kept);
    let cursor = state.mode.scrubbing ? state.clock.time : undefined;
    if (state.hover) cursor = timeAt(this.canvas, state.hover, span);
    drawChart(this.canvas, {
      ...span,
      curves,
      unit,
      marks,
      cursor,
      shades: takeovers(kept, from, to),
    });
    const index = Math.min(kept.indexAt(cursor ?? span.end), kept.times.length - 1);
    for (const { name, readout } of this.traces)
      setText(readout, number(kept.columns.get(name)?.[index]));
  }
}
