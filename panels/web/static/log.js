// The Log pane, and the notices that come up over the scene.

import { el, section } from "./dom.js";
import { on, publish, state } from "./store.js";

const MOST_ENTRIES = 300;
const NOTICE_MS = { info: 6000, error: 15000 };
const [entries, stack] = [el(""), el(".notices")]; // these outlast a run

function entry({ time, kind, text, detail }) {
  const line = [el("time", time.toFixed(2)), el("span", text)];
  if (!detail) return el(`.entry.${kind}`, line);
  return el("details", { open: true }, el(`summary.entry.${kind}`, line), el("pre", detail));
}

export function logPane() {
  on("events", (events) => {
    entries.prepend(...events.map(entry).reverse());
    while (entries.children.length > MOST_ENTRIES) entries.lastChild.remove();
  });
  on("notice", (text) => entries.prepend(entry({ time: state.clock.time, kind: "info", text })));
  return [section("Events", entries)];
}

export function notices() {
  const openLog = () => publish({ pane: "log" });
  const announce = (kind, text) => {
    const notice = el(`button.${kind}`, { title: "Open the log", onclick: openLog }, text);
    for (const old of [...stack.children]) if (old.textContent === text) old.remove();
    stack.append(notice);
    if (stack.children.length > 3) stack.firstChild.remove();
    setTimeout(() => notice.remove(), NOTICE_MS[kind]);
  };
  on("events", (events) => {
    const recent = events.filter(({ time }) => Math.abs(state.clock.time - time) < 5);
    const isSetting = (text) => text.split(" = ")[0] in state.settings; // its control shows it
    for (const { kind, text } of recent)
      if (kind in NOTICE_MS && !isSetting(text)) announce(kind, text);
  });
  on("notice", (text) => announce("info", text));
  return stack;
}
