// The Drive pane: places to go to, joints, gripper, the gamepad's state and the bindings.

import { choice, onlyInThePresent, slider } from "./controls.js";
import { el, iconButton, jointColour, listen, note, section, setText } from "./dom.js";
import { joggedArm, on, send, state } from "./store.js";

function jointSlider(layout, arm, joint) {
  const hinge = layout.hinge[joint];
  const span = hinge ? Math.PI : 2; // for a joint without limits
  const control = slider({
    label: layout.joints[joint],
    hint: `Send ${layout.joints[joint]} to a position. This switches to the joint controller.`,
    low: layout.lower[joint] ?? -span,
    high: layout.upper[joint] ?? span,
    unit: hinge ? "rad" : "m",
    colour: jointColour(joint),
    change: (position) => send("MoveJoint", { arm, joint, position }),
  });
  on("arms", (arms) => {
    control.show(Number(arms[arm].joint_pos[joint].toFixed(3)));
    control.classList.toggle("at-limit", arms[arm].limit_nearness[joint] > 0.9);
  });
  return onlyInThePresent(control);
}

function gripSlider(arm) {
  const change = (opening) => send("Grip", { arm, opening });
  const control = slider({ label: "gripper", hint: "0 closed, 1 open", low: 0, high: 1, change });
  on("arms", (arms) => control.show(Number(arms[arm].grip.toFixed(2))));
  return onlyInThePresent(control);
}

function jogging() {
  const { arms, tunables } = state.layout;
  const names = arms.map(({ name }) => name);
  const { range } = tunables.find(({ name }) => name === "teleop.frame");
  const set = (name, value) => send("Set", { name, value });
  const frame = choice(range.choices, range.hint, (value) => set("teleop.frame", value));
  const arm = choice(names, "The arm that keys and pad drive", (name) =>
    set("teleop.arm", names.indexOf(name) + 1),
  );
  on("settings", (settings) => {
    frame.show(settings["teleop.frame"]);
    arm.show(names[joggedArm()]);
  });
  const row = (label, control) => el(".row", el("span.name", label), control);
  return section("Jog", arms.length > 1 && row("arm", arm), row("axes", frame));
}

/** A line of text with its button. Enter submits it, and gives the keys back to jogging. */
function textForm(label, placeholder, title, submit) {
  const box = el("input", { type: "text", placeholder, ariaLabel: label, spellcheck: false });
  listen(box, { keydown: ({ key }) => key === "Escape" && box.blur() });
  const onsubmit = (event) => {
    event.preventDefault();
    submit(box);
    box.blur();
  };
  return Object.assign(el("form.row", { title, onsubmit }, box, el("button", label)), { box });
}

function places() {
  const goTo = (place) => send("GoTo", { place });
  const typed = textForm("Go", "", state.layout.place_forms, (box) => goTo(box.value));
  // It follows the tool, and so is there to be edited or copied.
  on("places settings", (all) => {
    if (!typed.contains(document.activeElement)) typed.box.value = all[joggedArm()];
  });
  const save = textForm("Save", "A name for this pose", "Presets keep named poses", (box) => {
    send("SavePose", { name: box.value });
    box.value = "";
  });
  const named = el(".buttons");
  on("poses", (poses) => {
    const pose = ([name, title], index) =>
      el(
        ".pose",
        el("button", { title, onclick: () => goTo(name) }, name),
        index > 0 && iconButton("close", `Forget ${name}`, () => send("ForgetPose", { name })),
      );
    named.replaceChildren(...Object.entries(poses).map(pose));
  });
  const help = note(`Type ${state.layout.place_forms}. Shift-click a surface to go above it.`);
  return onlyInThePresent(section("Go to", typed, help, save, named));
}

function gamepad() {
  const dots = [el("i"), el("i")];
  const triggers = [el("meter"), el("meter")];
  const picture = el(
    ".pad",
    triggers[0],
    dots.map((dot) => el(".stick", dot)),
    triggers[1],
  );
  const caption = note("");
  on("pad unknownPad", (pad) => {
    picture.hidden = !pad;
    if (!pad) {
      const unknown = `The browser does not know the layout of ${state.unknownPad}.`;
      const none = "Plug one into this machine or the simulation's, and press a button.";
      return setText(caption, state.unknownPad ? unknown : none);
    }
    dots.forEach((dot, i) => {
      dot.style.translate = `${18 * pad.axes[2 * i]}px ${18 * pad.axes[2 * i + 1]}px`;
      triggers[i].value = pad.axes[4 + i];
    });
    setText(
      caption,
      [pad.name, pad.source, pad.buttons.join(" "), pad.note].filter(Boolean).join(" · "),
    );
  });
  return [picture, caption];
}

const bindings = (pairs) =>
  el(
    "dl.bindings",
    pairs.map(([control, effect]) => el("", el("dt", el("kbd", control)), el("dd", effect))),
  );

export function drivePane() {
  const { arms, jog_keys, pad_help, actions } = state.layout;
  const hotkeys = Object.values(actions).filter(({ key }) => key);
  return [
    jogging(),
    places(),
    arms.map((layout, arm) =>
      section(
        arms.length > 1 ? `Joints of ${layout.name}` : "Joints",
        layout.joints.map((_, joint) => jointSlider(layout, arm, joint)),
        layout.has_gripper && gripSlider(arm),
      ),
    ),
    section(
      "Keys",
      bindings(Object.entries(jog_keys)),
      bindings(hotkeys.map((a) => [a.key, a.label])),
    ),
    section("Gamepad", gamepad(), el(".wide", bindings(Object.entries(pad_help)))),
  ];
}
