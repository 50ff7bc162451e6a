// What the server last said, by section (see messages.py), and the way to ask things of it.

export const state = {};
const NEWS = ["events", "found", "history", "notice", "samples"]; // sections that are told once, and not kept
const listeners = new Set();
const cleanups = [];
let socket;

/**
 * Call `listener` now if the first section is known, and whenever one of `sections` changes.
 * Returns a function that ends this.
 */
export function on(sections, listener) {
  const entry = { names: sections.split(" "), listener };
  listeners.add(entry);
  if (entry.names[0] in state) listener(state[entry.names[0]]);
  return () => listeners.delete(entry);
}

export function publish(update) {
  Object.assign(state, update);
  for (const { names, listener } of [...listeners]) {
    if (names[0] in state && names.some((name) => name in update)) listener(state[names[0]]);
  }
  for (const name of NEWS) if (name in update) delete state[name];
}

export function send(name, fields = {}) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ do: name, ...fields }));
}

export function act(name) {
  const { command } = state.layout.actions[name];
  send(command.do, command);
}

const needs = {};

/** Tell the server which signals and topics one part of the page needs. */
export function need(part, wanted) {
  needs[part] = wanted;
  const all = (kind) => [...new Set(Object.values(needs).flatMap((entry) => entry[kind] ?? []))];
  send("Look", { signals: all("signals"), topics: all("topics") });
}

/** Call `cleanup` once, when the page gives way to that of another run. */
export const whenTornDown = (cleanup) => cleanups.push(cleanup);

/** A new layout ends all listeners, and `build` makes the page anew. */
export function connect(path, build, closed) {
  socket = new WebSocket(location.origin.replace(/^http/, "ws") + path);
  socket.addEventListener("close", closed);
  socket.addEventListener("message", ({ data }) => {
    const update = JSON.parse(data);
    if ("layout" in update) {
      listeners.clear();
      for (const cleanup of cleanups.splice(0)) cleanup();
      for (const name in update) if (!NEWS.includes(name)) state[name] = update[name];
      build();
    }
    publish(update);
  });
}

/** The index of the arm that the keys and the pad drive. */
export const joggedArm = () => Math.min(state.settings["teleop.arm"], state.layout.arms.length) - 1;
