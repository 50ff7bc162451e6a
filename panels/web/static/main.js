// Builds the panels around viser's scene. The server has each tab call `start` as it connects.

import { header, transport } from "./bars.js";
import { el } from "./dom.js";
import { overScene } from "./hud.js";
import { listenToGamepad, listenToKeys } from "./input.js";
import { panes } from "./panes.js";
import { plotDock } from "./plots.js";
import { connect, on, publish, state, whenTornDown } from "./store.js";
import { keepMaterialsAdjusted, takeViserNotices } from "./viser_internals.js";

const curtain = el(".curtain", "Loading the robot…");

const loadStyle = (name) =>
  new Promise((onload) => {
    document.head.append(el("link", { rel: "stylesheet", href: `/workbench/${name}.css`, onload }));
  });

function build() {
  document.title = `${state.layout.env} · motrix-workbench`;
  const plots = plotDock();
  const parts = [header(), ...panes(plots), overScene(), plots, transport()];
  document.body.prepend(...parts);
  whenTornDown(() => parts.forEach((part) => part.remove()));
  if (curtain.hidden) return;
  curtain.hidden = true;
  keepMaterialsAdjusted();
  takeViserNotices((notice) => publish({ notice }));
  listenToKeys();
  listenToGamepad();
}

export async function start(feedPath) {
  if (curtain.isConnected) return location.reload(); // viser has found a server again
  document.body.append(curtain);
  const styles = ["layout", "hud", "cameras", "controls", "plots", "panes", "viser_internals"];
  await Promise.all(styles.map(loadStyle));
  on("opening", (text) => (curtain.textContent = `${text}…`));
  connect(feedPath, build, () => {
    const why = state.ended ? `: ${state.ended}` : "";
    curtain.textContent = `The workbench has stopped${why}. This page returns when it starts again.`;
    curtain.hidden = false;
  });
}
