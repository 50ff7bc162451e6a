"""What comes out of a control law: a command for the joints, and what limited it."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache

import numpy as np

from motrix_workbench.controllers.arrays import Array, laid_out, matvec
from motrix_workbench.controllers.state import ArmLimits, ArmState

_CREEP = 0.01  # rad/s. Below it, making up for dry friction fades out, so that a joint can rest.


class Limit(IntEnum):
    NONE = 0
    JOINT_POSITION = 1
    JOINT_SPEED = 2
    TORQUE = 3
    SINGULARITY = 4
    CLEARANCE = 5
    CONTACT_FORCE = 6
    CLOSED_LOOP = 7
    OTHER = 8  # a constraint of the user's, which `Status.binding` names


@dataclass(slots=True)
class Status:
    """What limited a command. The first four arrays are (batch,)."""

    limit: Array  # the chief Limit
    joint: Array  # the joint at that limit, or its constraint's row, or -1
    damping: Array  # λ of the least-squares solution
    brake: Array  # the share of the motion that is allowed by all but speed limits, 0 to 1
    # By a constraint's name, its rows' multipliers, (batch, size): positive where a row binds at
    # its lower bound, negative at its upper one. Absent if it binds in no env.
    binding: dict[str, Array] = field(default_factory=dict)
    withheld: Array | None = None  # (batch, 6 × tools): the twist that the target must give up

    @classmethod
    def free(cls, batch: int, damping: float = 0.0) -> "Status":
        """Of a command that nothing limited."""
        limit, joint, dampings, brake = _free(batch, damping)
        return cls(limit.copy(), joint.copy(), dampings.copy(), brake.copy())

    def report(self, envs: Array, limit: Limit, joint: Array | int = -1) -> None:
        self.limit[envs], self.joint[envs] = limit, joint


@lru_cache(maxsize=16)
def _free(batch: int, damping: float) -> tuple[Array, ...]:
    codes = (np.full(batch, code, np.int32) for code in (Limit.NONE, -1))
    return *codes, *(np.full(batch, value, np.float32) for value in (damping, 1))


@dataclass(frozen=True, kw_only=True, slots=True)
class JointCommand:
    """A feedback law, τ = feedforward + damping (velocity − q̇), that holds for one control step.

    The costly algebra runs once a step, and this closes the loop at every physics substep.
    """

    velocity: Array  # (batch, n)
    damping: Array  # (batch, n, n)
    feedforward: Array  # (batch, n)
    limit: Array  # (n,), or (batch, n)
    status: Status

    def torque(self, joint_vel: Array) -> Array:
        error = np.subtract(self.velocity, joint_vel, order="F")  # the batch last in memory
        feedback = matvec(self.damping, error)
        torque = np.add(self.feedforward, feedback, order="C")
        if len(over := (np.abs(torque) > self.limit).ravel().nonzero()[0]):
            envs = over // torque.shape[1]
            feedforward = np.broadcast_to(self.feedforward, torque.shape)[envs]
            torque[envs] = self._within_limits(envs, feedforward, feedback[envs])
        return torque

    def of(self, envs: slice) -> "JointCommand":
        """For those envs. What it reports goes into this command's status."""
        status, shape = self.status, (len(self.status.limit), self.limit.shape[-1])
        return JointCommand(
            velocity=np.broadcast_to(self.velocity, shape)[envs],
            damping=np.broadcast_to(self.damping, (*shape, shape[1]))[envs],
            feedforward=np.broadcast_to(self.feedforward, shape)[envs],
            limit=self._limit_of(envs),
            status=Status(
                status.limit[envs], status.joint[envs], status.damping[envs], status.brake[envs]
            ),
        )

    def _within_limits(self, envs: Array, feedforward: Array, feedback: Array) -> Array:
        """Clipping one joint would bend the path, so all the feedback shrinks together."""
        limit = self._limit_of(envs)
        room = limit - feedforward * np.sign(feedback)
        share = np.where(room > 0, room / (np.abs(feedback) + 1e-9), 1)
        joint = share.argmin(axis=1)
        self.status.report(envs, Limit.TORQUE, joint)
        scale = np.minimum(share[np.arange(len(envs)), joint, None], 1)
        return (feedforward + scale * feedback).clip(-limit, limit)

    def _limit_of(self, envs: Array | slice) -> Array:
        return self.limit if self.limit.ndim == 1 else self.limit[envs]


def friction_torque(limits: ArmLimits, velocity: Array) -> Array:
    """What the joints lose to friction at this velocity, (batch, n)."""
    torque = limits.friction * velocity
    if limits.dry_friction is None:
        return torque
    return torque + limits.dry_friction * np.tanh(velocity / _CREEP)


def velocity_servo(
    state: ArmState, limits: ArmLimits, velocity: Array, bandwidth: float | Array, status: Status
) -> JointCommand:
    """Track a joint velocity: τ = bias + friction + M bandwidth (velocity − q̇).

    It fits any arm's inertia. `velocity` is (batch, n), and `bandwidth`, in 1/s, a number or
    (batch,).
    """
    return JointCommand(
        velocity=velocity,
        damping=np.asarray(bandwidth, np.float32).reshape(-1, 1, 1) * laid_out(state.inertia),
        feedforward=state.bias + friction_torque(limits, velocity),
        limit=limits.torque,
        status=status,
    )
