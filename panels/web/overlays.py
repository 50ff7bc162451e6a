"""What can be drawn over the robot. An entry of OVERLAYS is also its switch in the page."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.views import JacobianView
from motrix_workbench.loop.commands import Topic
from motrix_workbench.loop.frames import Frame, Layout
from motrix_workbench.loop.history import History
from motrix_workbench.panels import colours
from motrix_workbench.panels.colours import Colour
from motrix_workbench.panels.web.sketch import CIRCLE, Sketch

# How long a unit of each quantity is drawn; all but the first in units of the arm's reach.
SECONDS = 0.35  # a linear velocity is drawn as the way that it covers in this time
PER_RAD_S = 0.1
PER_ROOT_NEWTON = 0.025  # a cube's weight and a crash both have to fit the picture
PER_NEWTON_PER_TORQUE = 0.05
_STAR = np.stack([-np.eye(3), np.eye(3)], axis=1)
_TRAIL_SECONDS = 6
_ABANDONED_SECONDS = 30  # for which a branch stays in the scene after it was left


@dataclass(frozen=True)
class Subject:
    """What an overlay draws from."""

    layout: Layout
    frame: Frame
    history: History
    joint: int | None  # the only one to draw

    @property
    def reach(self) -> float:
        return self.layout.arms[0].reach

    def jacobians(self) -> list[tuple[int, JacobianView]]:
        return list(enumerate(self.frame.views.jacobian or ()))

    def joints(self, view: JacobianView) -> Array:
        every = np.arange(len(view.joint_axes))
        return every if self.joint is None else every[every == self.joint]

    def tool_paths(self, history: History, start: float, end: float) -> Array:
        """(arms, steps, 3), with at most 300 steps."""
        arms, group = self.layout.arms, "measured" if self.layout.is_log else "privileged"
        names = [f"{group}.ee_pos{arm.suffix}.{axis}" for arm in arms for axis in "xyz"]
        points = history.between(names, start, end)[1]
        points = points[np.isfinite(points).all(axis=1)]  # a log has gaps
        return _thinned(points.reshape(-1, len(arms), 3).swapaxes(0, 1), 300)


def axes(sketch: Sketch, now: Subject) -> None:
    for arm, view in now.jacobians():
        joints = now.joints(view)
        half = 0.16 * now.reach * view.joint_axes[joints]
        starts = view.joint_origins[joints] - half
        sketch.arrows(f"axes_{arm}", starts, 2 * half, colours.of_joints(joints))


def columns(sketch: Sketch, now: Subject) -> None:
    for arm, view in now.jacobians():
        joints = now.joints(view)
        linear = SECONDS * view.world[:3, joints].T
        sketch.arrows(f"columns_{arm}", view.tool_pos, linear, colours.of_joints(joints))


def angular_columns(sketch: Sketch, now: Subject) -> None:
    for arm, view in now.jacobians():
        joints = now.joints(view)
        angular = PER_RAD_S * now.reach * view.world[3:, joints].T
        sketch.arrows(f"angular_{arm}", view.tool_pos, angular, colours.of_joints(joints))


def ellipsoid(kind: str, colour: Colour, scale: Callable[[float], float]) -> "Drawing":
    def draw(sketch: Sketch, now: Subject) -> None:
        for arm, view in now.jacobians():
            shape = getattr(view, kind)
            radii = scale(now.reach) * shape.radii
            sketch.ellipsoid(f"{kind}_{arm}", view.tool_pos, shape.axes, radii, colour)

    return draw


def weakest(sketch: Sketch, now: Subject) -> None:
    for arm, view in now.jacobians():
        both_ways = 0.2 * now.reach * np.stack([view.weakest[:3], -view.weakest[:3]])
        sketch.arrows(f"weakest_{arm}", view.tool_pos, both_ways, colours.RED)
        ring = _rings(view.tool_pos[None], 0.1 * now.reach * view.weakest[None, 3:])
        sketch.paths(f"weakest_turn_{arm}", ring, colours.RED)


def twists(sketch: Sketch, now: Subject) -> None:
    for arm, view in now.jacobians():
        pair = np.stack([view.commanded_twist, view.achieved_twist])
        tints = np.array([colours.YELLOW, colours.GREEN])
        sketch.arrows(f"twists_{arm}", view.tool_pos, SECONDS * pair[:, :3], tints)
        rings = _rings(view.tool_pos[None], PER_RAD_S * now.reach * pair[:, 3:])
        sketch.paths(f"turns_{arm}", rings, tints[:, None])


def limits(sketch: Sketch, now: Subject) -> None:
    for arm, view in now.jacobians():
        nearness = now.frame.arms[arm].limit_nearness
        tints = colours.ramp(nearness, colours.GREEN, colours.YELLOW, colours.RED)
        rings = _rings(view.joint_origins, 0.11 * now.reach * view.joint_axes)
        sketch.paths(f"limits_{arm}", rings, tints[:, None], 3)


def frames(sketch: Sketch, now: Subject) -> None:
    tools = [arm.tool_pose for arm in now.frame.arms]
    sketch.frames("frames", np.vstack([[0, 0, 0, 0, 0, 0, 1], now.frame.link_poses, *tools]), 0.13)


def trail(sketch: Sketch, now: Subject) -> None:
    points = now.tool_paths(now.history, now.frame.time - _TRAIL_SECONDS, now.frame.time)
    fade = np.linspace(0, 1, points.shape[1])
    sketch.paths("trail", points, colours.ramp(fade, (90, 80, 80), colours.ORANGE), 2.5)


def contacts(sketch: Sketch, now: Subject) -> None:
    if (view := now.frame.views.contacts) and len(view.points):
        roots = view.forces / np.sqrt(np.linalg.norm(view.forces, axis=1, keepdims=True) + 1e-9)
        sketch.arrows("forces", view.points, PER_ROOT_NEWTON * now.reach * roots, colours.PINK)
        star = 0.008 * now.reach * _STAR
        sketch.paths("contacts", view.points[:, None, None] + star, colours.PINK, 3)


def gaps(sketch: Sketch, now: Subject) -> None:
    if found := now.frame.views.gaps:
        ends = np.array([gap.ends for gap in found])
        far = np.array([gap.distance for gap in found]) / (0.1 * now.reach)
        tints = colours.ramp(far.clip(0, 1), colours.RED, colours.YELLOW, colours.CYAN)
        sketch.paths("gaps", ends, tints[:, None], 4)
        marks = ends[:, :, None, None] + 0.006 * now.reach * _STAR
        sketch.paths("gap_ends", marks, tints[:, None, None, None], 2)


def reachability(sketch: Sketch, now: Subject) -> None:
    if view := now.frame.views.reachability:
        quality = np.nan_to_num(view.quality)
        stops = colours.RED, colours.YELLOW, colours.GREEN, colours.CYAN
        tints = colours.ramp(quality / max(quality.max(), 1e-6), *stops)
        opacity = np.where(np.isnan(view.quality), 0, 140).astype(np.uint8)
        sketch.image("slice", np.dstack([tints, opacity]), view.pose, view.size)


def plan(sketch: Sketch, now: Subject) -> None:
    if view := now.frame.views.plan:
        sketch.paths("candidates", _thinned(view.candidates[:8], 5), (150, 130, 200), 1.2)
        sketch.paths("plan", _thinned(view.best, 10), colours.VIOLET, 4)


def essentials(sketch: Sketch, now: Subject) -> None:
    """Always drawn: the goal, the culprit of a stall, and the branch that a rewind left."""
    frame = now.frame
    if frame.goal_pos is not None:
        radius = max(now.layout.goal_radius or 0, 0.015 * now.reach)
        sketch.ball("goal", frame.goal_pos, radius, colours.GREEN, 0.8 if frame.success else 0.45)
        # The ball may be inside the hand, and the ring is wider.
        sketch.paths("goal_ring", frame.goal_pos + 0.08 * now.reach * CIRCLE, colours.GREEN, 1.5)
        foot = np.append(frame.goal_pos[:2], now.layout.arms[0].base_pose[2])  # tells its height
        sketch.paths("goal_plumb", np.stack([frame.goal_pos, foot]), colours.GREEN, 1)
        if frame.goal_quat_xyzw is not None:
            sketch.frames("goal_axes", np.r_[frame.goal_pos, frame.goal_quat_xyzw][None], 0.08)
    if frame.reason.point is not None:
        sketch.ball("culprit", frame.reason.point, 0.11 * now.reach, colours.RED, 0.3)
    if branch := now.history.abandoned:
        times, _ = branch.between([], -np.inf, np.inf)
        if len(times) and frame.time < times[0] + _ABANDONED_SECONDS:
            sketch.paths("abandoned", now.tool_paths(branch, -np.inf, np.inf), colours.FAINT, 1.5)


def _thinned(paths: Array, most: int) -> Array:
    """At most so many points of each path, (..., steps, 3), with both of its ends."""
    steps = paths.shape[-2]
    return paths[..., np.linspace(0, steps - 1, min(steps, most)).round().astype(int), :]


def _rings(centres: Array, normals: Array) -> Array:
    """Circles, (n, steps, 3), square to `normals` and with their lengths as radii."""
    bases = np.linalg.svd(normals[:, None])[2][:, ::-1]
    return centres[:, None] + np.linalg.norm(normals, axis=1)[:, None, None] * (CIRCLE @ bases)


Drawing = Callable[[Sketch, Subject], None]


@dataclass(frozen=True)
class Overlay:
    pane: Literal["jacobian", "scene", "faults"]  # where its switch is
    label: str
    hint: str
    colour: Colour | None = None
    topic: Topic | None = None
    draw: Drawing | None = None  # None if the scene itself sees to it


def _jacobian(label: str, hint: str, colour: Colour | None, draw: Drawing) -> Overlay:
    return Overlay("jacobian", label, hint, colour, "jacobian", draw)


OVERLAYS = {
    "axes": _jacobian("Joint axes", "Each joint's axis, in its colour", None, axes),
    "columns": _jacobian(
        "Linear columns", "The tool's velocity for a unit speed of each joint", None, columns
    ),
    "angular": _jacobian(
        "Angular columns", "The tool's spin for a unit speed of each joint", None, angular_columns
    ),
    "translation": _jacobian(
        "Velocity ellipsoid",
        "Tool velocities at unit joint speed: thin where the arm is slow",
        colours.CYAN,
        ellipsoid("translation", colours.CYAN, lambda reach: SECONDS),
    ),
    "rotation": _jacobian(
        "Rotation ellipsoid",
        "Angular velocities at unit joint speed",
        colours.VIOLET,
        ellipsoid("rotation", colours.VIOLET, lambda reach: PER_RAD_S * reach),
    ),
    "force": _jacobian(
        "Force ellipsoid",
        "Tool forces at unit joint torque: long where the arm is strong",
        colours.ORANGE,
        ellipsoid("force", colours.ORANGE, lambda reach: PER_NEWTON_PER_TORQUE * reach**2),
    ),
    "weakest": _jacobian(
        "Weakest direction",
        "The hardest motion: arrows for its linear part, a ring for its turn",
        colours.RED,
        weakest,
    ),
    "twists": _jacobian(
        "Twists", "Commanded (yellow) against achieved (green); rings are turns", None, twists
    ),
    "no_gizmos": Overlay("jacobian", "Hide the gizmos", "Clear the view of the tool"),
    "null_space": Overlay(
        "jacobian",
        "Null-space ghost",
        "How the arm can move while the tool stays still",
        colours.CYAN,
        "null_space",
    ),
    "belief": Overlay(
        "faults",
        "Ghost of the controller's belief",
        "Where the controller believes the arm is",
        colours.YELLOW,
        "belief",
    ),
    "frames": Overlay("scene", "Frames", "The axes of the world, links and tool", draw=frames),
    "trail": Overlay(
        "scene", "Tool trail", f"The last {_TRAIL_SECONDS} s", colours.ORANGE, draw=trail
    ),
    "contacts": Overlay(
        "scene",
        "Contacts",
        "Points, and forces as long as their square root",
        colours.PINK,
        "contacts",
        contacts,
    ),
    "gaps": Overlay(
        "scene",
        "Nearest points",
        "The gaps that avoidance watches, red when small, and the shapes that it measures",
        colours.YELLOW,
        "gaps",
        gaps,
    ),
    "collision": Overlay("scene", "Collision shapes", "What the physics sees", colours.GREEN),
    "limits": Overlay(
        "scene", "Joint limits", "Rings that turn red near a limit", None, "jacobian", limits
    ),
    "plan": Overlay(
        "scene",
        "MPC preview",
        "The planner's candidate and best paths, while someone else drives",
        colours.VIOLET,
        "plan",
        plan,
    ),
    "reachability": Overlay(
        "scene",
        "Reachability slice",
        "Where the tool can go: red near a singularity, blue where best conditioned",
        None,
        "reachability",
        reachability,
    ),
}
