"""Pose, Jacobian, inertia and bias of the arms, at any joint state."""

from dataclasses import replace

import numpy as np

from motrix_workbench.controllers import ArmState, rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.sim.scene import Chain, Scene
from motrix_workbench.sim.simulation import Simulation
from motrix_workbench.sim.strands import LinkageReader


class Kinematics:
    """Works in scratch worlds, so it disturbs no simulation and is never stale."""

    def __init__(self, scene: Scene):
        self.scene = scene
        self._scratch: dict[tuple[int, bool], Simulation] = {}

    def arms(
        self, dof_pos: Array, dof_vel: Array, like: Simulation | None = None
    ) -> list[ArmState]:
        """As the file describes them, or with the masses that a simulation was configured with."""
        scratch = self._worlds(dof_pos, dof_vel, like)
        scratch.compute_dynamics()
        return [read_arm(chain, scratch, dof_pos, dof_vel) for chain in self.scene.chains]

    def tool(
        self, chain: Chain, joint_pos: Array, others: Array | None = None
    ) -> tuple[Array, Array]:
        """Pose (batch, 7) and Jacobian (batch, 6, n), with other joints at `others` or home."""
        dof_pos = np.tile(self.scene.home_pos if others is None else others, (len(joint_pos), 1))
        scratch = self._worlds(self.placed(chain, dof_pos, joint_pos))
        self.scene.model.forward_kinematic(scratch.data)
        return chain.reader.tool(scratch.data)

    def placed(self, chain: Chain, dof_pos: Array, joint_pos: Array) -> Array:
        """A copy of `dof_pos` with that arm's joints there, and with its loops still closed."""
        if isinstance(chain.reader, LinkageReader):
            return chain.reader.close(self._worlds(dof_pos).data, dof_pos, joint_pos)
        dof_pos = dof_pos.copy()
        dof_pos[:, chain.pos_index] = joint_pos
        return dof_pos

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
    state = chain.reader.state(stepped.data, dof_pos, dof_vel)
    if chain.springs:
        stiffness, rest = chain.springs
        state = replace(state, bias=state.bias + stiffness * (state.joint_pos - rest))
    if lag:
        step = lag * state.ee_twist
        quat = rotations.integrate(state.ee_quat_xyzw, step[:, 3:])
        state = replace(state, ee_pos=state.ee_pos + step[:, :3], ee_quat_xyzw=quat)
    return state
