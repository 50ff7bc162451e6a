"""What our tasks share: measures of distance, and the price of effort and motion."""

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.task import Task, Terms, reward


def closeness(offset: Array, scale: float) -> Array:
    """1 at no distance, and a half at `scale`. It has a slope everywhere."""
    return scale / (scale + length(offset))


def length(vector: Array) -> Array:
    return np.sqrt(np.einsum("bi,bi->b", vector, vector))


class GoalTask(Task):
    @reward(-0.1)
    def effort(self, truth: Terms) -> Array:
        """Torque beyond gravity's, as a share of each joint's limit."""
        return np.square((truth["joint_torque"] - truth["bias"]) / self.arm.limits.torque).mean(1)

    @reward(-0.3)
    def motion(self, truth: Terms) -> Array:
        """The tool's speed, with a radian counted as 10 cm."""
        return length(truth["ee_twist"][:, :3]) + 0.1 * length(truth["ee_twist"][:, 3:])

    @reward(-0.2, rl_only=True)
    def action_rate(self, truth: Terms) -> Array:
        memory, space = self.env.memory, self.env.action_space
        change = 2 * (memory["action"] - memory["previous_action"]) / (space.high - space.low)
        return np.square(change).sum(axis=1)
