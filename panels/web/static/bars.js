// What is always in view: the switches above the scene, the status line and transport below it.

import { actionButton, actionHint, choice } from "./controls.js";
import { el, icon, iconButton, number, setText } from "./dom.js";
import { act, on, send, state } from "./store.js";

const CALM_CAUSES = ["none", "no_input", "paused"];

const labelled = (label, control) => el(".labelled", el("span", label), control);

export function header() {
  const { env, robot, arms, deciders, controllers, unavailable } = state.layout;
  const switcher = (names, action, command) =>
    choice(names, actionHint(action), (name) => send(command, { name }), unavailable);
  const decider = switcher(deciders, "decider", "SetDecider");
  const controller = switcher(controllers, "controller", "SetController");
  const grip = choice(["close", "open"], "Work the gripper; Drive has a slider", (name) => {
    const opening = Number(name === "open");
    arms.forEach(({ has_gripper }, arm) => has_gripper && send("Grip", { opening, arm }));
  });
  on("mode", (mode) => {
    decider.show(mode.decider, mode.loading);
    controller.show(mode.controller);
  });
  return el(
    "header",
    el("h1", "motrix", el("b", "workbench")),
    el("span.subject", `${env} · ${robot}`),
    labelled("Decider", decider),
    labelled("Controller", controller),
    arms.some((arm) => arm.has_gripper) && labelled("Gripper", grip),
  );
}

/** It floats over the scene: in the header it could cause a wrap, and resize the scene mid-drag. */
export function whoDrives() {
  const { source } = state.layout;
  const driver = el("span.chip.driver", {
    title: `One device drives at a time. This is ${source}.`,
  });
  on("mode", (mode) => {
    const who = mode.driver === source ? "this tab" : mode.driver;
    driver.hidden = !who;
    setText(driver, mode.takeover ? `${who} overrides ${mode.decider}` : `${who} drives`);
  });
  return driver;
}

export function statusLine() {
  const text = el("span.reason", { title: "Why the arm is not moving, if it is not" });
  const [warning, pad, plan] = [el("span.warning"), el("span.warning"), el("span.plan")];
  const success = el("span.chip.good", "success");
  const line = el(
    ".status",
    { role: "status" },
    el("i"),
    text,
    warning,
    pad,
    el(".gap"),
    plan,
    success,
  );
  on("reason", ({ cause, text: reason }) => {
    setText(text, reason);
    line.dataset.cause = cause;
    line.classList.toggle("alert", !CALM_CAUSES.includes(cause));
  });
  on("mode", (mode) => {
    setText(warning, mode.loading ? `loading ${mode.loading}…` : mode.warning);
    success.hidden = !mode.success;
  });
  on("pad", (frame) => setText(pad, frame?.note ?? ""));
  on("plan", (view) => {
    const age = view && `plan ${(1000 * view.age).toFixed(0)} ms old`;
    setText(plan, view ? `${age} · ${number(view.rate, 2)} Hz · ${view.samples} tried` : "");
  });
  return line;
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
  range.onpointerdown = () => (held = true);
  range.onpointerup = range.onpointercancel = () => (held = false);
  range.oninput = () => send("Scrub", { time: range.valueAsNumber });
  on("clock curves", ({ time, timeline: [min, max] }) => {
    if (!held) Object.assign(range, { min, max, value: time });
    const within = (state.curves?.marks ?? []).filter(
      (mark) => min < mark.time && mark.time <= max,
    );
    const tick = (mark) => el("i", { style: `left: ${(100 * (mark.time - min)) / (max - min)}%` });
    marks.replaceChildren(...within.slice(-60).map(tick));
  });
  return el(".timeline", marks, range);
}

export function transport() {
  const [pause, step, reset] = ["pause", "step", "reset"].map((name) =>
    iconButton(name, actionHint(name), () => act(name)),
  );
  const [clock, episode] = [el("output.clock"), el("output.episode")];
  const speed = el("output.speed", { title: "Simulated time over real time, as achieved" });
  const record = actionButton("record", ".record");
  const rewound = el(".group", actionButton("go_on", ".primary"), actionButton("present"));
  const episodes = el(".group", actionButton("success"), actionButton("discard"));
  on("clock", (now) => {
    setText(clock, `${now.time.toFixed(2)} s`);
    setText(speed, `${now.real_time_factor.toFixed(2)}× real time`);
    setText(episode, `episode ${now.episode} · return ${now.episode_return.toFixed(1)}`);
  });
  on("mode", ({ paused, scrubbing, recording }) => {
    pause.replaceChildren(icon(paused ? "play" : "pause"));
    rewound.hidden = !scrubbing;
    episodes.hidden = !recording;
    record.ariaPressed = Boolean(recording);
    record.title = recording ? `Stop recording to ${recording}` : actionHint("record");
    setText(record, recording ? "Recording" : "Record");
  });
  const readouts = [clock, speed, episode];
  return el(
    "footer",
    pause,
    step,
    reset,
    timeline(),
    readouts,
    rewound,
    actionButton("save"),
    episodes,
    record,
  );
}
