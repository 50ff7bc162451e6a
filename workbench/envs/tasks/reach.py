from functools import cached_property
from typing import ClassVar

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.spaces import POSITION, Term
from motrix_workbench.envs.task import Terms, reward
from motrix_workbench.envs.tasks.common import GoalTask, closeness, length
from motrix_workbench.envs.tasks.room import Room


class Reach(GoalTask):
    """Bring the tool within 1 cm of the goal, and keep it there for 0.5 s."""

    episode_seconds = 3.0
    goal_radius = 0.01
    terms: ClassVar[dict[str, Term]] = {"goal_pos": POSITION, "tool_to_goal": POSITION}
    policy_terms = ("tool_to_goal",)

    def reset(self, rng: np.random.Generator, dof_pos: Array) -> Terms:
        """The goal is 17 to 24% of the arm's reach from the tool; less where the arm could not go
        that far. It is to one side, since the hand is above the tool and the table below."""
        around, rise = rng.uniform((-np.pi, -0.6), (np.pi, 0.6), (len(dof_pos), 2)).T
        direction = np.stack([np.cos(around), np.sin(around), rise], axis=1)
        distance = self.arm.spec.reach * rng.uniform(0.17, 0.24, len(dof_pos))
        distance = np.minimum(distance, 0.9 * self._room.along(direction))
        offset = direction * (distance / length(direction))[:, None]
        return {"goal_pos": self.arm.home.ee_pos + offset}

    @cached_property
    def _room(self) -> Room:
        return Room(self.env, 0.28 * self.arm.spec.reach)

    def observe(self, arms: Terms, dof_pos: Array, dof_vel: Array) -> Terms:
        goal = self.env.memory["goal_pos"]
        return {"goal_pos": goal, "tool_to_goal": goal - arms["ee_pos"]}

    def achieved(self, truth: Terms) -> Array:
        return length(truth["tool_to_goal"]) < self.goal_radius

    @reward(1.0)
    def near_goal(self, truth: Terms) -> Array:
        offset = truth["tool_to_goal"]
        return closeness(offset, 0.05) - 2 * length(offset) / self.arm.spec.reach
