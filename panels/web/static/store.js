// What the server last said, by section (see messages.py), and the way to ask things of it.

export const state = {};
const listeners = [];
let socket;

/** Call `listener` now if the first section is known, and whenever one of `sections` changes. */
export function on(sections, listener) {
  const names = sections.split(" ");
  listeners.push({ names, listener });
  if (names[0] in state) listener(state[names[0]]);
}

export function publish(update) {
  Object.assign(state, update);
  for (const { names, listener } of [...listeners]) {
    if (names[0] in state && names.some((name) => name in update)) listener(state[names[0]]);
  }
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

export function connect(path, closed) {
  socket = new WebSocket(location.origin.replace(/^http/, "ws") + path);
  socket.onmessage = ({ data }) => publish(JSON.parse(data));
  socket.onclose = closed;
}
