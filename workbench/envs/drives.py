"""How a law's command reaches the joints at each substep: as torques, or as servos' set-points."""

from copy import copy
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from motrix_workbench.controllers import JointCommand, Limit
from motrix_workbench.controllers.arrays import Array, matvec
from motrix_workbench.controllers.command import friction_torque
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.sim.simulation import Worlds

_WELL_DAMPED = 30.0  # 1/s: slower servos would ring under a law that runs only once a control step


class Drive(Protocol):
    """Lasts for one control step."""

    def apply(self, worlds: Worlds) -> None:
        """Set the controls for the next substep."""

    def of(self, envs: slice) -> Self:
        """For a block of the worlds."""


class TorqueDrive:
    def __init__(self, arm: ArmHandle, command: JointCommand):
        self._chain, self._command = arm.chain, command

    def apply(self, worlds: Worlds) -> None:
        chain = self._chain
        worlds.ctrl[:, chain.motors] = self._command.torque(worlds.dof_vel[:, chain.vel_index])

    def of(self, envs: slice) -> Self:
        block = copy(self)
        block._command = self._command.of(envs)
        return block


class ServoDrive:
    """Set-points that move on at each substep. `damping` is added for servos that lack it."""

    def __init__(
        self, arm: ArmHandle, set_points: Array, velocity: Array, damping: Array | None = None
    ):
        self._chain, self._set_points = arm.chain, set_points
        self._advance = velocity * (arm.chain.actuation.per_position * np.float32(arm.sim_dt))
        self._velocity, self._damping = velocity, damping

    def apply(self, worlds: Worlds) -> None:
        chain, ctrl = self._chain, self._set_points
        if self._damping is not None:
            lag = self._velocity - worlds.dof_vel[:, chain.vel_index]
            ctrl = ctrl + chain.actuation.per_torque * matvec(self._damping, lag)
        worlds.ctrl[:, chain.servos], worlds.ctrl[:, chain.motors] = ctrl, 0
        self._set_points += self._advance

    def of(self, envs: slice) -> Self:
        block = copy(self)
        block._set_points, block._advance = self._set_points[envs], self._advance[envs]
        block._velocity = self._velocity[envs]
        block._damping = None if self._damping is None else self._damping[envs]
        return block


class Servos:
    """Commands the file's own actuators on an arm, by the model of them that the file gives.

    The set-point runs along the wanted motion. It leads by as much as the servo needs to exert the
    torque that the model expects, so the arm neither sags nor lags. It starts each step from where
    the joints are, so pressing on something winds nothing up.
    """

    def __init__(self, arm: ArmHandle):
        self._arm, self._actuation = arm, arm.chain.actuation
        self._delay = arm.sim.scene.delays[self._actuation.actuators].astype(np.float32)

    @cached_property
    def rate(self) -> float:
        """1/s at which the servos alone take up a change of speed, in their slowest direction."""
        arm, actuation = self._arm, self._actuation
        held = actuation.per_velocity + actuation.per_position * arm.ctrl_dt / 2
        # A spring damps only while it is slow beside the control step.
        damping = np.minimum(held, 2 * actuation.per_velocity) / actuation.per_torque
        rates = np.linalg.solve(arm.home.inertia[0], np.diag(damping + arm.limits.friction))
        return float(np.linalg.eigvals(rates).real.min())

    def drive(self, command: JointCommand) -> ServoDrive:
        arm = self._arm
        if self.rate < _WELL_DAMPED:
            position = self._on_arrival(command.velocity)
            ctrl = self._actuation.ctrl(command.feedforward, position, command.velocity)
            damping = np.broadcast_to(command.damping, arm.state.inertia.shape)
            return ServoDrive(arm, ctrl, command.velocity, damping)
        velocity, push = self._attainable(command)
        # A push makes the servos overshoot a little, for which there is no room at a speed limit.
        room = 1 - np.square(velocity / arm.limits.speed).max(axis=1, keepdims=True)
        torque = command.feedforward + push * np.maximum(room / 2, 0)
        ctrl = self._actuation.ctrl(torque, self._on_arrival(velocity), velocity)
        return ServoDrive(arm, ctrl, velocity)

    def held(self, velocity: Array, bandwidth: float, load: Array | float = 0.0) -> Array:
        """Controls that give that joint velocity when they are held for a whole control step.

        `bandwidth`, in 1/s, corrects the speed. `load` is a torque that the model lacks.
        """
        arm, state = self._arm, self._arm.state
        torque = state.bias + friction_torque(arm.limits, velocity) + load
        torque += bandwidth * matvec(state.inertia, velocity - state.joint_vel)
        halfway = self._on_arrival(velocity) + velocity * (arm.ctrl_dt / 2)
        return self._actuation.ctrl(torque, halfway, velocity)

    def bearable_gain(self, bandwidth: float) -> float:
        """The most that the IK law's gain can be above `held`, without overshoot."""
        return min((bandwidth + self.rate) / 2, bandwidth)

    def _on_arrival(self, velocity: Array) -> Array:
        """Where the joints should be after the file's delay, by the servos' faultless encoders."""
        return self._arm.truth.joint_pos + velocity * self._delay

    def _attainable(self, command: JointCommand) -> tuple[Array, Array]:
        """The velocity that the motors can reach in this step, and the torque that it takes.

        One saturated servo would bend the path, so the change of all joints shrinks together.
        """
        arm, feedforward = self._arm, command.feedforward
        now = arm.truth.joint_vel
        push = matvec(arm.state.inertia, command.velocity - now) / np.float32(arm.ctrl_dt)
        if not (np.abs(feedforward + push) > command.limit).any():
            return command.velocity, push
        room = command.limit - feedforward * np.sign(push)
        shares = np.where(room > 0, room / (np.abs(push) + 1e-9), 1)
        share = np.minimum(shares.min(axis=1, keepdims=True), 1)
        limited = share[:, 0] < 1
        command.status.report(limited, Limit.TORQUE, shares.argmin(axis=1)[limited])
        velocity = command.velocity - (1 - share) * (command.velocity - now)
        # The joint that has no more to give must not be kept going the wrong way.
        wrong = (shares == share) & (share < 1) & (velocity * command.velocity < 0)
        return np.where(wrong, command.velocity, velocity), share * push
