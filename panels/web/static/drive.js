// The Drive pane: joints, gripper, the gamepad's state and the bindings.

import { onlyInThePresent, slider } from "./controls.js";
import { el, jointColour, note, section, setText } from "./dom.js";
import { on, send, state } from "./store.js";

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
