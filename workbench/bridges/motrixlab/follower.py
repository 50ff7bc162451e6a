"""Keeps one of our simulations in the state of a MotrixLab env's physics."""

import numpy as np

from motrix_workbench.bridges.motrixlab.internals import Physics
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.sim.simulation import Simulation, engine_array


class Follower:
    """`sim` is of the env's own world, as `adopt_world` describes it."""

    def __init__(self, physics: Physics, sim: Simulation):
        self._physics, self._sim = physics, sim
        sim.configure(off=frozenset())
        self._mocaps = [body.mocap for body in sim.scene.model.bodies if body.mocap]

    def update(self) -> None:
        physics, sim = self._physics, self._sim
        dof_pos, dof_vel = _over(sim.dof_pos, physics.dof_pos), _over(sim.dof_vel, physics.dof_vel)
        sim.ctrl[:] = _over(np.zeros_like(sim.ctrl), physics.ctrl)
        self.place_mocaps()
        sim.follow(dof_pos, dof_vel)

    def place_mocaps(self) -> None:
        for mocap, pose in zip(self._mocaps, self._physics.mocap_poses(), strict=True):
            mocap.set_pose(self._sim.data, engine_array(pose))


def _over(ours: Array, theirs: Array) -> Array:
    """Ours may have more columns, after theirs."""
    ours[:, : theirs.shape[1]] = theirs
    return ours
