// What floats over the scene. It comes and goes there, so the scene and the bars keep their size.

import { cameraStrip } from "./cameras.js";
import { actionButton } from "./controls.js";
import { el, listen, setText } from "./dom.js";
import { notices } from "./log.js";
import { on, send, state } from "./store.js";

/** An element that shows one of the server's `Words`, and is hidden while that is empty. */
function saying(name, selector, title = "") {
  const node = el(selector, { title });
  on("words", (words) => {
    setText(node, words[name]);
    node.hidden = !words[name];
  });
  return node;
}

function statusLine() {
  const success = el("span.chip.good", "success");
  const line = el(
    ".status",
    { role: "status" },
    el("i"),
    saying("reason", "span.reason", "Why the arm is not moving, if it is not"),
    saying("warning", "span.warning"),
    el(".gap"),
    saying("plan", "span.plan"),
    success,
  );
  on("words", ({ severity }) => (line.dataset.severity = severity));
  on("mode", (mode) => (success.hidden = !mode.success));
  return line;
}

function nextSteps() {
  const rewound = el(".group", actionButton("go_on", ".primary"), actionButton("present"));
  const verdicts = el(".group", actionButton("success"), actionButton("discard"));
  on("mode", ({ scrubbing, recording }) => {
    rewound.hidden = !scrubbing;
    verdicts.hidden = !recording;
  });
  const restart = saying("restart", "button.primary", "In a new process; a recording goes on");
  listen(restart, { click: () => send("Restart") });
  return el(".steps", restart, rewound, verdicts);
}

export function overScene() {
  const hint = `One device drives at a time. This is ${state.layout.source}.`;
  const driver = saying("driver", "span.chip", hint);
  return el(".hud", notices(), cameraStrip(), el(".edge", nextSteps(), driver), statusLine());
}
