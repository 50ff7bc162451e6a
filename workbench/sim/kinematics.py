"""Pose, Jacobian, inertia and bias of the arms, at any joint state."""

import numpy as np

from motrix_workbench.controllers import ArmState, rotations
from motrix_workbench.controllers.arrays import Array, batch_first, copy_in_blocks, matvec
from motrix_workbench.sim.scene import Chain, Scene
from motrix_workbench.sim.simulation import Simulation


class Kinematics:
    """Works in scratch worlds, so it disturbs no simulation and is never stale."""

    def __init__(self, scene: Scene):
        self.scene = scene
        self._scratch: dict[tuple[int, bool], Simulation] = {}

    def arms(
        self, dof_pos: Array, dof_vel: Array, like: Simulation | None = None
    ) -> list[ArmState]:
        """As the file describes them, or with the masses that a simulation was configured with."""
        scratch, options = self._worlds(dof_pos, dof_vel, like), self.scene.model.options
        # The engine computes inertia and bias only in a step, for the state that it steps from.
        were_off, options.disable_contacts = options.disable_contacts, True
        try:
            scratch.step()
        finally:
            options.disable_contacts = were_off
        return [read_arm(chain, scratch, dof_pos, dof_vel) for chain in self.scene.chains]

    def tool(
        self, chain: Chain, joint_pos: Array, others: Array | None = None
    ) -> tuple[Array, Array]:
        """Pose (batch, 7) and Jacobian (batch, 6, n), with other joints at `others` or home."""
        dof_pos = np.tile(self.scene.home_pos if others is None else others, (len(joint_pos), 1))
        dof_pos[:, chain.pos_index] = joint_pos
        scratch = self._worlds(dof_pos)
        self.scene.model.forward_kinematic(scratch.data)
        return read_tool(chain, scratch)

    def link_poses(self, dof_pos: Array) -> Array:
        return self._worlds(dof_pos).link_poses()

    def _worlds(
        self, dof_pos: Array, dof_vel: Array | None = None, like: Simulation | None = None
    ) -> Simulation:
        if (key := (len(dof_pos), like is None)) not in self._scratch:
            self._scratch[key] = Simulation(self.scene, len(dof_pos))
        scratch = self._scratch[key]
        scratch.set_state(dof_pos, dof_vel)
        if like and (scratch.physics is not like.physics or scratch.payload is not like.payload):
            scratch.configure(like.physics, like.payload)
        return scratch


def read_arm(
    chain: Chain, stepped: Simulation, dof_pos: Array, dof_vel: Array, lag: float = 0.0
) -> ArmState:
    """Read what the last step computed. That was for `lag` seconds before the given joint state."""
    engine, data = chain.engine, stepped.data
    pose, jacobian = read_tool(chain, stepped)
    joint_vel = dof_vel[:, chain.vel_index]
    # The engine's own tool velocity is wrong for a link without a joint, and for an offset.
    twist = matvec(jacobian, np.asfortranarray(joint_vel))
    pos, quat = pose[:, :3], pose[:, 3:]
    if lag:
        pos, quat = pos + lag * twist[:, :3], rotations.integrate(quat, lag * twist[:, 3:])
    joint_pos, bias = dof_pos[:, chain.pos_index], engine.get_bias_force(data)
    if chain.springs:
        stiffness, rest = chain.springs
        bias += stiffness * (joint_pos - rest)
    return ArmState(
        joint_pos=joint_pos,
        joint_vel=joint_vel,
        ee_pos=pos,
        ee_quat_xyzw=quat,
        ee_twist=twist,
        jacobian=jacobian,
        inertia=engine.get_inertia_matrix(data),
        bias=bias,
    )


def read_tool(chain: Chain, sim: Simulation) -> tuple[Array, Array]:
    """Pose and Jacobian, as the engine last computed them."""
    # It puts angular rows first. The copy is laid out as the control laws want it.
    rows = chain.engine.get_end_effector_jac(sim.data).transpose(1, 2, 0)
    jacobian = np.empty(rows.shape, np.float32)
    halves = (2, 3, *rows.shape[1:])
    copy_in_blocks(rows.reshape(halves)[::-1], jacobian.reshape(halves))
    return chain.engine.get_end_effector_pose(sim.data), batch_first(jacobian)
