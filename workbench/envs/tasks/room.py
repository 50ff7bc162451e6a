"""How far the tool can go from home in a straight line. Many arms start nearly stretched."""

import numpy as np

from motrix_workbench.controllers import Solver, SolverSettings, rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.problem import default_weights
from motrix_workbench.envs.rig import Rig

_DIRECTIONS, _STEPS, _DT = 96, 16, 0.05


class Room:
    """Measured once, by running the solver outward in many directions, up to `distance`."""

    def __init__(self, env: Rig, distance: float):
        arm, rays = env.arms[0], np.random.default_rng(0).normal(size=(_DIRECTIONS, 3))
        self._rays, home = rays / rotations.norm(rays), arm.home
        weights = default_weights(home.jacobian[0])  # so that no setting moves a goal
        solver = Solver(arm.limits, _DT, SolverSettings(weights=weights))
        joint_pos = np.repeat(home.joint_pos, _DIRECTIONS, axis=0)
        for share in np.linspace(0, 1.3, _STEPS).clip(max=1):
            pose, jacobian = env.kinematics.tool(arm.chain, joint_pos)
            goal = home.ee_pos + share * distance * self._rays
            error = rotations.pose_error(goal, home.ee_quat_xyzw, pose[:, :3], pose[:, 3:])
            joint_pos = (
                joint_pos + _DT * solver.solve(joint_pos, jacobian, error / _DT, joint_pos)[0]
            )
        self._lengths = np.vecdot(pose[:, :3] - home.ee_pos, self._rays)

    def along(self, directions: Array) -> Array:
        """The least of the nearest measured directions."""
        return self._lengths[np.argsort(-directions @ self._rays.T)[:, :4]].min(axis=1)
