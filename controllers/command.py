"""What comes out of a control law: a command for the joints, and what limited it."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from motrix_workbench.controllers.arrays import Array, matvec
from motrix_workbench.controllers.state import ArmLimits, ArmState


class Limit(IntEnum):
    NONE = 0
    JOINT_POSITION = 1
    JOINT_SPEED = 2
    TORQUE = 3
    SINGULARITY = 4


@dataclass(frozen=True, slots=True)
class Status:
    """Each array is (batch,)."""

    limit: Array  # a Limit
    joint: Array  # the joint at that limit, or -1
    damping: Array  # λ of the least-squares solution
    brake: Array  # the share of the motion that joint limits and singularities allow, 0 to 1

    @classmethod
    def free(cls, batch: int, damping: float = 0.0) -> "Status":
        codes, values = np.zeros((2, batch), np.int32), np.ones((2, batch), np.float32)
        codes[1], values[0] = -1, damping
        return cls(codes[0], codes[1], values[0], values[1])

    def report(self, envs: Array, limit: Limit, joint: Array | int = -1) -> None:
        self.limit[envs], self.joint[envs] = limit, joint


@dataclass(frozen=True, kw_only=True, slots=True)
class JointCommand:
    """A feedback law, τ = feedforward + damping (velocity − q̇), that holds for one control step.

    The costly algebra runs once a step, and this closes the loop at every physics substep.
    """

    velocity: Array  # (batch, n)
    damping: Array  # (batch, n, n)
    feedforward: Array  # (batch, n)
    limit: Array  # (n,)
    status: Status

    def torque(self, joint_vel: Array) -> Array:
        error = np.subtract(self.velocity, joint_vel, order="F")  # the batch last in memory
        feedback = matvec(self.damping, error)
        torque = np.add(self.feedforward, feedback, order="C")
        if len(over := (np.abs(torque) > self.limit).ravel().nonzero()[0]):
            envs = over // len(self.limit)
            feedforward = np.broadcast_to(self.feedforward, torque.shape)[envs]
            torque[envs] = self._within_limits(envs, feedforward, feedback[envs])
        return torque

    def of(self, envs: slice) -> "JointCommand":
        """For those envs. What it reports goes into this command's status."""
        status, shape = self.status, (len(self.status.limit), len(self.limit))
        return JointCommand(
            velocity=np.broadcast_to(self.velocity, shape)[envs],
            damping=np.broadcast_to(self.damping, (*shape, shape[1]))[envs],
            feedforward=np.broadcast_to(self.feedforward, shape)[envs],
            limit=self.limit,
            status=Status(
                status.limit[envs], status.joint[envs], status.damping[envs], status.brake[envs]
            ),
        )

    def _within_limits(self, envs: Array, feedforward: Array, feedback: Array) -> Array:
        """Clipping one joint would bend the path, so all the feedback shrinks together."""
        room = self.limit - feedforward * np.sign(feedback)
        share = np.where(room > 0, room / (np.abs(feedback) + 1e-9), 1)
        joint = share.argmin(axis=1)
        self.status.report(envs, Limit.TORQUE, joint)
        scale = np.minimum(share[np.arange(len(envs)), joint, None], 1)
        return (feedforward + scale * feedback).clip(-self.limit, self.limit)


def velocity_servo(
    state: ArmState, limits: ArmLimits, velocity: Array, bandwidth: float, status: Status
) -> JointCommand:
    """Track a joint velocity: τ = bias + M bandwidth (velocity − q̇). It fits any arm's inertia."""
    return JointCommand(
        velocity=velocity,
        damping=bandwidth * state.inertia,
        feedforward=state.bias + limits.friction * velocity,
        limit=limits.torque,
        status=status,
    )
