"""The tools, limits and singularities of an arm whose joint positions come from elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.following import LoggedJoints
from motrix_workbench.diagnostics.jacobian import joint_lines
from motrix_workbench.diagnostics.views import Reason
from motrix_workbench.envs import Env
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.sensing import offset_jacobian
from motrix_workbench.robots.tree import Tree

_BATCH = 512  # scratch worlds, which the engine never frees
_NEAR = 0.15  # of a joint's range, at each end
_AT_LIMIT = {True: 0.02, False: 0.002}  # for a hinge and for a slider


@dataclass(frozen=True)
class Trace:
    """Joint positions over time, with the tools' poses. A row is NaN where nothing is known."""

    position: Array  # (rows, joints)
    tools: Array  # (rows, arms, 7)
    jacobians: Sequence[Array]  # of each arm, (rows, 6, n)

    def tool_errors(self, other: "Trace") -> Array:
        """This less the other, (rows, arms, 6): a shift in m, and a turn in rad."""
        ours, theirs = self.tools.reshape(-1, 7), other.tools.reshape(-1, 7)
        error = rotations.pose_error(ours[:, :3], ours[:, 3:], theirs[:, :3], theirs[:, 3:])
        return error.reshape(*self.tools.shape[:2], 6)


class MeasuredJoints(LoggedJoints):
    """Some of an env's joints. All others count as being at home."""

    def __init__(self, env: Env, names: tuple[str, ...]):
        super().__init__(env.scene, names)
        self.env, tree = env, Tree(env.scene.robot.world)
        self.units = tuple("rad" if tree.is_hinge(name) else "m" for name in names)

    def dof_pos(self, position: Array) -> Array:
        """(rows, positions) for (rows, joints). A joint that is NaN is at home too."""
        dof_pos = np.tile(self.scene.home_pos, (len(position), 1))
        known = np.isfinite(position)
        dof_pos[:, self.pos_index] = np.where(known, position, dof_pos[:, self.pos_index])
        return dof_pos

    def dof_vel(self, velocity: Array) -> Array:
        dof_vel = np.zeros((len(velocity), self.scene.model.num_dof_vel), np.float32)
        dof_vel[:, self.vel_index] = np.nan_to_num(velocity)
        return dof_vel

    def trace(self, position: Array) -> Trace:
        arms, count = self.env.arms, len(position)
        tools = np.full((count, len(arms), 7), np.nan, np.float32)
        jacobians = [np.full((count, 6, len(a.spec.joints)), np.nan, np.float32) for a in arms]
        known = np.flatnonzero(np.isfinite(position).any(axis=1))
        for start in range(0, len(known), _BATCH):
            rows = known[start : start + _BATCH]
            padded = np.resize(rows, 1 << (len(rows) - 1).bit_length())  # few sizes of batch
            dof_pos = self.dof_pos(position[padded])
            for index, arm in enumerate(arms):
                tools[padded, index], jacobians[index][padded] = self._tool(arm, dof_pos)
        return Trace(position, tools, jacobians)

    def _tool(self, arm: ArmHandle, dof_pos: Array) -> tuple[Array, Array]:
        pose, jacobian = self.env.kinematics.tool(arm.chain, dof_pos[:, arm.chain.pos_index])
        if any(offset := self.env.tool.offset):
            lever = rotations.rotate(pose[:, 3:], np.array([offset], np.float32))
            pose[:, :3] += lever
            jacobian = offset_jacobian(jacobian, lever)
        return pose, jacobian


def limit_nearness(arm: ArmHandle) -> Array:
    """For each joint: 0 far from its limits, 1 at one."""
    lower, upper, position = arm.limits.lower, arm.limits.upper, arm.truth.joint_pos[0]
    room = np.minimum(position - lower, upper - position)
    return (1 - room / (_NEAR * np.minimum(upper - lower, 2 * np.pi))).clip(0, 1)


def trouble(arms: Sequence[ArmHandle], link_poses: Array) -> Reason | None:
    """A limit or a singularity at the arms' `truth`. `link_poses` is (links, 7)."""
    for index, arm in enumerate(arms):
        spec, position = arm.spec, arm.truth.joint_pos[0]
        for joint, name in enumerate(spec.joints):
            below, above = position[joint] - spec.lower[joint], spec.upper[joint] - position[joint]
            near, unit = _AT_LIMIT[bool(spec.hinge[joint])], "rad" if spec.hinge[joint] else "m"
            if (room := min(below, above)) < near:
                end = "lower" if below < above else "upper"
                where = f"{-room:.2g} {unit} past" if room < -near else "at"
                limit = f"{getattr(spec, end)[joint]:.3g} {unit}"
                text = f"Joint limit: the measured {name} is {where} its {end} end, {limit}"
                point = joint_lines(arm, link_poses[None])[0][0, joint]
                return Reason("joint_limit", text, point, index, joint)
    for index, arm in enumerate(arms):
        firm = np.flatnonzero(arm.firm_rows)
        scaled = arm.truth.jacobian[0] / np.repeat([arm.spec.reach, 1], 3)[:, None]
        directions, values, _ = np.linalg.svd(scaled[firm], full_matrices=False)
        if values[-1] < arm.solver.settings.singularity_margin:
            axis = firm[np.abs(directions[:, -1]).argmax()]
            motion = f"{'turn about' if axis > 2 else 'move along'} {'xyz'[axis % 3]}"
            text = f"Singularity: the measured tool can barely {motion}"
            return Reason("singularity", text, arm.truth.ee_pos[0], index)
    return None
