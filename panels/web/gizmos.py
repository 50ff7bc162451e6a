"""The handles that a person drags: arrows and arcs on each arm's tool, and arrows on the goal."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import viser

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.loop.commands import Command, Drag, MoveGoal
from motrix_workbench.loop.frames import Layout
from motrix_workbench.loop.link import Link
from motrix_workbench.loop.remote import Latest
from motrix_workbench.panels.web.audience import Audience, tab_name
from motrix_workbench.panels.web.figure import UNPLACED, place
from motrix_workbench.panels.wording import jogged_arm

ARROWS, ARCS, GOAL_ARROWS = 0.18, 0.14, 0.06  # sizes, in units of the arm's reach
_ONLY_ARROWS = {"disable_rotations": True, "disable_sliders": True}
_FAINT = 0.4
_FARTHEST = 1000.0  # m
_UPRIGHT = np.array([0, 0, 0, 1.0])
# Half a turn about x puts the arcs and squares below and before the tool, away from every arrow.
_FLIPPED = np.array([1.0, 0, 0, 0])


class Gizmo:
    """Sends the poses that it is dragged to, and otherwise follows the loop."""

    def __init__(
        self,
        add: Callable[..., viser.TransformControlsHandle],
        link: Link,
        command: Callable[[str, Array, bool], Command],
    ) -> None:
        self._node, self._link, self._command = add(visible=False, **UNPLACED), link, command
        self._holder: int | None = None
        self._episode = 0  # in which the drag began
        self._pose: Array | None = None  # the last valid one
        self._turn = _UPRIGHT  # from the node's axes to those of the pose
        self._node.on_update(self._dragged)

    def follow(self, pose: Array | None, axes: Array, clients: frozenset[int]) -> None:
        """Stand for `pose`, turned as the quaternion `axes`. None hides the gizmo."""
        if self._holder in clients:
            return
        self._pose = pose
        if pose is not None:
            self._turn = rotations.multiply(rotations.conjugate(axes), pose[3:])
            place(self._node, np.concatenate([pose[:3], axes]))
        self._node.visible = pose is not None  # only now, so that it is never seen out of place

    def fade(self, faint: bool) -> None:
        if self._holder is None:
            self._node.opacity = _FAINT if faint else 1.0

    async def _dragged(self, event: viser.TransformControlsEvent) -> None:
        # As a coroutine this runs in order on the server's thread, and not in viser's pool.
        assert event.client_id is not None
        if self._pose is None:
            return
        if event.phase == "start":
            self._episode = self._link.frame.episode
        source, held = tab_name(event.client_id), event.phase != "end"
        self._holder = event.client_id if held else None
        position, axes = self._node.position, np.roll(self._node.wxyz, -1)
        if np.abs(position).max() < _FARTHEST and 0.5 < np.linalg.norm(axes) < 2:  # false for NaN
            quat = rotations.multiply(axes / np.linalg.norm(axes), self._turn)
            self._pose = np.concatenate([position, quat])
        command = self._command(source, self._pose, held)
        # A reset cuts a drag short. The loop sees to a tool's, which must still be let go.
        if isinstance(command, Drag) or self._episode == self._link.frame.episode:
            self._link.send(command)


class Gizmos:
    def __init__(
        self, scene: viser.SceneApi, link: Link, layout: Layout, audience: Audience
    ) -> None:
        def gizmo(name: str, size: float, command: Callable[..., Command], **parts: Any) -> Gizmo:
            look: dict[str, Any] = {"depth_test": False, "line_width": 3} | parts
            add = partial(scene.add_transform_controls, f"/gizmos/{name}", size, **look)
            return Gizmo(add, link, command)

        self._audience = audience
        self._tools = []
        for index, arm in enumerate(layout.arms):
            drag = partial(_drag, index)
            arrows = gizmo(f"arrows_{index}", ARROWS * arm.reach, drag, **_ONLY_ARROWS)
            arcs = gizmo(f"arcs_{index}", ARCS * arm.reach, drag, disable_axes=True)
            self._tools.append((arrows, arcs))
        size = GOAL_ARROWS * layout.arms[0].reach
        self._goal = gizmo("goal", size, _move_goal, **_ONLY_ARROWS)

    def show(self, latest: Latest, visible: bool) -> None:
        """The tools' gizmos have the axes that the keys move along. Other arms' are faint."""
        frame, clients = latest.frame, self._audience.clients
        along_tool = latest.settings["teleop.frame"] == "tool"
        for index, ((arrows, arcs), arm) in enumerate(zip(self._tools, frame.arms, strict=True)):
            axes = arm.gizmo_pose[3:] if along_tool else _UPRIGHT
            pose = arm.gizmo_pose if visible else None
            arrows.follow(pose, axes, clients)
            arcs.follow(pose, rotations.multiply(axes, _FLIPPED), clients)
            for gizmo in (arrows, arcs):
                gizmo.fade(index != jogged_arm(latest))
        goal = None
        if visible and frame.goal_pos is not None and _goal_can_be_dragged(latest):
            goal = np.concatenate([frame.goal_pos, _UPRIGHT])
        self._goal.follow(goal, _UPRIGHT, clients)


def _goal_can_be_dragged(latest: Latest) -> bool:
    """Under teleop its arrows give way to a tool's. Under a policy they are what one steers by."""
    layout, frame = latest.layout, latest.frame
    tangled = any(
        np.linalg.norm(now.gizmo_pose[:3] - frame.goal_pos) < ARCS * arm.reach
        for arm, now in zip(layout.arms, frame.arms, strict=True)
    )
    return layout.goal_radius is not None and not (tangled and frame.decider == "teleop")


def _drag(arm: int, source: str, pose: Array, held: bool) -> Drag:
    return Drag(source, tuple(pose[:3].tolist()), tuple(pose[3:].tolist()), held, arm)


def _move_goal(source: str, pose: Array, held: bool) -> MoveGoal:
    return MoveGoal(tuple(pose[:3].tolist()))
