from typing import ClassVar

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.spaces import POSITION, Term
from motrix_workbench.envs.task import Terms, reward
from motrix_workbench.envs.tasks.common import closeness, length
from motrix_workbench.envs.tasks.tabletop import UP, TabletopTask, around
from motrix_workbench.errors import InputError
from motrix_workbench.robots.robot import Arm

_FIRM = 20  # a squeeze of this many times the cube's weight counts as a full grasp
_DENSITY = 1000


class Lift(TabletopTask):
    """Grasp the cube, bring it within 2 cm of the goal in the air, and keep it there for 0.5 s."""

    episode_seconds = 6.0
    goal_radius = 0.02
    object_name = "cube"
    surface = f'density="{_DENSITY}" priority="1" rgba="0.95 0.75 0.2 1"'
    terms: ClassVar[dict[str, Term]] = TabletopTask.terms | {
        "grasp_miss": POSITION,
        "grasp": Term.of(("between", "held")),
    }

    @classmethod
    def half_size(cls, arm: Arm) -> Array:
        if not arm.gripper:
            raise InputError(
                f"lift needs a gripper, and the arm that ends at {arm.name} has none; try push"
            )
        return np.full(3, arm.gripper.width / 4)

    def reset(self, rng: np.random.Generator, dof_pos: Array) -> Terms:
        """The goal is 10 to 25% of the arm's reach above the floor."""
        count = len(dof_pos)
        self.place(rng, dof_pos, self.centre + self.reach * around(rng, count, 0, 0.12))
        goal = around(rng, count, 0, 0.12) + rng.uniform(0.10, 0.25, (count, 1)) * UP
        return {"goal_pos": self.centre + self.reach * goal}

    def _yaw_origin(self, fingers: Array) -> Array:
        return np.arctan2(fingers[:, 1, 1], fingers[:, 0, 1])

    def observe(self, arms: Terms, dof_pos: Array, dof_vel: Array) -> Terms:
        terms = super().observe(arms, dof_pos, dof_vel)
        half = float(self.half[0])
        # The cube belongs a little above the very tips. Missing it sideways counts double.
        miss = (terms["tips_to_object"] + 0.4 * half * terms["pointing"]) * (2 - UP)
        between = np.clip(2 - length(miss) / (0.8 * half), 0, 1)
        weight = 9.81 * _DENSITY * (2 * half) ** 3
        # Fingers that lean on the cube squeeze it too, by friction, and yet could not lift it.
        leaning = np.maximum(arms["contact_force"][:, 2], 0)
        squeeze = ((arms["grip_force"][:, 0] - leaning) / (_FIRM * weight)).clip(0, 1)
        # Any grasp that holds counts, so that nobody gains by letting go of an untidy one.
        beyond_tips = np.einsum("bi,bi->b", terms["tips_to_object"], terms["pointing"]) / half
        in_hand = (arms["grip"][:, 0] > 0.3) & (length(terms["tips_to_object"]) < 3.5 * half)
        held = squeeze * in_hand * np.clip((0.9 - beyond_tips) / 0.4, 0, 1)
        grasp = np.stack([np.maximum(between, held), held], axis=1)
        return terms | {"grasp_miss": miss, "grasp": grasp}

    @reward(2.0)
    def near_cube(self, truth: Terms) -> Array:
        miss = truth["grasp_miss"]
        return closeness(miss, 2 * self.half[0]) - 2 * length(miss) / self.reach

    @reward(-0.5)
    def askew(self, truth: Terms) -> Array:
        """0 when the fingers face two sides of the cube, and 1 when they face two edges."""
        return np.abs(np.arctan2(*truth["object_yaw"].T)) / np.pi

    @reward(1.0)
    def fingers(self, truth: Terms) -> Array:
        """Open on the way, and closed once the cube is between them."""
        between, closed = truth["grasp"][:, 0], np.minimum(2 * (1 - truth["grip"][:, 0]), 1)
        return closed * (1.5 * between - 0.5)

    @reward(1.0)
    def grasped(self, truth: Terms) -> Array:
        return truth["grasp"][:, 1]

    @reward(3.0)
    def near_goal(self, truth: Terms) -> Array:
        offset = truth["object_to_goal"]
        progress = np.maximum(1 - length(offset) / (0.5 * self.reach), 0)
        return truth["grasp"][:, 1] * (closeness(offset, 0.03) + progress)
