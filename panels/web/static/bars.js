// What is always in view: the switches above the scene, and the transport below it.

import { actionButton, actionHint, choice, onlyInThePresent, saying } from "./controls.js";
import { el, icon, listen, setText } from "./dom.js";
import { pick } from "./picker.js";
import { joggedArm, on, send, state } from "./store.js";

const DRIVE_HINT = "What moves the joints. The Plant pane can switch the file's servos off.";

const labelled = (label, control) => el(".labelled", el("span", label), control);

export function header() {
  const { env, robot, arms, deciders, controllers, unavailable } = state.layout;
  const title = el("h1", "motrix", el("b", "workbench"));
  if (state.layout.is_log) return el("header", title, el("span.subject", `${env} · ${robot}`));
  const switcher = (names, action, command) =>
    choice(names, actionHint(action), (name) => send(command, { name }), unavailable);
  const decider = switcher(deciders, "decider", "SetDecider");
  const controller = switcher(controllers, "controller", "SetController");
  const grip = choice(["close", "open"], "Work the gripper of the arm that is jogged", (name) => {
    send("Grip", { opening: Number(name === "open"), arm: joggedArm() });
  });
  on("mode", (mode) => {
    decider.show(mode.decider, mode.loading);
    controller.show(mode.controller);
  });
  const opener = {
    title: "Open another task or robot",
    onclick: () =>
      pick("runs", "A task, or a model in the working folder", (row) => send("Open", row.command)),
  };
  return el(
    "header",
    title,
    el("button.subject", opener, el("span", `${env} · ${robot}`), icon("more")),
    labelled("Decider", decider),
    labelled("Controller", [controller, saying("drive", "span.drive", DRIVE_HINT)]),
    arms.some((arm) => arm.has_gripper) && onlyInThePresent(labelled("Gripper", grip)),
  );
}

function timeline() {
  const reason = state.layout.unavailable.timeline;
  const title = reason ?? "Drag to look at an earlier moment";
  const properties = {
    type: "range",
    step: "any",
    ariaLabel: "Timeline",
    disabled: Boolean(reason),
  };
  const range = el("input", { ...properties, title });
  const marks = el(".marks");
  let held = false;
  listen(range, {
    pointerdown: () => (held = true),
    pointerup: () => (held = false),
    pointercancel: () => (held = false),
    input: () => send("Scrub", { time: range.valueAsNumber }),
  });
  on("clock", ({ time, timeline: [min, max] }) => {
    if (held) return;
    Object.assign(range, { min, max, value: time });
    marks.style.cssText = `--start: ${min}; --seconds: ${max - min || 1}`;
  });
  on("marks", (all) => {
    marks.replaceChildren(...all.map(({ time }) => el("i", { style: `--time: ${time}` })));
  });
  return el(".timeline", marks, range);
}

/** Every part has a fixed width, so that the timeline never moves under the pointer. */
export function transport() {
  const [pause, step, reset] = ["pause", "step", "reset"].map((name) =>
    actionButton(name, ".icon", icon(name)),
  );
  const [clock, episode] = [el("output.clock"), el("output.episode")];
  const speed = el("output.speed", { title: "Simulated time over real time, as achieved" });
  const record = actionButton("record", ".record");
  on("clock", (now) => {
    setText(clock, `${now.time.toFixed(2)} s`);
    setText(speed, `${now.real_time_factor.toFixed(2)}× real time`);
    setText(episode, `episode ${now.episode} · return ${now.episode_return.toFixed(1)}`);
  });
  on("mode", ({ paused, recording }) => {
    pause.replaceChildren(icon(paused ? "play" : "pause"));
    record.ariaPressed = Boolean(recording);
    if (recording) record.title = `Stop recording to ${recording}`;
    setText(record, recording ? "Recording" : "Record");
  });
  if (state.layout.is_log) return el("footer", pause, step, timeline(), clock, speed);
  const readouts = [clock, speed, episode];
  return el("footer", pause, step, reset, timeline(), readouts, actionButton("save"), record);
}
