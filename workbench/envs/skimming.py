"""A hand that is close to a surface moves slowly: along it, about itself, and with its fingers.

At speed, friction or the next corner would turn some of that motion into a blow.
"""

import numpy as np

from motrix_workbench.controllers import Constraint, Limit, Problem, Rows, rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.clearance import Clearance
from motrix_workbench.envs.pressing import JAMMED, LEAST_FORCE, push_on

_TOUCHING = 2e-3  # m/s along a surface that the hand touches, for each N that it may press with
_RATE = 60.0  # 1/s: how that grows with the distance
_FINGER_RATE = 15.0  # the same for the fingers, which may head straight for it
_RANGE = 0.025  # m, beyond which no twist is that fast
_HAND = 0.25  # m: makes a turn comparable with a shift
_END = 0.008  # of a range of up to 2 rad or m
_BACK = 25.0  # 1/s
_JOINTS = 15.0  # rad/s for each m/s


class Skim(Constraint):
    """Bounds the hand's twist, but for its motion towards the surface and away from it."""

    name, limit, size = "skim", Limit.CLEARANCE, 6

    def __init__(self, arm: ArmHandle, clearance: Clearance):
        self._arm, self.clearance = arm, clearance
        self._axes = slice(6 * arm.tool, 6 * arm.tool + 6)
        self._weights = np.repeat([1, _HAND], 3)[:, None]

    def speed(self, rate: float = _RATE) -> tuple[Array, Array]:
        """The envs in which the hand is that close, and its greatest speed there, (those, 1)."""
        distance = self.clearance.nearest_to_hand()[0]
        if not len(envs := (distance[:, 0] < _RANGE).nonzero()[0]):
            return envs, distance[:0]
        return envs, (_TOUCHING * self.clearance.bearable() + rate * np.maximum(distance, 0))[envs]

    def rows(self, problem: Problem) -> Rows | None:
        if not self.clearance.applies(problem):
            return None
        envs, speed = self.speed()
        if not len(envs):
            return None
        normal = self.clearance.nearest_to_hand()[1][envs]
        matrix = problem.jacobian[envs, self._axes] * self._weights
        matrix[:, :3] -= normal[..., None] * np.vecmat(normal, matrix[:, :3])[:, None]
        lag = np.matvec(matrix, self.lag()[envs])
        return Rows(
            matrix=matrix,
            low=np.minimum(lag, 0) - speed,
            high=np.maximum(lag, 0) + speed,
            envs=envs,
        )

    def lag(self) -> Array:
        """Of the joints behind their command, (envs, joints). It is what overcomes friction, so a
        command may be that much faster, unless the hand can bear no force."""
        group, pushes = self._arm.group, self.clearance.bearable() > LEAST_FORCE
        return (group["commanded_joint_vel"] - group.state.joint_vel) * pushes

    def fingers(self, opening: Array, wanted: Array) -> Array:
        """Where the gripper's target, (envs, 1), may go in this step, from one to the other."""
        arm, clearance = self._arm, self.clearance
        assert arm.gripper
        if not clearance.enabled:
            return wanted
        envs, speed = self.speed(_FINGER_RATE)
        if not len(envs):
            return wanted
        stroke = arm.gripper.width / min(len(arm.gripper.links), 2)
        allowed, step = wanted.copy(), speed * arm.ctrl_dt / stroke
        allowed[envs] = wanted[envs].clip(opening[envs] - step, opening[envs] + step)
        if np.count_nonzero(arm["contact_force"]):  # opening further may be what jams it
            jammed = rotations.norm(push_on(arm)) > JAMMED * clearance.bearable()
            jammed &= clearance.pressing().any(axis=1, keepdims=True)
            now = arm.opening(arm.sim.dof_pos).clip(0, 1)
            allowed = np.where(jammed, np.minimum(allowed, now), allowed)
        return allowed


class SkimJoints(Constraint):
    """Fast joints bend the hand's path within a step, even if they leave its twist alone.

    A touch also nudges joints, so one at the very end of its range is brought back a little.
    """

    name, limit, on_joints = "skim joints", Limit.CLEARANCE, True

    def __init__(self, arm: ArmHandle, skim: Skim):
        self._arm, self._skim, self.size = arm, skim, len(arm.group.spec.joints)

    def rows(self, problem: Problem) -> Rows | None:
        if not self._skim.clearance.applies(problem):
            return None
        envs, speed = self._skim.speed()
        if not len(envs):
            return None
        most = _JOINTS * speed + np.abs(self._skim.lag()[envs])
        limits, position = problem.limits, problem.joint_pos[envs]
        moving = self._arm["target_twist"][envs].any(axis=1, keepdims=True)
        spare = _END * np.minimum(limits.upper - limits.lower, 2)
        least_up, least_down = (
            np.where(moving & (room < spare), np.minimum(_BACK * (spare - room), most), -most)
            for room in (position - limits.lower, limits.upper - position)
        )
        return Rows(low=least_up, high=-least_down, envs=envs)
