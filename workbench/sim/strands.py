"""Reading serial chains from the engine, and the loops that several of them close."""

from dataclasses import replace

import numpy as np

from motrix_workbench.controllers import ArmState, Branches, rotations
from motrix_workbench.controllers.arrays import (
    Array,
    batch_first,
    copy_in_blocks,
    identity,
    matvec,
)
from motrix_workbench.controllers.state import PassiveJoints
from motrix_workbench.engine import ik, mx
from motrix_workbench.robots.robot import Arm, Strand

_CLOSING_STEPS = 8  # on the way to other motor positions, so that no loop folds the wrong way


def index_of(indices: list[int]) -> slice | Array:
    """A slice where one will do: it is faster, and keeps arrays in C order."""
    first = min(indices, default=0)
    if indices == list(range(first, first + len(indices))):
        return slice(first, first + len(indices))
    return np.array(indices)


class StrandReader:
    """Gives what the engine last computed for a serial chain."""

    def __init__(self, model: mx.SceneModel, strand: Strand):
        joints = [model.joints[model.joint_names.index(name)] for name in strand.joints]
        self.pos_index = index_of([joint.dof_pos_index for joint in joints])
        self.vel_index = index_of([joint.dof_vel_index for joint in joints])
        first = model.link_names[joints[0].link_index]
        self.engine = ik.IkChain(model, strand.link, first, strand.offset.tolist())

    def tool(self, data: mx.SceneData) -> tuple[Array, Array]:
        """Pose (batch, 7) and Jacobian (batch, 6, n)."""
        # It puts angular rows first. The copy is laid out as the control laws want it.
        rows = self.engine.get_end_effector_jac(data).transpose(1, 2, 0)
        jacobian = np.empty(rows.shape, np.float32)
        halves = (2, 3, *rows.shape[1:])
        copy_in_blocks(rows.reshape(halves)[::-1], jacobian.reshape(halves))
        return self.engine.get_end_effector_pose(data), batch_first(jacobian)

    def state(self, data: mx.SceneData, dof_pos: Array, dof_vel: Array) -> ArmState:
        pose, jacobian = self.tool(data)
        joint_vel = dof_vel[:, self.vel_index]
        return ArmState(
            joint_pos=dof_pos[:, self.pos_index],
            joint_vel=joint_vel,
            ee_pos=pose[:, :3],
            ee_quat_xyzw=pose[:, 3:],
            # The engine's own tool velocity is wrong for a link without a joint, and for an offset.
            ee_twist=matvec(jacobian, np.asfortranarray(joint_vel)),
            jacobian=jacobian,
            inertia=self.engine.get_inertia_matrix(data),
            bias=self.engine.get_bias_force(data),
        )


class LinkageReader:
    """The same for an arm with closed loops, in terms of its motors alone.

    The two ends of each loop move alike, which gives all joints' velocities as G times the motors'.
    Then the Jacobian is J G, the inertia Gᵀ M G, and the bias Gᵀ bias.
    """

    def __init__(self, model: mx.SceneModel, arm: Arm):
        assert arm.linkage
        self._model, self._linkage = model, (linkage := arm.linkage)
        ends = [
            (index, sign, end)
            for index, loop in enumerate(linkage.loops)
            for sign, end in zip((1, -1), loop.ends, strict=True)
            if end.joints
        ]
        strands = [linkage.tool, *(end for _, _, end in ends)]
        self._readers = [StrandReader(model, strand) for strand in strands]
        self._branches = branches = Branches([strand.joints for strand in strands])
        self._motors = [branches.joints.index(name) for name in arm.joints]
        self._passive = [branches.joints.index(name) for name in linkage.passive]
        joints = [model.joints[model.joint_names.index(name)] for name in branches.joints]
        self._pos_index = np.array([joint.dof_pos_index for joint in joints])
        # From the strands' rows to how fast each loop would open.
        self._opening = np.zeros((6 * len(linkage.loops), 6 * len(strands)))
        for strand, (loop, sign, _) in enumerate(ends, 1):
            held = np.arange(6 if linkage.loops[loop].rigid else 3)
            self._opening[6 * loop + held, 6 * strand + held] = sign

    def tool(self, data: mx.SceneData) -> tuple[Array, Array]:
        poses, jacobians = self._read(data)
        return poses[0], jacobians[:, :6] @ self._coupling(jacobians)

    def state(self, data: mx.SceneData, dof_pos: Array, dof_vel: Array) -> ArmState:
        strands = [reader.state(data, dof_pos, dof_vel) for reader in self._readers]
        whole, passive = self._branches.state(strands), self._passive
        coupling = self._coupling(whole.jacobian)
        whole.bias[:, passive] += self._linkage.damping * whole.joint_vel[:, passive]
        return replace(
            strands[0],
            joint_pos=whole.joint_pos.take(self._motors, axis=1),
            joint_vel=whole.joint_vel.take(self._motors, axis=1),
            jacobian=whole.jacobian[:, :6] @ coupling,
            inertia=coupling.mT @ whole.inertia @ coupling,
            bias=np.vecmat(whole.bias, coupling),
            passive=PassiveJoints(whole.joint_pos[:, passive], coupling[:, passive]),
        )

    def close(self, data: mx.SceneData, dof_pos: Array, motor_pos: Array) -> Array:
        """From positions with closed loops to those with the motors there. It overwrites `data`."""
        dof_pos, motors = dof_pos.astype(np.float32, order="C"), self._pos_index[self._motors]
        for left in range(_CLOSING_STEPS, -2, -1):
            data.set_dof_pos(dof_pos, self._model)
            self._model.forward_kinematic(data)
            poses, jacobians = self._read(data)
            step = (motor_pos - dof_pos[:, motors]) / max(left, 1)
            opened = np.matvec(self._opening @ jacobians[..., self._motors], step)
            opened += self._gaps(data, poses)
            dof_pos[:, motors] += step
            dof_pos[:, self._pos_index[self._passive]] -= np.matvec(
                self._mending(jacobians), opened
            )
        return dof_pos

    def _read(self, data: mx.SceneData) -> tuple[tuple[Array, ...], Array]:
        poses, jacobians = zip(*(reader.tool(data) for reader in self._readers), strict=True)
        return poses, np.hstack([self._branches.widened(*each) for each in enumerate(jacobians)])

    def _gaps(self, data: mx.SceneData, poses: tuple[Array, ...]) -> Array:
        """How far each loop is open, (batch, 6 × loops)."""
        gaps, moving = [], iter(poses[1:])
        for loop in self._linkage.loops:
            a, b = (next(moving) if end.joints else self._fixed(data, end) for end in loop.ends)
            gaps.append(rotations.pose_error(a[:, :3], a[:, 3:], b[:, :3], b[:, 3:]))
        return np.hstack(gaps)

    def _fixed(self, data: mx.SceneData, end: Strand) -> Array:
        link = self._model.links[self._model.link_names.index(end.link)].get_pose(data)
        pos = link[:, :3] + rotations.rotate(link[:, 3:], end.offset[:3])
        return np.hstack([pos, rotations.multiply(link[:, 3:], end.offset[3:])])

    def _mending(self, jacobians: Array) -> Array:
        """The passive joints' motion that opens the loops by a given amount."""
        rows = self._opening @ jacobians[..., self._passive]
        return np.linalg.solve(rows.mT @ rows + 1e-9 * identity(len(self._passive)), rows.mT)

    def _coupling(self, jacobians: Array) -> Array:
        """G, (batch, all joints, motors)."""
        coupling = np.zeros((len(jacobians), jacobians.shape[2], len(self._motors)), np.float32)
        coupling[:, self._motors] = identity(len(self._motors))
        opened = self._opening @ jacobians[..., self._motors]
        coupling[:, self._passive] = -self._mending(jacobians) @ opened
        return coupling
