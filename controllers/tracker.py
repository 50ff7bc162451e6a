"""From commanded twists to joint commands: a target that integrates, and a law that follows it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.command import JointCommand
from motrix_workbench.controllers.rotations import dot, norm
from motrix_workbench.controllers.state import ArmState, Target
from motrix_workbench.controllers.tunable import tunable

Law = Callable[[ArmState, Target], JointCommand]

_PULL = 0.3  # of its lead, that a braked target gives up in each step


@dataclass(kw_only=True)
class LeashSettings:
    distance: float = tunable(0.03, "How far the target may lead the tool", 0.005, 0.5, "m")
    angle: float = tunable(0.25, "How far the target may turn from the tool", 0.02, 1.5, "rad")


def at_rest(state: ArmState, posture: Array) -> Target:
    """A target that holds the tool where it is."""
    return Target(
        pos=state.ee_pos,
        quat_xyzw=state.ee_quat_xyzw,
        twist=np.zeros_like(state.ee_twist),
        posture=posture,
    )


def track(
    law: Law, state: ArmState, target: Target, twist: Array, dt: float, leash: LeashSettings
) -> tuple[JointCommand, Target]:
    """Run one control step. Returns the command for it, and the target at its end.

    The target moves from the previous target and only when told to, so sag cannot accumulate.
    The leash refuses motion that would take it too far from the tool, so nothing winds up.
    """
    error = rotations.pose_error(target.pos, target.quat_xyzw, state.ee_pos, state.ee_quat_xyzw)
    error, velocity = error.reshape(-1, 2, 3), twist.reshape(-1, 2, 3)
    length = np.array([[leash.distance], [leash.angle]], np.float32)
    lead = norm(error)
    if (lead + norm(velocity) * dt > length).any():
        outward = error / (lead + 1e-9)
        speed_out = dot(velocity, outward)
        # A reversal on a taut leash is answered at once, not after the slack is taken back.
        reverses = (lead > 0.9 * length) & (speed_out < -0.5 * norm(velocity))
        if reverses.any():
            target = moved(target, (-error * reverses).reshape(-1, 6))
        excess = np.maximum(speed_out - np.maximum(length - lead, 0) / dt, 0)
        twist = (velocity - outward * excess).reshape(-1, 6)
    target = replace(target, twist=twist)
    command = law(state, target)
    step, brake = twist * dt, command.status.brake[:, None]
    if (brake < 1).any():  # the target stops where the tool does, or its lead would block a retreat
        step = brake * step - _PULL * (1 - brake) * error.reshape(-1, 6) * twist.any(
            axis=1, keepdims=True
        )
    return command, moved(target, step)


def moved(target: Target, step: Array) -> Target:
    """Shift and turn by a world-frame step, (batch, 6)."""
    turning = step[:, 3:].any(axis=1, keepdims=True)  # renormalising would disturb a held target
    quat = target.quat_xyzw
    if turning.any():
        quat = np.where(turning, rotations.integrate(quat, step[:, 3:]), quat)
    return replace(target, pos=target.pos + step[:, :3], quat_xyzw=quat)
