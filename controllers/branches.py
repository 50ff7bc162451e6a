"""Serial chains that share their first joints, such as two arms on a torso, taken as one."""

from collections.abc import Sequence

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.state import ArmState


class Branches:
    """Puts the chains' arrays together. Where they share a joint, the first chain's value counts.

    Args:
        chains: The names of each chain's joints, from root to tip.

    Attributes:
        joints: All of them, each once: the first chain's, then what the second adds, and so on.
        columns: For each chain, where its joints are among those.
    """

    def __init__(self, chains: Sequence[Sequence[str]]):
        self.joints = tuple(dict.fromkeys(joint for chain in chains for joint in chain))
        self.columns = [np.array([self.joints.index(j) for j in chain]) for chain in chains]
        self._firsts = np.unique(np.concatenate(self.columns), return_index=True)[1]

    def by_joint(self, arrays: Sequence[Array]) -> Array:
        """From (..., a chain's joints) for each chain to (..., all joints)."""
        return np.concatenate(arrays, axis=-1).take(self._firsts, axis=-1)

    def widened(self, chain: int, matrix: Array) -> Array:
        """From (..., that chain's joints) to (..., all joints), with zeros for the others."""
        result = np.zeros((*matrix.shape[:-1], len(self.joints)), matrix.dtype)
        result[..., self.columns[chain]] = matrix
        return result

    def state(self, states: Sequence[ArmState]) -> ArmState:
        """The state of all joints, with the chains' tools side by side.

        Each chain's inertia must be its rows and columns of the whole robot's. That leaves out only
        pairs of joints on different branches, and those have no inertia in common.
        """
        inertia = np.zeros((len(states[0].bias), len(self.joints), len(self.joints)), np.float32)
        for columns, state in zip(self.columns, states, strict=True):
            inertia[:, columns[:, None], columns] = state.inertia
        return ArmState(
            joint_pos=self.by_joint([state.joint_pos for state in states]),
            joint_vel=self.by_joint([state.joint_vel for state in states]),
            ee_pos=np.hstack([state.ee_pos for state in states]),
            ee_quat_xyzw=np.hstack([state.ee_quat_xyzw for state in states]),
            ee_twist=np.hstack([state.ee_twist for state in states]),
            jacobian=np.hstack([self.widened(i, s.jacobian) for i, s in enumerate(states)]),
            inertia=inertia,
            bias=self.by_joint([state.bias for state in states]),
        )
