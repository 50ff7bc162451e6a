"""motrix-workbench --env examples/task.py:Chase --decider mpc"""

import numpy as np

from motrix_workbench.envs import Task, reward


class Chase(Task):
    """Stay within 2 cm of a goal that goes round in a circle."""

    episode_seconds = 6.0
    goal_radius = 0.02
    policy_terms = ("goal_pos",)

    def reset(self, rng, dof_pos):
        return {"phase": rng.uniform(0, 2 * np.pi, len(dof_pos))}

    def observe(self, arms, dof_pos, dof_vel):
        memory = self.env.memory
        angle = memory["phase"] + 0.6 * memory["steps"] * self.env.ctrl_dt
        circle = np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=1)
        return {"goal_pos": self.arm.home.ee_pos + 0.1 * circle}

    def achieved(self, truth):
        return distance(truth) < self.goal_radius

    @reward(-10.0)
    def far_from_goal(self, truth):
        return distance(truth)


def distance(truth):
    return np.linalg.norm(truth["goal_pos"] - truth["ee_pos"], axis=1)
