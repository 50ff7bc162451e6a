"""The handles that a person drags: one on each arm's tool, and one on the goal."""

from collections.abc import Callable
from functools import partial

import numpy as np
import viser

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.loop.commands import Command, Drag, MoveGoal
from motrix_workbench.loop.frames import Frame
from motrix_workbench.loop.link import Link
from motrix_workbench.panels.web.audience import Audience, tab_name
from motrix_workbench.panels.web.figure import place

_FARTHEST = 1000.0  # m


class Gizmo:
    """Sends the poses that it is dragged to, and otherwise follows the loop."""

    def __init__(
        self,
        node: viser.TransformControlsHandle,
        link: Link,
        command: Callable[[str, Array, bool], Command],
    ) -> None:
        self._node, self._link, self._command = node, link, command
        self._holder: int | None = None
        self._pose = np.array([0, 0, 0, 0, 0, 0, 1.0])  # the last valid one
        node.on_update(self._dragged)

    def follow(self, pose: Array, clients: frozenset[int]) -> None:
        if self._holder not in clients:
            self._pose = pose
            place(self._node, pose)

    async def _dragged(self, event: viser.TransformControlsEvent) -> None:
        # As a coroutine this runs in order on the server's thread, and not in viser's pool.
        assert event.client_id is not None
        held = event.phase != "end"
        self._holder = event.client_id if held else None
        position, quat = self._node.position, np.roll(self._node.wxyz, -1)
        if np.abs(position).max() < _FARTHEST and 0.5 < np.linalg.norm(quat) < 2:  # false for NaN
            self._pose = np.concatenate([position, quat / np.linalg.norm(quat)])
        self._link.send(self._command(tab_name(event.client_id), self._pose, held))


class Gizmos:
    def __init__(self, scene: viser.SceneApi, link: Link, audience: Audience) -> None:
        self._audience = audience
        self._root = scene.add_frame("/gizmos", show_axes=False)
        add = partial(scene.add_transform_controls, depth_test=False, line_width=3)
        self._tools = [
            Gizmo(add(f"/gizmos/tool_{index}", 0.15 * arm.reach), link, partial(_drag, index))
            for index, arm in enumerate(link.layout.arms)
        ]
        self._goal = None
        if link.layout.goal_radius is not None:
            size = 0.08 * link.layout.arms[0].reach
            node = add("/gizmos/goal", size, disable_rotations=True, disable_sliders=True)
            self._goal = Gizmo(node, link, lambda _, pose, __: MoveGoal(tuple(pose[:3].tolist())))

    def show(self, frame: Frame, visible: bool) -> None:
        self._root.visible = visible
        for gizmo, arm in zip(self._tools, frame.arms, strict=True):
            gizmo.follow(arm.gizmo_pose, self._audience.clients)
        if self._goal and frame.goal_pos is not None:
            self._goal.follow(np.append(frame.goal_pos, [0, 0, 0, 1]), self._audience.clients)


def _drag(arm: int, source: str, pose: Array, held: bool) -> Drag:
    return Drag(source, tuple(pose[:3].tolist()), tuple(pose[3:].tolist()), held, arm)
