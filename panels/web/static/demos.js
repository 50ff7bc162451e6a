// The Demos pane: the attempts of the recording, each to be reviewed or judged again.

import { actionButton } from "./controls.js";
import { el, note, section, setText } from "./dom.js";
import { on, send } from "./store.js";

function row({ number, label, verdict, severity, finished }) {
  const button = (text, title, command, fields) => {
    const onclick = () => send(command, { number, ...fields });
    return el("button.small", { title, onclick, ariaLabel: `${text} ${number}` }, text);
  };
  const buttons = [
    button("Review", "Play it, then return to now", "Review"),
    button("Keep", "Export it as a success", "Judge", { outcome: "success" }),
    button("Discard", "Leave it out of exports", "Judge", { outcome: "discard" }),
  ];
  const said = el("span", label, el(`small.${severity}`, verdict));
  return el(".attempt", said, finished && buttons);
}

export function demosPane() {
  const [list, summary] = [el(""), note("")];
  const start = el(".buttons", actionButton("record"));
  let rows = new Map(); // by their content, so that a row stays, with its focus, until it changes
  on("attempts", (attempts) => {
    const entry = (attempt, key = JSON.stringify(attempt)) => [key, rows.get(key) ?? row(attempt)];
    const before = rows;
    rows = new Map(attempts.map((attempt) => entry(attempt)));
    for (const [key, node] of before) if (!rows.has(key)) node.remove();
    [...rows.values()].forEach((node, at) => {
      if (!node.parentNode) list.insertBefore(node, list.children[at] ?? null);
    });
    start.hidden = attempts.length > 0;
  });
  on("words", ({ demos }) => setText(summary, demos || "While you record, attempts are listed here."));
  return [section("Attempts", summary, start, list)];
}
