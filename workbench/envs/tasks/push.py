import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.task import Terms, reward
from motrix_workbench.envs.tasks.common import closeness, length
from motrix_workbench.envs.tasks.tabletop import TabletopTask, around
from motrix_workbench.robots.robot import Arm


class Push(TabletopTask):
    """Push the block to within 2 cm of the goal, and leave it there for 0.5 s."""

    episode_seconds = 8.0
    goal_radius = 0.02
    object_name = "block"
    # Its own friction also holds against the fingers, whose grippy pads would tip it over.
    surface = 'density="600" friction="0.5" priority="2" rgba="0.25 0.6 0.95 1"'

    @classmethod
    def half_size(cls, arm: Arm) -> Array:
        """Too wide to grasp, and too flat to topple."""
        width = arm.gripper.width if arm.gripper else 0.08 * arm.reach
        return width * np.array([0.53, 0.53, 0.25])

    def reset(self, rng: np.random.Generator, dof_pos: Array) -> Terms:
        """The goal is 10 to 18% of the arm's reach from the block, in any direction."""
        middle = self.centre + self.reach * around(rng, len(dof_pos), 0, 0.05)
        way = self.reach * around(rng, len(dof_pos), 0.10, 0.18)
        self.place(rng, dof_pos, middle - way / 2)
        return {"goal_pos": middle + way / 2}

    @reward(4.0)
    def near_goal(self, truth: Terms) -> Array:
        offset = truth["object_to_goal"]
        return closeness(offset, 0.03) / 2 + 1 - length(offset) / (0.2 * self.reach)

    @reward(-6.0)
    def detour(self, truth: Terms) -> Array:
        """How far the tips are from pushing: behind the block, by a way that leads over it."""
        side, height = self.half[0], self.half[2]
        way, tips = truth["object_to_goal"][:, :2], -truth["tips_to_object"]
        left = length(way)
        forward = way / (left[:, None] + 1e-6)
        along = np.einsum("bi,bi->b", tips[:, :2], forward)
        across = length(tips[:, :2] - along[:, None] * forward)
        # On their way down, the tips must clear a corner of the block.
        behind = side * (1.45 + 0.65 * np.clip(tips[:, 2] / height, 0, 1))
        astray = np.hypot(np.maximum(np.abs(along + behind) - 0.25 * side, 0), across)
        raised = 2.5 * height * np.clip(2 * astray / side - 1, 0, 1)
        climb = np.abs(tips[:, 2] + 0.2 * height - raised)
        # At the goal no side is behind the block, and it is enough to stay near.
        needed = np.clip(2 * left / self.goal_radius - 0.7, 0, 1)
        away = np.maximum(length(tips) - 2.2 * side, 0)
        return needed * (astray + 0.6 * climb) + (1 - needed) * away

    @reward(-2.0)
    def open_hand(self, truth: Terms) -> Array:
        return truth["grip"][:, 0]
