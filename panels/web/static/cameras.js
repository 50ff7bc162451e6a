// What the cameras see, at the scene's edge, and the pane that chooses them.

import { actionButton, toggle } from "./controls.js";
import { el, note, section, setText } from "./dom.js";
import { on, send, state } from "./store.js";

function viewer(name) {
  const [height, width] = state.layout.image_size;
  const image = el("img", { alt: `What the camera ${name} sees`, hidden: true });
  const style = `--aspect: ${width / height}`;
  return Object.assign(el("figure", { style }, image, el("figcaption", name)), { image });
}

export function cameraStrip() {
  const strip = el(".cameras");
  let viewers = new Map();
  on("cameras", ({ shown, problem }) => {
    const names = shown.map(({ name }) => name);
    if (JSON.stringify(names) !== JSON.stringify([...viewers.keys()])) {
      viewers = new Map(names.map((name) => [name, viewers.get(name) ?? viewer(name)]));
      strip.replaceChildren(...viewers.values());
      strip.style.setProperty("--count", names.length);
    }
    for (const { name, jpeg } of shown) {
      const figure = viewers.get(name);
      figure.dataset.waiting = jpeg ? "" : problem || "rendering…";
      figure.image.hidden = !jpeg;
      if (jpeg) figure.image.src = `data:image/jpeg;base64,${jpeg}`;
    }
  });
  return strip;
}

function cameraSwitches() {
  const switches = el(".switches");
  let controls = new Map();
  on("cameras", ({ names, shown }) => {
    if (names.some((name) => !controls.has(name))) {
      const control = (name) =>
        toggle(name, "Show what it sees", (checked) => send("ShowCamera", { name, on: checked }));
      controls = new Map(names.map((name) => [name, control(name)]));
      switches.replaceChildren(...controls.values());
    }
    for (const [name, control] of controls) control.show(shown.some((each) => each.name === name));
  });
  return switches;
}

function newCamera() {
  const box = el("input", { type: "text", maxLength: 200, ariaLabel: "The new camera's name" });
  const button = el("button", { type: "submit" });
  const taken = (name) => state.cameras?.names.includes(name);
  const name = () => box.value.trim() || box.placeholder;
  const update = () => {
    let number = 1;
    while (taken(`view_${number}`)) number += 1;
    box.placeholder = `view_${number}`;
    setText(button, taken(name()) ? "Move it to this view" : "Make this view a camera");
  };
  box.addEventListener("input", update);
  on("cameras", update);
  const onsubmit = (event) => {
    event.preventDefault();
    send("KeepView", { name: name() });
    box.value = "";
    box.blur();
  };
  return el("form.new-camera", { title: "Keep the present view as a camera", onsubmit }, box, button);
}

export function camerasPane() {
  const [height, width] = state.layout.image_size;
  return [
    section("Cameras", cameraSwitches(), note(`Pictures are ${width} wide and ${height} high.`)),
    section(
      "New camera",
      newCamera(),
      note("A preset keeps it, for later runs and for exports."),
      actionButton("preset"),
    ),
  ];
}
