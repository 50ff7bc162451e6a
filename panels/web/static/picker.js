// A list that narrows as one types. The server finds and orders its rows: see panels/choices.py.

import { el, listen } from "./dom.js";
import { on, send, whenTornDown } from "./store.js";

/** Calls `picked(row)`, unless the person closes the list. */
export function pick(among, placeholder, picked) {
  const search = el("input", { type: "text", placeholder, ariaLabel: "Search" });
  const list = el(".found");
  const dialog = el("dialog.picker", search, list);
  let [answered, entered] = [null, false];
  const ask = () => send("Search", { among, query: search.value });
  const button = (row) => {
    const onclick = () => {
      dialog.close();
      picked(row);
    };
    return el("button", { onclick }, row.label, el("small", row.hint));
  };
  // Enter may come before the answer to the last letter.
  const takeFirst = () => {
    if (!entered || answered !== search.value) return;
    entered = false;
    list.firstChild.click();
  };
  const stop = on("found", ({ query, rows }) => {
    answered = query;
    list.replaceChildren(...(rows.length ? rows.map(button) : [el("p.note", "No match")]));
    takeFirst();
  });
  const keydown = (event) => {
    const focused = document.activeElement;
    const below = focused === search ? list.firstChild : focused.nextSibling;
    if (event.key === "ArrowDown") below?.focus();
    else if (event.key === "ArrowUp") (focused.previousSibling ?? search).focus();
    else if (event.key === "Enter" && focused === search) entered = true;
    else return;
    event.preventDefault();
    takeFirst();
  };
  const close = () => {
    stop();
    dialog.remove();
  };
  listen(search, { input: ask });
  listen(dialog, { keydown, close, click: ({ target }) => target === dialog && dialog.close() });
  whenTornDown(() => dialog.close());
  ask();
  document.body.appendChild(dialog).showModal();
}
