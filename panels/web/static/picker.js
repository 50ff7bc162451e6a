// A searchable list of everything that can be plotted.

import { el, listen } from "./dom.js";
import { state } from "./store.js";

const MOST_ROWS = 200;
const GROUPS = ["privileged", "controller", "difference"];

/** Ready-made plots, comparisons and whole terms; single signals too, once there is a search. */
function entries(searching) {
  const { plots, signals } = state.catalog;
  const terms = new Map();
  for (const { term, name } of signals) terms.set(term, [...(terms.get(term) ?? []), name]);
  const shared = [...terms.keys()].flatMap((term) => term.match(/^difference\.(.*)/)?.[1] ?? []);
  const comparison = (name) => ({
    title: `Compare ${name}`,
    signals: GROUPS.flatMap((group) => terms.get(`${group}.${name}`) ?? []),
    kind: "truth, belief, difference",
  });
  return [
    ...plots.map((plot) => ({ ...plot, kind: "ready-made" })),
    ...shared.map(comparison),
    ...[...terms].map(([title, names]) => ({
      title,
      signals: names,
      kind: `${names.length} signals`,
    })),
    ...(searching ? signals : []).map(({ name, unit }) => ({
      title: name,
      signals: [name],
      kind: unit,
    })),
  ];
}

/** Calls `picked({ title, signals })`, unless the person closes the list. */
export function pickSignals(picked) {
  const placeholder = "Search signals: torque, ee_pos.z, reward…";
  const search = el("input", { type: "text", placeholder, ariaLabel: "Search signals" });
  const list = el(".found");
  const dialog = el("dialog.picker", { onclose: () => dialog.remove() }, search, list);
  const row = (entry) => {
    const onclick = () => {
      dialog.close();
      picked(entry);
    };
    return el("button", { onclick }, entry.title, el("small", entry.kind));
  };
  const narrow = () => {
    const parts = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = ({ title }) => parts.every((part) => title.toLowerCase().includes(part));
    const rows = entries(parts.length).filter(matches).slice(0, MOST_ROWS).map(row);
    list.replaceChildren(...(rows.length ? rows : [el("p.note", "No signal has that name.")]));
  };
  const keydown = (event) => {
    const focused = document.activeElement;
    const below = focused === search ? list.firstChild : focused.nextSibling;
    if (event.key === "ArrowDown") below?.focus();
    else if (event.key === "ArrowUp") (focused.previousSibling ?? search).focus();
    else if (event.key === "Enter" && focused === search) below.click();
    else return;
    event.preventDefault();
  };
  listen(search, { input: narrow });
  listen(dialog, { keydown, click: ({ target }) => target === dialog && dialog.close() });
  narrow();
  document.body.appendChild(dialog).showModal();
}
