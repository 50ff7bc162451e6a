"""Joint motion that leaves the tool where it is."""

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import Env

_GHOST_DISTANCE, _GHOST_STEPS = 0.8, 4  # rad


class NullSpace:
    """Follows one direction of an arm's null space, with a sign that does not flip."""

    def __init__(self, env: Env, arm: int):
        self._env, self._arm = env, env.arms[arm]
        self._direction = np.sin(1.0 + np.arange(len(self._arm.spec.joints)))  # any will do
        self.amount = 0.0

    def direction(self) -> Array | None:
        """A unit vector of joint motion, or None if no joint is spare."""
        found = self._project(self._arm.state.jacobian[0], self._direction)
        self._direction = self._direction if found is None else found
        return found

    def swivel(self, amount: float) -> bool:
        """Move the posture goal so that the arm follows the slider."""
        if (direction := self.direction()) is not None:
            step = (amount - self.amount) * direction
            self._arm["posture"] = (self._arm["posture"] + step).astype(np.float32)
            self.amount = amount
        return direction is not None

    def ghost(self, dof_pos: Array) -> None:
        """Move this arm in `dof_pos`, (positions,), some way along the null space."""
        if (direction := self.direction()) is None:
            return
        chain, joint_pos = self._arm.chain, dof_pos[self._arm.chain.pos_index].copy()
        start, _ = self._env.kinematics.tool(chain, joint_pos[None], dof_pos)
        for _ in range(_GHOST_STEPS):
            joint_pos += _GHOST_DISTANCE / _GHOST_STEPS * direction
            (pose,), (jacobian,) = self._env.kinematics.tool(chain, joint_pos[None], dof_pos)
            error = rotations.pose_error(start[0, :3], start[0, 3:], pose[:3], pose[3:])
            rows = self._arm.firm_rows
            joint_pos += np.linalg.lstsq(jacobian[rows], error[rows], 1e-2)[0]
            if (direction := self._project(jacobian, direction)) is None:
                break
        dof_pos[chain.pos_index] = joint_pos

    def _project(self, jacobian: Array, direction: Array) -> Array | None:
        rows = jacobian[self._arm.firm_rows].astype(float)
        if rows.shape[1] <= len(rows):
            return None
        spare = direction - np.linalg.lstsq(rows, rows @ direction)[0]
        return spare / (np.linalg.norm(spare) + 1e-12)
