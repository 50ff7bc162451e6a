// Draws curves over time on a canvas.

import { number } from "./dom.js";

const MARGIN = { left: 46, right: 8, top: 16, bottom: 18 };
const INK = { grid: "#262b35", label: "#8791a3", mark: "#a9b2c3", cursor: "#ff8c32" };
const SHADE = "#ff8c3222";
const SMALLEST_SPANS = { mm: 0.1, deg: 0.01, ms: 1, N: 0.1 }; // or rounding noise would fill a plot

/**
 * Call `visit(x, value)` for at most four samples in each pixel column: its first, least,
 * greatest and last. The line then looks as if all were drawn, one-tick spikes included.
 */
export function decimate(times, values, from, to, xOf, visit) {
  for (let i = from; i < to;) {
    const [first, x] = [i, xOf(times[i])];
    let [low, high] = [Infinity, -Infinity];
    for (; i < to && xOf(times[i]) < Math.floor(x) + 1; i++) {
      if (values[i] < low) low = values[i];
      if (values[i] > high) high = values[i];
    }
    visit(x, values[first]);
    if (i - first > 2 && low <= high) for (const extreme of [low, high]) visit(x, extreme);
    if (i - first > 1) visit(xOf(times[i - 1]), values[i - 1]);
  }
}

function ticks(low, high, most) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = unit * [1, 2, 5, 10].find((factor) => (high - low) / (unit * factor) <= most + 1e-9);
  const first = Math.ceil(low / step);
  const decimals = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => {
    const value = (first + i) * step;
    return [value, Math.abs(value) < 1e5 ? value.toFixed(decimals) : number(value)];
  });
}

function extent(curves, unit) {
  let [low, high] = [Infinity, -Infinity];
  for (const { values, from, to } of curves) {
    for (let i = from; i < to; i++) {
      if (Number.isFinite(values[i]))
        [low, high] = [Math.min(low, values[i]), Math.max(high, values[i])];
    }
  }
  if (low > high) return [0, 1];
  const span = Math.max(high - low, SMALLEST_SPANS[unit] ?? 1e-3, 1e-5 * Math.abs(high));
  const bottom = low >= 0 && low < span / 2 ? 0 : (low + high - span) / 2;
  return [bottom - 0.06 * span, Math.max(high, bottom + span) + 0.06 * span];
}

export function timeAt(canvas, x, { start, end }) {
  const fraction = (x - MARGIN.left) / (canvas.clientWidth - MARGIN.left - MARGIN.right);
  return start + (end - start) * Math.min(1, Math.max(0, fraction));
}

/**
 * A curve is `{ times, values, from, to, colour, dash, faint }`, a shade is `[start, end]`, and a
 * mark is `{ time, text }`.
 */
export function drawChart(canvas, { start, end, curves, unit, marks = [], shades = [], cursor }) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  if (!width) return;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "10px system-ui, sans-serif";

  const [left, top] = [MARGIN.left, MARGIN.top];
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const [low, high] = extent(curves, unit);
  const xOf = (time) => left + ((time - start) / (end - start)) * (right - left);
  const yOf = (value) => bottom - ((value - low) / (high - low)) * (bottom - top);
  const fill = (colour, ...box) => {
    pen.fillStyle = colour;
    pen.fillRect(...box);
  };
  const upright = (colour, time) => fill(colour, Math.round(xOf(time)), top, 1, bottom - top);
  const write = (text, x, y, textAlign, fillStyle = INK.label) =>
    Object.assign(pen, { textAlign, fillStyle }).fillText(text, x, y);

  for (const [value, label] of ticks(low, high, 5)) {
    fill(INK.grid, left, Math.round(yOf(value)), right - left, 1);
    write(label, left - 6, yOf(value) + 3, "right");
  }
  for (const [time, label] of ticks(start, end, width / 60)) {
    upright(INK.grid, time);
    if (xOf(time) < right - 10) write(`${label} s`, xOf(time), height - 4, "center");
  }
  write(unit ?? "", left - 6, 9, "right");

  pen.beginPath();
  pen.rect(left, 0, right - left + 1, bottom);
  pen.clip();
  for (const [from, to] of shades) fill(SHADE, xOf(from), top, xOf(to) - xOf(from), bottom - top);
  let free = right + 6; // the newest mark's label wins where two would overlap
  for (const { time, text } of marks.filter(({ time }) => start <= time && time <= end).reverse()) {
    upright(`${INK.mark}70`, time);
    const room = pen.measureText(text).width;
    const x = Math.max(left, Math.min(xOf(time), right - room));
    if (x + room + 6 > free) continue;
    write(text, x, 10, "left", INK.mark);
    free = x;
  }
  for (const { times, values, from, to, colour, dash = [], faint } of curves) {
    Object.assign(pen, { strokeStyle: colour, globalAlpha: faint ? 0.3 : 1 });
    Object.assign(pen, { lineWidth: 1.5, lineJoin: "bevel" }).setLineDash(dash);
    pen.beginPath();
    let down = false;
    decimate(times, values, from, to, xOf, (x, value) => {
      pen[down ? "lineTo" : "moveTo"](x, yOf(value));
      down = Number.isFinite(value);
    });
    pen.stroke();
  }
  pen.globalAlpha = 1;
  if (cursor !== undefined) upright(INK.cursor, cursor);
}
