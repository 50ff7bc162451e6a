// What floats over the scene. It comes and goes there, so the scene and the bars keep their size.

import { cameraStrip } from "./cameras.js";
import { actionButton, actionHint, saying } from "./controls.js";
import { el, listen } from "./dom.js";
import { notices } from "./log.js";
import { act, on, publish, send, state } from "./store.js";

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
  const rewound = el(
    ".group",
    actionButton("go_on", ".primary"),
    actionButton("present"),
    saying("past", "span.chip"),
  );
  const demos = saying("demos", "button.chip.quiet", "Review or judge them");
  listen(demos, { click: () => publish({ pane: "demos" }) });
  const verdicts = el(".group", actionButton("success"), actionButton("discard"), demos);
  on("mode", ({ scrubbing, recording }) => {
    rewound.hidden = !scrubbing || state.layout.is_log;
    verdicts.hidden = !recording || scrubbing;
  });
  const restart = saying("restart", "button.primary", "In a new process; a recording goes on");
  listen(restart, { click: () => send("Restart") });
  return el(".steps", restart, saying("misses", "span.chip", "Simulated minus measured"), rewound, verdicts);
}

/** The task, and how to begin until somebody has. */
function introduction() {
  const { task, goal_radius, unavailable } = state.layout;
  const tips = ["Drag an arrow or an arc on the hand, or jog with W A S D Q E."];
  if (goal_radius !== null) tips.push("The goal is green.");
  const how = el("small", tips.join(" "));
  on("words", ({ driver }) => (state.begun ||= Boolean(driver)));
  on("mode words", ({ scrubbing }) => {
    how.hidden = state.begun || scrubbing || "teleop" in unavailable;
  });
  return el(".task", el("", task), how);
}

function driving() {
  const { arms, source } = state.layout;
  const jogged = saying("jogged", "button.chip.quiet", actionHint("frame"));
  listen(jogged, { click: () => act("frame") });
  return el(
    ".driving",
    saying("driver", "span.chip", `One device drives at a time. This is ${source}.`),
    saying("grippers", "span.chip.quiet", "K opens and closes"),
    jogged,
    arms.length > 1 && actionButton("next_arm", ".chip.quiet"),
  );
}

export function overScene() {
  const top = el(".edge.top", introduction());
  const bottom = el(".edge", nextSteps(), !state.layout.is_log && driving());
  return el(".hud", top, notices(), cameraStrip(), bottom, statusLine());
}
