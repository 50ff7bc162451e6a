// Controls that show the loop's state and send commands to change it.

import { css, el, iconButton, jointColour, listen, section, setText, words } from "./dom.js";
import { act, on, send, state } from "./store.js";

const ANSWER_MS = 300; // after which the loop has taken a value or refused it

export function actionHint(name) {
  const { hint, key } = state.layout.actions[name];
  return key ? `${hint} (${key})` : hint;
}

/** Greyed out, with the reason as its hint, while the loop would refuse it. */
export function actionButton(name, look = "", face = state.layout.actions[name].label) {
  const button = el(`button${look}`, { onclick: () => act(name) }, face);
  if (typeof face !== "string") button.ariaLabel = state.layout.actions[name].label;
  on("mode", ({ refused }) => {
    button.disabled = name in refused;
    button.title = refused[name] ?? actionHint(name);
  });
  return button;
}

/** For a control that moves something, which the past does not allow. */
export function onlyInThePresent(control) {
  on("mode", ({ scrubbing }) => (control.inert = scrubbing));
  return control;
}

/** An element that shows one of the server's `Words`, and is hidden while that is empty. */
export function saying(name, selector, title = "") {
  const node = el(selector, { title });
  on("words", (words) => {
    setText(node, words[name]);
    node.hidden = !words[name];
  });
  return node;
}

/** A row of buttons of which one is chosen; `show(name)` marks it. */
export function choice(names, hint, choose, unavailable = {}) {
  const buttons = names.map((name) => {
    const title = unavailable[name] ?? hint;
    const disabled = name in unavailable;
    return el("button", { title, disabled, value: name, onclick: () => choose(name) }, name);
  });
  const show = (chosen, pending) => {
    for (const button of buttons) {
      button.ariaPressed = button.value === chosen;
      button.ariaBusy = button.value === pending;
    }
  };
  return Object.assign(el(".choice", buttons), { show });
}

/** A slider with a box for exact values. `show(value)` gives way to a person who is using it. */
export function slider({ label, hint, low, high, unit = "", whole, power = 1, colour, change }) {
  const range = el("input", { type: "range", min: 0, max: 1, step: 0.002, ariaLabel: label });
  const box = el("input", { type: "number", step: "any", ariaLabel: `${label} value` });
  const tidy = (value) => (whole ? Math.round(value) : Number(value.toPrecision(3)));
  const clamp = (value) => Math.min(high, Math.max(low, value));
  let [latest, held, typing] = [low, false, false];
  const show = (value = latest) => {
    latest = value;
    if (held || typing) return;
    range.value = (Math.max(0, value - low) / (high - low)) ** (1 / power);
    box.value = whole ? value : Number(Number(value.toFixed(6)).toPrecision(4));
  };
  const release = () => {
    held = false;
    setTimeout(show, ANSWER_MS);
  };
  listen(range, {
    pointerdown: () => (held = true),
    pointerup: release,
    pointercancel: release,
    input: () => {
      box.value = clamp(tidy(low + (high - low) * range.value ** power));
      change(box.valueAsNumber);
    },
  });
  listen(box, {
    focus: () => {
      typing = true;
      box.select();
    },
    blur: () => {
      typing = false;
      show();
    },
    change: () => Number.isFinite(box.valueAsNumber) && change(box.valueAsNumber),
    keydown: ({ key }) => {
      if (key === "Escape") box.value = ""; // no number, so nothing is sent
      if (key === "Enter" || key === "Escape") box.blur();
    },
  });
  const style = colour ? `--accent: ${colour}` : "";
  const name = el("span.name", label, unit && el("small", unit));
  return Object.assign(el(".row.slider", { title: hint, style }, name, range, box), { show });
}

export function toggle(label, hint, change, colour) {
  const box = el("input", { type: "checkbox", onchange: () => change(box.checked) });
  const style = colour ? `--accent: ${css(colour)}` : "";
  const show = (checked) => (box.checked = checked);
  return Object.assign(el("label.toggle", { title: hint, style }, box, label), { show, box });
}

export function overlaySwitches(pane) {
  const { overlays, unavailable } = state.layout;
  const here = Object.entries(overlays).filter(([, overlay]) => overlay.pane === pane);
  const switches = here.map(([overlay, { label, hint, colour, topic }]) => {
    const change = (checked) => send("Show", { overlay, on: checked });
    const control = toggle(label, unavailable[topic] ?? hint, change, colour);
    control.box.disabled = topic in unavailable;
    on("scene", (scene) => control.show(scene.overlays.includes(overlay)));
    return control;
  });
  return el(".switches", switches);
}

const groupOf = (tunable) => tunable.name.split(".")[0];

export const groupNames = () => [...new Set(state.layout.tunables.map(groupOf))];

function setting({ name, default: initial, range, whole }, label, colour) {
  const hint = `${range.hint}\n${name}, ${initial} by default`;
  const change = (value) => send("Set", { name, value });
  let control;
  if (typeof initial === "boolean") {
    control = toggle(label, hint, change);
  } else if (typeof initial === "string") {
    const options = choice(range.choices, hint, change);
    control = Object.assign(el(".row", el("span.name", label), options), { show: options.show });
  } else {
    // Gains span decades, so a slider gives more room to the low end, where its default lies.
    const skewed = range.low >= 0 && initial - range.low < (range.high - range.low) / 5;
    control = slider({ ...range, label, hint, colour, whole, power: skewed ? 3 : 1, change });
  }
  // A refusal comes as an event, and puts the control back.
  on("settings events", (values) => {
    control.show(values[name]);
    control.classList.toggle("changed", values[name] !== initial);
  });
  return control;
}

/** The settings under one prefix, such as "osc", below a heading with a button that restores them. */
export function settingsGroup(group, title = words(group)) {
  const tunables = state.layout.tunables.filter(({ name }) => name.startsWith(`${group}.`));
  if (!tunables.length) return null;
  const changed = () =>
    tunables.filter((tunable) => state.settings[tunable.name] !== tunable.default);
  const restore = iconButton("reset", `Restore these: ${title}`, () => {
    for (const { name, default: value } of changed()) send("Set", { name, value });
  });
  on("settings", () => (restore.hidden = !changed().length));
  const control = (tunable) => {
    const rest = tunable.name.slice(group.length + 1);
    const joint = state.layout.arms.map(({ joints }) => joints.indexOf(rest)).find((at) => at >= 0);
    if (joint === undefined) return setting(tunable, words(rest));
    return setting(tunable, rest, jointColour(joint));
  };
  return section([title, restore], tunables.map(control));
}
