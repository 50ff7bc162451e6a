"""Links drawn in the scene: the robot and its world, a ghost of it, or its collision shapes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import viser

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.panels.web.mesh_cache import glb
from motrix_workbench.robots.visual import Visual

# Rounding to 15 µm leaves zeros in each number for the socket's compression, and stills jitter.
_GRAIN = 2.0**-16
# A new node may inherit the pose of an old one of its name, unless it starts off viser's default.
UNPLACED: dict[str, Any] = {"position": (0, 0, -1000), "wxyz": (0, 1, 0, 0)}


def rounded(values: Array) -> Array:
    return np.round(np.asarray(values, float) / _GRAIN) * _GRAIN + 0.0


def place(node: viser.SceneNodeHandle, pose: Array) -> None:
    """Move a node to a position and xyzw quaternion. viser sends only what has changed."""
    x, y, z, qx, qy, qz, qw = rounded(pose).tolist()
    node.position = x, y, z
    node.wxyz = qw, qx, qy, qz


class Figure:
    """One node for each link. Nodes are named by number: a link's name may hold a slash."""

    def __init__(
        self,
        scene: viser.SceneApi,
        name: str,
        visuals: Iterable[Visual],
        links: Sequence[str],
        shadows: bool = True,
    ) -> None:
        self._root = scene.add_frame(name, show_axes=False, visible=False)
        by_link = defaultdict(list)
        for visual in visuals:
            if visual.shape != "plane":
                by_link[visual.link].append(visual)
        self._nodes: dict[int, viser.GlbHandle] = {}
        for index, link in [*enumerate(links), ("world", None)]:
            if link in by_link and (data := glb(by_link[link])):
                casts = shadows and link is not None  # a table top would shade itself in stripes
                start = {} if link is None else UNPLACED
                node = scene.add_glb(
                    f"{name}/{index}", data, cast_shadow=casts, receive_shadow=shadows, **start
                )
                if isinstance(index, int):
                    self._nodes[index] = node
        self._poses: Array = np.full((len(links), 7), np.nan)

    def show(self, link_poses: Array | None) -> None:
        """Place the links, (links, 7), or hide the figure."""
        self._root.visible = link_poses is not None
        if link_poses is None:
            return
        poses = rounded(link_poses)
        for index in np.flatnonzero((poses != self._poses).any(axis=1)).tolist():
            if index in self._nodes:
                place(self._nodes[index], poses[index])
        self._poses = poses
