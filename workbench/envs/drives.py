"""How a law's command reaches the joints at each substep: as torques, or as servos' set-points."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from motrix_workbench.controllers import JointCommand, Limit, rotations
from motrix_workbench.controllers.arrays import Array, matvec
from motrix_workbench.controllers.command import friction_torque
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.sim.simulation import Worlds

_WELL_DAMPED = 30.0  # 1/s: slower servos would ring under a law that runs only once a control step
_QUICKEST = 0.008  # s that a change of velocity takes at least
_SPENT = 0.7  # of the motors' torque on a change; the rest is for braking
_SPARE = 0.2  # of a motor's torque, that is counted on even at its limit
_NEGLIGIBLE = 1e-3  # rad/s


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
    """Set-points for each substep, (substeps, envs, joints), and the velocities that they lead to.

    `damping` is added for servos that lack it.
    """

    def __init__(
        self, arm: ArmHandle, set_points: Array, velocities: Array, damping: Array | None = None
    ):
        self._chain, self._set_points, self._substep = arm.chain, set_points, 0
        self.velocities, self._damping = velocities, damping

    def apply(self, worlds: Worlds) -> None:
        chain, now = self._chain, self._substep
        ctrl, self._substep = self._set_points[now], min(now + 1, len(self._set_points) - 1)
        if self._damping is not None:
            lag = self.velocities[now] - worlds.dof_vel[:, chain.vel_index]
            ctrl = ctrl + chain.actuation.per_torque * matvec(self._damping, lag)
        if not now:
            worlds.ctrl[:, chain.motors] = 0
        worlds.ctrl[:, chain.servos] = ctrl

    def of(self, envs: slice) -> Self:
        block = copy(self)
        block._set_points, block.velocities = self._set_points[:, envs], self.velocities[:, envs]
        block._damping = None if self._damping is None else self._damping[envs]
        return block


class Servos:
    """Commands the file's own actuators on an arm, by the model of them that the file gives.

    The set-point runs along the wanted motion, and changes speed no faster than the motors can. It
    leads by as much as the servo needs to exert the torque that the model expects, so the arm
    neither sags, lags nor rings. It starts each step from where the joints are, so pressing on
    something winds nothing up.
    """

    def __init__(self, arm: ArmHandle):
        self._arm, self._actuation = arm, arm.chain.actuation
        self._delay = arm.sim.scene.delays[self._actuation.actuators].astype(np.float32)
        substeps = round(arm.ctrl_dt / arm.sim_dt)
        self._times = np.linspace(0, arm.ctrl_dt, substeps + 1, dtype=np.float32)[:, None, None]
        self._substep = np.float32(arm.sim_dt)
        self._quickest = np.float32(1 / min(_QUICKEST, arm.ctrl_dt))

    @cached_property
    def rate(self) -> float:
        """1/s at which the servos alone take up a change of speed, in their slowest direction."""
        arm, actuation = self._arm, self._actuation
        held = actuation.per_velocity + actuation.per_position * arm.ctrl_dt / 2
        # A spring damps only while it is slow beside the control step.
        damping = np.minimum(held, 2 * actuation.per_velocity) / actuation.per_torque
        rates = np.linalg.solve(arm.home.inertia[0], np.diag(damping + arm.limits.friction))
        return float(np.linalg.eigvals(rates).real.min())

    def drive(self, command: JointCommand, before: Array) -> ServoDrive:
        """`before` is the velocity at which the last step's set-points ended."""
        arm, change = self._arm, command.velocity - before
        shares, push = _attainable_shares(arm, command, before)
        # One saturated servo would bend the path, so all joints take as long as the weakest.
        share = shares.min(axis=1, keepdims=True)
        if np.count_nonzero(limited := share[:, 0] < 1):
            command.status.report(limited, Limit.TORQUE, shares.argmin(axis=1)[limited])
        rate = np.minimum(share / np.float32(arm.ctrl_dt), self._quickest)
        done = np.minimum(rate * self._times, 1)  # of the change, at each substep's start and end
        velocities = before + done[1:] * change
        travel = before * self._times[:-1] + change * (done[:-1].cumsum(axis=0) * self._substep)
        torque = command.feedforward + (done[1:] - done[:-1]) * (push * len(velocities))
        torque += arm.limits.friction * (velocities - command.velocity)
        position = self._on_arrival(velocities) + travel
        damping = None
        if self.rate < _WELL_DAMPED:
            damping = np.broadcast_to(command.damping, arm.state.inertia.shape)
        ctrl = self._actuation.ctrl(torque, position, velocities)
        return ServoDrive(arm, ctrl, velocities, damping)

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


def braking_first(arm: ArmHandle, command: JointCommand) -> JointCommand:
    """The command, unless the way to its velocity breaks a constraint.

    Motors may need several steps for a change, and the joints then have velocities in between.
    """
    state = arm.state
    share = _attainable_shares(arm, command, state.joint_vel)[0].min(axis=1, keepdims=True)
    if not np.count_nonzero(share < 1):
        return command
    between = state.joint_vel + _SPENT * np.minimum(share, 1) * (command.velocity - state.joint_vel)
    allowed, _ = arm.solver.restrain(state.joint_pos, state.jacobian, between)
    brakes = (share < 1) & (rotations.norm(allowed - between) > _NEGLIGIBLE)
    return replace(command, velocity=np.where(brakes, allowed, command.velocity))


def _attainable_shares(arm: ArmHandle, command: JointCommand, now: Array) -> tuple[Array, Array]:
    """How many times over each motor could bring about the change of velocity in one step; and the
    torque that it takes to do so once."""
    push = matvec(arm.state.inertia, command.velocity - now) / np.float32(arm.ctrl_dt)
    # A motor that is at its limit already must not keep all others from changing.
    room = np.maximum(command.limit - command.feedforward * np.sign(push), _SPARE * command.limit)
    return room / (np.abs(push) + np.float32(1e-9)), push
