"""What one arm was asked and what it did, in every env, as the causes read it."""

import numpy as np

from motrix_workbench.controllers import Limit, rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.request import Request
from motrix_workbench.envs import Env

STILL = 2e-3  # m/s

_LAGGING = 5e-3  # m from the target
_LEVER = np.repeat([1, 0.2], 3)  # m: makes a turn comparable with a shift
_PATIENCE = 0.15  # s for which the arm may fall short, as it does while it speeds up
_STALLED = 3.0  # 1/s: joint speed for each radian that it lags; a free joint is far quicker
_FORCE_MEMORY = 0.1  # s
_SPEED_MEMORY = 0.3  # s
_CATCHING_UP = 1.6  # times the speed asked for, which a sound controller stays under
_LEAST_SWING = 0.02  # m/s
_SLOWEST_SWING = 0.8  # s from one end to the other


def size(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=-1)


class Evidence:
    """Call `update` after every step. Arrays have the batch first.

    In twists and pose errors here, a radian counts as 0.2 m, and axes that may yield are zero.
    """

    request: Request
    wanted: Array  # (envs, 6) twist
    achieved: Array  # (envs, 6) twist
    lead: Array  # (envs, 6) from the tool, as the controller sees it, to its target
    idle: Array  # (envs,) no motion is asked for
    forces: Array  # (envs, links, 3) on the arm's links in the last step
    force_limit: Array  # (envs, joints) the plant's, in the direction that each motor pulls

    def __init__(self, env: Env, arm: int):
        self.env, self.index, self.arm = env, arm, env.arms[arm]
        count = env.num_envs
        self.mean_forces = np.zeros((count, len(self.arm.chain.links), 3))  # of late
        self.swings: Array = np.zeros(count, int)  # turns in a row of an unasked motion
        self._short_for, self._asked_speed, self._since_turn = np.zeros((3, count))
        self._saturated_for, self._stalled_for = np.zeros((2, count, len(self.arm.spec.joints)))
        self._heading = np.zeros((count, 6))  # of the present swing

    @property
    def stuck(self) -> Array:
        """Where the tool has fallen short of what was asked, for more than a moment."""
        return self._short_for > _PATIENCE

    @property
    def saturated(self) -> Array:
        """(envs, joints): the motor has given all that it has, for more than a moment."""
        return self._saturated_for > _PATIENCE

    @property
    def stalled(self) -> Array:
        """(envs, joints): the joint has hardly followed its command, for more than a moment."""
        return self._stalled_for > _PATIENCE

    def at(self, limit: Limit) -> tuple[Array, Array]:
        """Where that limit binds, inside the env or in the law outside it, and on which joint."""
        inner = self.arm.status
        outer = self.request.status or inner
        inside = inner.limit == limit
        return inside | (outer.limit == limit), np.where(inside, inner.joint, outer.joint)

    def binding(self, limit: Limit, env: int) -> list[str]:
        """The names of the constraints of that kind that bind in one env."""
        laws = self.arm.status.binding, (self.request.status or self.arm.status).binding
        kind = (each.name for each in self.arm.solver.constraints if each.limit is limit)
        return [name for name in kind if any(name in of and of[name][env].any() for of in laws)]

    @property
    def brake(self) -> Array:
        """The share of the motion that the laws let through."""
        return np.minimum(self.arm.status.brake, (self.request.status or self.arm.status).brake)

    def restart(self, envs: Array | slice) -> None:
        kept = (self._short_for, self._asked_speed, self._since_turn, self._heading)
        for rows in (self.mean_forces, self.swings, self._saturated_for, self._stalled_for, *kept):
            rows[envs] = 0

    def update(self, request: Request) -> None:
        arm, dt = self.arm, self.env.ctrl_dt
        target, state, scale = request.target or arm.target, arm.state, _LEVER * arm.firm_rows
        lead = rotations.pose_error(target.pos, target.quat_xyzw, state.ee_pos, state.ee_quat_xyzw)
        self.request, self.lead = request, lead * scale
        self.wanted, self.achieved = request.twist * scale, arm.truth.ee_twist * scale

        speed = size(self.wanted)
        self.idle = speed < STILL
        slow = (self.achieved * self.wanted).sum(axis=1) < 0.85 * speed**2
        short = np.where(self.idle, size(self.lead) > _LAGGING, slow)
        self._short_for = np.where(short, self._short_for + dt, 0)

        self.forces = self.env.sim.contact_forces(arm.chain.links)
        self.mean_forces += min(dt / _FORCE_MEMORY, 1) * (self.forces - self.mean_forces)
        self._count_swings(speed, dt)
        self._watch_joints(dt)

    def _watch_joints(self, dt: float) -> None:
        arm, torque = self.arm, self.arm["joint_torque"]
        low, high = self.env.sim.laws.force_range[..., arm.chain.motors]
        self.force_limit = np.where(torque < 0, -low, high)
        saturated = np.abs(torque) >= 0.99 * self.force_limit
        behind = np.abs(arm["joint_command"] - arm.state.joint_pos)
        stalled = np.abs(arm.truth.joint_vel) < _STALLED * behind
        self._saturated_for = np.where(saturated, self._saturated_for + dt, 0)
        self._stalled_for = np.where(stalled, self._stalled_for + dt, 0)

    def _count_swings(self, asked_speed: Array, dt: float) -> None:
        """A tool that follows a decider to and fro is little faster than it was asked to be."""
        self._asked_speed = np.maximum(asked_speed, self._asked_speed * np.exp(-dt / _SPEED_MEMORY))
        unasked = self.achieved - self.wanted
        swinging = size(self.achieved) > _CATCHING_UP * self._asked_speed + _LEAST_SWING
        turned = swinging & ((unasked * self._heading).sum(axis=1) <= 0)
        self._heading[turned] = unasked[turned]
        self._since_turn = np.where(turned, 0, self._since_turn + dt)
        self.swings = np.where(self._since_turn > _SLOWEST_SWING, 0, self.swings + turned)
