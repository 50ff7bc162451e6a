// What the page needs of viser's client beyond its public API; see viser_internals.py.

const SWEEP_MS = 300;

export const resetCamera = () => window.__viserMutable.resetCameraPose(true);

/** Material properties by the name of a scene node. viser's messages cannot set them. */
const MATERIALS = {
  // Joint axes, contact forces, frames and collision shapes lie inside links.
  "/overlays/arrows": { depthTest: false, transparent: true, toneMapped: false },
  "/overlays/frames": { depthTest: false, transparent: true },
  "/ghosts/collision": { depthTest: false },
  // A ghost's surface often coincides with the robot's, and would flicker on it.
  "/ghosts": { polygonOffset: true, polygonOffsetFactor: 1, polygonOffsetUnits: 4 },
};

export function keepMaterialsAdjusted() {
  const adjusted = new WeakSet();
  setInterval(() => {
    const viewer = window.__viserMutable;
    for (const [name, properties] of Object.entries(MATERIALS)) {
      viewer.nodeRefFromName[name]?.traverse(({ material }) => {
        if (!material || adjusted.has(material)) return;
        adjusted.add(Object.assign(material, properties, { needsUpdate: true }));
        viewer.requestRender();
      });
    }
  }, SWEEP_MS);
}

/** viser's own notices, such as its warning of software rendering, would lie over ours. */
export function takeViserNotices(announce) {
  const taken = new WeakSet();
  setInterval(() => {
    for (const notice of document.querySelectorAll("#root .mantine-Notification-description")) {
      if (!taken.has(notice)) announce(notice.textContent);
      taken.add(notice);
    }
  }, SWEEP_MS);
}
