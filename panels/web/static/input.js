// The keyboard and the gamepad of the browser's machine. The loop gives them their meaning.

import { act, publish, send, state } from "./store.js";

const POLL_MS = 16;
const REPEAT_MS = 50; // the loop drops an input that it has not heard again for 200 ms
const RUMBLE_MS = 150; // so that it ends by itself if the loop does
const WORD_MS = 1000; // between two letters
const CAMERA_KEYS = /^(Key[WASDQE]|Arrow.*)$/; // viser would fly the camera with these

// The buttons of the Gamepad API's standard layout, in its order. The triggers count as axes.
const BUTTONS = "a b x y lb rb - - back start left_stick right_stick up down left right".split(" ");
const TRIGGERS = [6, 7];

/** Send whenever the fields change, and again and again while `alive`. */
function repeater(command) {
  let [last, lastAt] = [null, 0];
  return (fields, alive) => {
    const text = JSON.stringify(fields);
    if (text === last && !(alive && performance.now() - lastAt > REPEAT_MS)) return;
    [last, lastAt] = [text, performance.now()];
    send(command, fields);
  };
}

const keyName = ({ key }) => (key === " " ? "space" : key.toLowerCase().replace(/^arrow/, ""));

const isTyping = ({ target }) =>
  target.closest?.("dialog, textarea, input:not([type=range], [type=checkbox])");

export function listenToKeys() {
  const down = new Map(); // by physical key, whose letter may differ by the time it is released
  const repeat = repeater("Keys");
  const report = () => repeat({ down: [...down.values()] }, down.size > 0);
  const releaseAll = () => {
    down.clear();
    report();
  };
  let [typedIn, typedAt] = [null, 0];
  let tabbed = false; // the focus was moved by the keyboard, so Space works the focused control
  const press = (event) => {
    tabbed ||= event.key === "Tab";
    if (tabbed && event.key === " " && event.target.matches("button, summary, select, input"))
      return;
    if (event.ctrlKey || event.metaKey || event.altKey) return releaseAll();
    // A new run takes the box away, and the rest of the word must not jog or reset.
    const interrupted = typedIn?.isConnected === false && event.timeStamp < typedAt + WORD_MS;
    if (interrupted || isTyping(event)) {
      if (!interrupted) typedIn = /^(Enter|Escape)$/.test(event.key) ? null : event.target;
      typedAt = event.timeStamp;
      return;
    }
    if (event.target.matches("select, [type=range]") && /^Arrow/.test(event.code)) return;
    if (CAMERA_KEYS.test(event.code)) event.stopPropagation();
    const key = keyName(event);
    const { actions, jog_keys } = state.layout;
    const action = Object.keys(actions).find((name) => actions[name].key === key);
    if (key in jog_keys || action) event.preventDefault();
    if (event.repeat) return;
    if (key in jog_keys) down.set(event.code, key);
    else if (action) act(action);
    report();
  };
  addEventListener("keydown", press, true);
  addEventListener("keyup", (event) => down.delete(event.code) && report(), true);
  addEventListener("pointerdown", () => ([tabbed, typedIn] = [false, null]), true);
  addEventListener("blur", releaseAll);
  addEventListener("focusin", (event) => isTyping(event) && releaseAll());
  setInterval(report, POLL_MS);
}

export function listenToGamepad() {
  const repeat = repeater("Pad");
  let rumbledAt = 0;
  const rumble = (pad) => {
    const [strongMagnitude, weakMagnitude] = state.pad?.rumble ?? [];
    const ours = state.pad?.source === state.layout?.source;
    if (!ours || !(strongMagnitude || weakMagnitude)) return;
    if (performance.now() < rumbledAt + REPEAT_MS) return;
    rumbledAt = performance.now();
    const effect = { duration: RUMBLE_MS, strongMagnitude, weakMagnitude };
    pad.vibrationActuator?.playEffect("dual-rumble", effect).catch(() => {}); // not every pad can
  };
  setInterval(() => {
    // A hidden tab keeps reporting the sticks as they last were.
    const pads = document.hidden ? [] : [...(navigator.getGamepads?.() ?? [])].filter(Boolean);
    const pad = pads.find(({ mapping }) => mapping === "standard");
    const unknownPad = pad ? undefined : pads[0]?.id;
    if (unknownPad !== state.unknownPad) publish({ unknownPad });
    if (!pad) return;
    const axes = [...pad.axes.slice(0, 4), ...TRIGGERS.map((index) => pad.buttons[index].value)];
    const buttons = BUTTONS.filter((name, index) => name !== "-" && pad.buttons[index]?.pressed);
    repeat({ axes, buttons, name: pad.id }, true);
    // Letting go ends it even if the loop has stopped reporting.
    if (buttons.length || axes.some((axis) => Math.abs(axis) > 0.1)) rumble(pad);
  }, POLL_MS);
}
