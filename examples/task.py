"""Two tasks, the second with an object.

motrix-workbench --env examples/task.py:Chase --decider mpc
motrix-workbench --env examples/task.py:Topple
"""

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


class Topple(Task):
    """Knock over a post that stands near the tool."""

    episode_seconds = 10.0
    policy_terms = ("post_pos",)

    @classmethod
    def props(cls, robot):
        return """<mujoco><worldbody><body name="post"><freejoint/>
            <geom type="box" size="0.015 0.015 0.06" mass="0.05" rgba="0.2 0.6 1 1"/>
        </body></worldbody></mujoco>"""

    def reset(self, rng, dof_pos):
        pos = self.arm.home.ee_pos + rng.uniform(
            [-0.05, 0.1, 0], [0.05, 0.15, 0], (len(dof_pos), 3)
        )
        pos[:, 2] = self.env.scene.robot.floor_height + 0.06
        self.env.objects["post"].place(dof_pos, pos, quat_xyzw=np.array([0, 0, 0, 1]))
        return {}

    def observe(self, arms, dof_pos, dof_vel):
        post = self.env.objects["post"]
        return {"post_pos": post.pose(dof_pos)[:, :3], "post_vel": post.velocity(dof_vel)[:, :3]}

    def achieved(self, truth):
        return truth["post_pos"][:, 2] < self.env.scene.robot.floor_height + 0.03

    @reward(-10.0)
    def standing(self, truth):
        return truth["post_pos"][:, 2] - self.env.scene.robot.floor_height


def distance(truth):
    return np.linalg.norm(truth["goal_pos"] - truth["ee_pos"], axis=1)
