"""The tasks with more varied start states, for training. Rewards and success rules are unchanged.

A policy must take over wherever a person or a planner has left the arm, and it learns a grasp far
sooner if some episodes begin with one.
"""

from functools import cached_property

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.task import Task, Terms
from motrix_workbench.envs.tasks.lift import Lift
from motrix_workbench.envs.tasks.push import Push
from motrix_workbench.envs.tasks.reach import Reach

POOL = 4096  # tool poses to draw from


class Scattered(Task):
    """Most episodes start with the tool at some other pose, and the gripper at any opening."""

    @cached_property
    def poses(self) -> tuple[Array, Array]:
        """Joint positions, and the tool poses that they give: more of them low than high."""
        rng, home = np.random.default_rng(0), self.arm.home
        pos = home.ee_pos + rng.uniform(-1, 1, (POOL, 3)) * [0.17, 0.22, 0]
        pos[:, 2] = 0.025 + 0.6 * rng.random(POOL) ** 2.5
        turn = rng.normal(size=(POOL, 3)) * [0.15, 0.15, 0.7] * rng.random((POOL, 1))
        quat = rotations.integrate(home.ee_quat_xyzw, turn)
        joint_pos = np.repeat(home.joint_pos, POOL, axis=0)
        for _ in range(60):
            pose, jacobian = self.env.kinematics.tool(self.arm.chain, joint_pos)
            error = rotations.pose_error(pos, quat, pose[:, :3], pose[:, 3:])
            velocity, _ = self.arm.solver.solve(joint_pos, jacobian, 10 * error, joint_pos)
            joint_pos = joint_pos + 0.04 * velocity
        return joint_pos, self.env.kinematics.tool(self.arm.chain, joint_pos)[0]

    def scatter(self, rng: np.random.Generator, dof_pos: Array) -> tuple[Array, Array]:
        """Move the arm. Returns the tool's poses, and the gripper's openings."""
        drawn, moved = rng.integers(POOL, size=len(dof_pos)), rng.random((len(dof_pos), 1)) < 0.8
        home = self.arm.home
        joint_pos, pose = (rows[drawn] for rows in self.poses)
        dof_pos[:, self.arm.chain.pos_index] = np.where(moved, joint_pos, home.joint_pos)
        opening = np.where(moved, rng.uniform(-0.3, 2, moved.shape).clip(0, 1), 1)
        self.set_fingers(dof_pos, opening)
        return np.where(moved, pose, np.hstack([home.ee_pos, home.ee_quat_xyzw])), opening

    def set_fingers(self, dof_pos: Array, opening: Array) -> None:
        """On our own arm, the two fingers follow the last joint."""
        first = len(self.arm.spec.joints)
        dof_pos[:, first : first + 2] = opening * self.arm.gripper.open_pos

    def step_aside(self, dof_pos: Array, tool_pos: Array, among: Array | bool = True) -> None:
        """Send the arm home where the hand would start inside the object."""
        offset = np.abs(dof_pos[:, self.body.pos_index][:, :3] - tool_pos)
        inside = (offset < self.half * [1.4, 1.4, 1] + [0.05, 0.05, 0.025]).all(axis=1)
        dof_pos[inside & among, self.arm.chain.pos_index] = self.arm.home.joint_pos


class ScatteredReach(Scattered, Reach):
    def reset(self, rng: np.random.Generator, dof_pos: Array) -> Terms:
        return super().reset(rng, dof_pos) | {"grip_target": self.scatter(rng, dof_pos)[1]}


class ScatteredPush(Scattered, Push):
    episode_seconds = 5.0

    def reset(self, rng: np.random.Generator, dof_pos: Array) -> Terms:
        """Some goals are nearer than the task's, as they are after a push that went astray."""
        goal = super().reset(rng, dof_pos)["goal_pos"]
        block = dof_pos[:, self.body.pos_index][:, :3]
        goal = block + (goal - block) * rng.uniform(0, 2, (len(goal), 1)).clip(max=1.2)
        tool, opening = self.scatter(rng, dof_pos)
        self.step_aside(dof_pos, tool[:, :3])
        overhang = rng.uniform(0, 0.012, (len(goal), 1))
        return {"goal_pos": goal, "grip_target": opening, "overhang": overhang}

    def observe(self, arms: Terms, dof_pos: Array, dof_vel: Array) -> Terms:
        """Other hands' fingers end a little beyond their grasp point, and must clear the floor."""
        terms = super().observe(arms, dof_pos, dof_vel)
        terms["tips_to_object"] += self.env.memory["overhang"] * terms["pointing"]
        return terms


class ScatteredLift(Scattered, Lift):
    episode_seconds = 3.0

    def reset(self, rng: np.random.Generator, dof_pos: Array) -> Terms:
        """A quarter of the episodes start with the cube held, and some with it in the open hand."""
        goal = super().reset(rng, dof_pos)["goal_pos"]
        goal += rng.normal(0, 0.04, goal.shape) * [1.5, 2, 1]
        goal[:, 2] = np.maximum(goal[:, 2], 0.04)
        tool, opening = self.scatter(rng, dof_pos)
        low, cube = tool[:, 2] < 0.06, dof_pos[:, self.body.pos_index]
        held = ~low & (rng.random(len(low)) < 0.37)
        ready = low & (rng.random(len(low)) < 0.5)
        self.step_aside(dof_pos, tool[:, :3], ~(held | ready))
        cube[ready, :2] = tool[ready, :2] + rng.normal(0, 0.004, (ready.sum(), 2))
        opening[ready] = 1
        cube[held], opening[held] = self.untidy_grasps(rng, tool[held])
        self.set_fingers(dof_pos, opening)
        opening[held] = rng.uniform(-0.3, 0.35, (held.sum(), 1)).clip(min=0)
        return {"goal_pos": goal, "grip_target": opening}

    def untidy_grasps(self, rng: np.random.Generator, tool: Array) -> tuple[Array, Array]:
        """The cube's poses and the gripper's openings: off centre, tipped, or by two edges."""
        count, pos, quat = len(tool), tool[:, :3], tool[:, 3:]
        slip = rng.uniform([-0.02, 0, -0.025], [0.02, 0, 0.022], (count, 3))
        by_edges = rng.random((count, 1)) < 0.15
        turn = np.where(by_edges, [0, 0, np.pi / 4], rng.normal(0, 0.2, (count, 1)) * [0, 1, 0])
        turned = rotations.multiply(quat, rotations.from_rotvec(turn))
        opening = np.where(by_edges, 0.5**0.5, 0.5)
        return np.hstack([pos + rotations.rotate(quat, slip), turned]), opening
