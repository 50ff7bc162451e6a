// Building blocks. Strings become text nodes and never markup, so users' names stay text.

import { state } from "./store.js";

/** `el("button.primary", { onclick }, "Label")`; the properties are optional. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style = "", ...properties } = children.shift();
    node.style.cssText = style;
    for (const [name, value] of Object.entries(properties)) {
      if (name.startsWith("on")) listen(node, { [name.slice(2)]: value });
      else node[name] = value;
    }
  }
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

/** Use this and never `node.onclick =`, whose handler cancels the event by returning false. */
export function listen(node, handlers) {
  for (const [type, handler] of Object.entries(handlers)) node.addEventListener(type, handler);
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const ICONS = {
  play: "M7 4l13 8-13 8z",
  pause: "M8 5v14M16 5v14",
  step: "M5 5l10 7-10 7zM19 5v14",
  reset: "M4 4v6h6M4.5 10A8 8 0 1 1 5 16",
  more: "M6 9l6 6 6-6",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  drive: "M12 3v18M3 12h18M9 6l3-3 3 3M9 18l3 3 3-3M6 9l-3 3 3 3M18 9l3 3-3 3",
  jacobian: "M7 4H4v16h3M17 4h3v16h-3M9 9h1M14 9h1M9 15h1M14 15h1",
  scene: "M12 3l9 5-9 5-9-5zM3 12.5l9 5 9-5M3 16.5l9 5 9-5",
  faults: "M13 2L5 14h6l-1 8 9-12h-6z",
  tuning: "M3 20h3c2 0 2-15 5-15 2 0 2 6 4 6s2-2 3-2h3",
  plant: "M5 21h8M9 21v-6l5-7 6 3M9 15a1.5 1.5 0 1 0 0 .01M14 8a1.5 1.5 0 1 0 0 .01",
  compare: "M3 16c4 0 4-10 9-10s5 10 9 10M3 20c6 0 6-8 10-8s4 8 8 8",
  demos: "M4 7l2 2 3-4M4 16l2 2 3-4M13 7h7M13 16h7",
  settings: "M4 7h16M4 17h16M9 4v6M15 14v6",
  log: "M5 6h14M5 12h14M5 18h9",
  view: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5M11 12h2",
  cameras: "M3 7h12v10H3zM15 11l6-3v8l-6-3",
  plots: "M4 4v16h16M7 15l4-5 3 3 5-7",
};

export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg
    .appendChild(document.createElementNS(svg.namespaceURI, "path"))
    .setAttribute("d", ICONS[name]);
  return svg;
}

export const iconButton = (name, title, onclick) =>
  el("button.icon", { title, ariaLabel: title, onclick }, icon(name));

export const section = (title, ...children) => el("section", el("h2", title), children.flat(2));

export const note = (text) => el("p.note", text);

export const css = (rgb) => `rgb(${rgb})`;

export function jointColour(joint) {
  const colours = state.layout.joint_colours;
  return css(colours[joint % colours.length]);
}

/** About `digits` significant digits, without an exponent where that reads well. */
export function number(value, digits = 3) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size < 1e-12) return "0";
  if (size < 1e-3 || size >= 1e6) return value.toExponential(1);
  return value.toFixed(Math.max(0, digits - 1 - Math.floor(Math.log10(size))));
}

export const words = (name) => name.replace(/[._]/g, " ");
