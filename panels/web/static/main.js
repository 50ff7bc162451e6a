// Builds the panels around viser's scene. The server has each tab call `start` as it connects.

import { header, transport } from "./bars.js";
import { el } from "./dom.js";
import { overScene } from "./hud.js";
import { listenToGamepad, listenToKeys } from "./input.js";
import { panes } from "./panes.js";
import { plotDock } from "./plots.js";
import { connect, on, state } from "./store.js";
import { keepMaterialsAdjusted } from "./viser_internals.js";

const curtain = el(".curtain", "Loading the robot…");
let built = false;

const loadStyle = (name) =>
  new Promise((onload) => {
    document.head.append(el("link", { rel: "stylesheet", href: `/workbench/${name}.css`, onload }));
  });

function build() {
  if (built) return;
  built = true;
  document.title = `${state.layout.env} · motrix-workbench`;
  const plots = plotDock();
  document.body.prepend(header(), ...panes(plots), overScene(), plots, transport());
  curtain.hidden = true;
  keepMaterialsAdjusted();
  listenToKeys();
  listenToGamepad();
}

export async function start(feedPath) {
  if (curtain.isConnected) return location.reload(); // viser has found a server again
  document.body.append(curtain);
  await Promise.all(["layout", "hud", "controls", "plots", "panes", "viser_internals"].map(loadStyle));
  on("layout", build);
  connect(feedPath, () => {
    const why = state.ended ? `: ${state.ended}` : "";
    curtain.textContent = `The workbench has stopped${why}. This page returns when it starts again.`;
    curtain.hidden = false;
  });
}
