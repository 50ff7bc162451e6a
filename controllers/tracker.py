"""From commanded twists to joint commands: a target that integrates, and a law that follows it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array, vecdot
from motrix_workbench.controllers.command import JointCommand, Limit, Status
from motrix_workbench.controllers.rotations import dot, norm
from motrix_workbench.controllers.state import ArmState, Target
from motrix_workbench.controllers.tunable import per_env, tunable

Law = Callable[[ArmState, Target], JointCommand]

_STILL = 1e-4  # m/s or rad/s
_FIRMER = 3.0  # than in motion, spare joints are held while the target is still
_TURN = np.array([[0], [1]], np.float32)
_SINGULAR = 0.01  # damping λ
_YIELD = 0.3  # of its lead, in each step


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
        posture_lag=state.joint_pos - posture,
    )


def track(
    law: Law, state: ArmState, target: Target, twist: Array, dt: float, leash: LeashSettings
) -> tuple[JointCommand, Target]:
    """Run one control step. Returns the command for it, and the target at its end.

    The target moves from the previous target and only when told to, so sag cannot accumulate.
    The leash refuses motion that would take it too far from the tool, and it gives up what the
    law's constraints withhold, so nothing winds up. A zero twist holds the spare joints too: they
    then follow only changes of the posture.

    Args:
        twist: (batch, 6 × tools), the target's velocity as commanded.
        dt: The control step, in s.
    """
    moving = vecdot(twist, twist)[:, None] > _STILL**2
    error = rotations.pose_error(target.pos, target.quat_xyzw, state.ee_pos, state.ee_quat_xyzw)
    halves = (len(twist), -1, 2, 3)
    error, velocity = error.reshape(halves), twist.reshape(halves)
    length = _lengths(leash)
    lead, speed = norm(error), norm(velocity)
    taut = lead + speed * dt > 0.9 * length
    if np.count_nonzero(taut):  # if not, all of this would change nothing
        outward = error / (lead + 1e-9)
        speed_out = dot(velocity, outward)
        # A reversal on a taut leash is answered at once, not after the slack is taken back.
        reverses = (lead > 0.9 * length) & (speed_out < -0.5 * speed)
        if np.count_nonzero(reverses):
            target = moved(target, (-error * reverses).reshape(twist.shape))
        excess = np.maximum(speed_out - np.maximum(length - lead, 0) / dt, 0)
        twist = (velocity - outward * excess).reshape(twist.shape).astype(twist.dtype)

    pos, quat, posture, lag = target.pos, target.quat_xyzw, target.posture, target.posture_lag
    followed = posture
    if lag is not None:
        held = state.joint_pos + _FIRMER * (posture + lag - state.joint_pos)
        followed = np.where(moving, posture, held)
    command = law(state, Target(pos=pos, quat_xyzw=quat, twist=twist, posture=followed))
    if lag is not None:
        lag = np.where(moving, state.joint_pos - posture, lag)
    target = Target(pos=pos, quat_xyzw=quat, twist=twist, posture=posture, posture_lag=lag)
    few_joints = state.joint_pos.shape[1] < twist.shape[1]
    return command, moved(target, _step(twist * dt, error, command.status, moving, dt, few_joints))


def _step(
    step: Array, error: Array, status: Status, moving: Array, dt: float, few_joints: bool
) -> Array:
    """The target's step, less what the law could not follow."""
    if status.withheld is not None:
        withheld, lead = (
            dt * status.withheld.reshape(error.shape),
            error + step.reshape(error.shape),
        )
        # It falls back as far as the tool, and no further.
        share = dot(lead, withheld) / (dot(withheld, withheld) + 1e-18)
        step = step - (share.clip(0, 1) * withheld).reshape(step.shape)
        # A turn that yields is never withheld, and would push along an obstacle for good.
        obstructed = (status.limit == Limit.CLEARANCE) | (status.limit == Limit.CONTACT_FORCE)
        if few_joints:
            obstructed = status.limit != Limit.NONE
        step -= _YIELD * (error * _TURN).reshape(step.shape) * (obstructed[:, None] & ~moving)
    if np.count_nonzero(singular := status.damping > _SINGULAR):
        # Left alone in a singularity, the arm would thrash for a target that it cannot reach.
        step = step - _YIELD * error.reshape(step.shape) * (singular[:, None] & ~moving)
    return step


def moved(target: Target, step: Array) -> Target:
    """Shift and turn by a world-frame step, (batch, 6 × tools)."""
    step, quat = step.reshape(-1, 6), target.quat_xyzw
    if np.count_nonzero(turn := step[:, 3:]):
        each = quat.reshape(-1, 4)
        turning = turn.any(axis=1, keepdims=True)  # renormalising would disturb a held target
        quat = np.where(turning, rotations.integrate(each, turn), each).reshape(quat.shape)
    pos = target.pos + step[:, :3].reshape(target.pos.shape)
    return replace(target, pos=pos, quat_xyzw=quat)


def _lengths(leash: LeashSettings) -> Array:
    """Shaped to compare with the lengths of each tool's shift and turn."""
    if isinstance(leash.distance, float) and isinstance(leash.angle, float):
        return np.array([[leash.distance], [leash.angle]], np.float32)
    return per_env(leash.distance, leash.angle)[:, None, :, None]
