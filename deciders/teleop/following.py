"""How an arm follows a device that gives a place to be at, without a jump when it engages."""

from collections.abc import Mapping, Sequence

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.teleop.device import Reading
from motrix_workbench.deciders.teleop.goals import Goals
from motrix_workbench.envs import Env, Observation
from motrix_workbench.settings import as_columns

_BLEND_SHARE = 0.4  # of each joint's speed limit, at the height of a blend
_FASTEST_BLEND = 1.0  # rad/s or m/s
_SHORTEST_BLEND = 0.5  # s
_JOINT_RATE = 20.0  # 1/s


def joints_for(joints: Sequence[str], given: Mapping[str, float] | None) -> Array | None:
    """The positions of all those joints, if they are given. Their names may have a prefix."""
    positions, given = [], given or {}
    for joint in joints:
        names = [n for n in given if joint == n or joint.endswith((f"_{n}", f"/{n}"))]
        if not names:
            return None
        positions.append(given[max(names, key=len)])
    return np.array([positions])


class Following:
    """One engagement of a device on an arm.

    Joints and the opening start from the arm's own and blend to the device's. A pose is relative.

    Args:
        to_world: The xyzw quaternion of the axes that the device's own stand for.
        scale: The tool's shift for each metre of the device's.
    """

    def __init__(self, env: Env, arm: int, source: str, to_world: Array, scale: float):
        self.source, self.goals = source, Goals(env.arms[arm])
        self._env, self._arm, self._to_world, self._scale = env, env.arms[arm], to_world, scale
        self._poses: tuple[Array, Array] | None = None  # the device's and the target's, at first
        self._joint_offset: Array | None = None
        self._opening_offset: float | None = None
        self._time, self._blend_time = 0.0, _SHORTEST_BLEND

    def update(self, reading: Reading, obs: Observation) -> None:
        """Sets `goals` for the next step."""
        arm, goals = self._arm, self.goals
        goals.clear()
        if (joint_pos := joints_for(arm.spec.joints, reading.joints)) is not None:
            self._follow_joints(joint_pos.clip(arm.limits.lower, arm.limits.upper))
        elif reading.pose is not None:
            self._follow_pose(np.array(reading.pose), obs)
        if reading.opening is not None and arm.gripper:
            opening = min(max(reading.opening, 0), 1)
            if self._opening_offset is None:
                self._opening_offset = obs.controller[f"grip_target{arm.suffix}"][0, 0] - opening
            goals.opening = float(np.clip(opening + self._left() * self._opening_offset, 0, 1))
        self._time += arm.ctrl_dt

    def _left(self) -> float:
        """The share of the first offset that remains. It starts and ends at zero speed."""
        done = min(self._time / self._blend_time, 1)
        return 1 - done**2 * (3 - 2 * done)

    def _follow_joints(self, joint_pos: Array) -> None:
        arm, env = self._arm, self._env
        if self._joint_offset is None:
            self._joint_offset = arm.state.joint_pos - joint_pos
            speed = np.minimum(_BLEND_SHARE * arm.limits.speed, _FASTEST_BLEND)
            needed = 1.5 * float((np.abs(self._joint_offset) / speed).max())
            self._time, self._blend_time = 0.0, max(needed, _SHORTEST_BLEND)
        joint_pos = joint_pos + self._left() * self._joint_offset
        if env.in_joint_space:
            self.goals.joint_pos = joint_pos
            self.goals.joint_rate = min(_JOINT_RATE, env.action_terms[0][0].bearable_gain)
            self.goals.joint_share = 1.0
        else:
            pose, _ = env.kinematics.tool(arm.chain, joint_pos)
            pos = pose[:, :3] + rotations.rotate(pose[:, 3:], as_columns(env.tool.offset))
            self.goals.pose = np.r_[pos[0], pose[0, 3:]]

    def _follow_pose(self, pose: Array, obs: Observation) -> None:
        if self._poses is None:
            parts = (f"target_{part}{self._arm.suffix}" for part in ("pos", "quat_xyzw"))
            self._poses = pose, np.concatenate([obs.controller[part][0] for part in parts])
        first, target = self._poses
        step = rotations.pose_error(pose[:3], pose[3:], first[:3], first[3:])
        shift, turn = rotations.rotate(self._to_world, step.reshape(2, 3))
        quat = rotations.integrate(target[3:], turn)
        self.goals.pose = np.r_[target[:3] + self._scale * shift, quat]
