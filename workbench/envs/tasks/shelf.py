from typing import ClassVar

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.rig import Rig
from motrix_workbench.envs.spaces import POSITION, ROTATION, Term
from motrix_workbench.envs.task import Terms, reward
from motrix_workbench.envs.tasks.common import GoalTask, closeness, length
from motrix_workbench.errors import InputError
from motrix_workbench.robots import frames
from motrix_workbench.robots.robot import Robot
from motrix_workbench.sim.kinematics import Kinematics
from motrix_workbench.sim.scene import Scene

# In units of the arm's reach. The shelf's x points into it, from the middle of its lowest edge.
_STAND_OFF = 0.11  # from the tool at home
_DEPTH, _HALF_WIDTH, _HALF_BOARD = 0.22, 0.22, 0.008
_BOARDS = (0.04, 0.34, 0.68)  # their heights
_GOALS = (0.07, -0.1, 0.40), (0.12, 0.1, 0.43)  # the corners of where goals lie

_DIP = 0.85  # rad by which the fingers point down: level, most wrists would pass a singularity
_TURNS = np.array([0.25, 0.1, 0.25])  # rad about each axis, by which a goal's rotation varies
_ANGLE = 0.1  # rad within which the goal's rotation is met
_AHEAD = np.array([1.0, 0, 0])


class Shelf(GoalTask):
    """Bring the tool within 1 cm and 0.1 rad of a pose inside the shelf, and keep it there for
    0.5 s. Touching anything ends the episode."""

    episode_seconds = 6.0
    goal_radius = 0.01
    terms: ClassVar[dict[str, Term]] = {
        "goal_pos": POSITION,
        "goal_quat_xyzw": ROTATION,
        "tool_to_goal": POSITION,
        "turn_to_goal": Term.of(("rx", "ry", "rz"), "rad"),
    }
    policy_terms = ("tool_to_goal", "turn_to_goal")

    @classmethod
    def props(cls, robot: Robot) -> str:
        arm, scene = robot.arms[0], Scene(robot)
        if len(arm.joints) < 6:
            raise InputError(f"shelf needs 6 joints for a full pose, and {arm.name} has fewer")
        tool = Kinematics(scene).tool(
            scene.chains[0], scene.home_pos[None, scene.chains[0].pos_index]
        )[0]
        place = _place(robot, tool[0, :3])
        half, top = (_DEPTH / 2, _HALF_WIDTH, _HALF_BOARD), _BOARDS[-1] / 2
        boxes = [((_DEPTH / 2, 0.0, height), half) for height in _BOARDS]
        boxes += [
            ((_DEPTH / 2, y, top), (_DEPTH / 2, _HALF_BOARD, top))
            for y in (-_HALF_WIDTH, _HALF_WIDTH)
        ]
        boxes += [((_DEPTH, 0, top), (_HALF_BOARD, _HALF_WIDTH, top))]
        geoms = "".join(
            f'<geom type="box" pos="{_text(arm.reach * np.array(pos))}"'
            f' size="{_text(arm.reach * np.array(size))}" rgba="0.76 0.6 0.42 1"/>'
            for pos, size in boxes
        )
        where = f'pos="{_text(place[:3])}" quat="{_text(place[[6, 3, 4, 5]])}"'
        return f'<mujoco><worldbody><body name="shelf" {where}>{geoms}</body></worldbody></mujoco>'

    def __init__(self, env: Rig):
        super().__init__(env)
        scene, spec, home = env.scene, self.arm.spec, self.arm.home
        for gap in scene.distances.gaps(scene.home_pos, within=0.0):
            if gap.second == "shelf":
                raise InputError(f"there is no room for the shelf: {gap.first} starts inside it")
        self._place = _place(scene.robot, home.ee_pos[0])
        self._inwards = rotations.rotate(self._place[3:], _AHEAD).astype(np.float32)
        # The least turn from home that points the fingers into the shelf.
        grasp = spec.gripper.grasp[3:] if spec.gripper else rotations.IDENTITY_XYZW
        pointing = rotations.to_matrix(rotations.multiply(home.ee_quat_xyzw[0], grasp))[:, 2]
        wanted = np.cos(_DIP) * self._inwards - [0, 0, np.sin(_DIP)]
        turn = np.append(np.cross(pointing, wanted), 1 + pointing @ wanted)
        self._facing = rotations.multiply(frames.unit(turn), home.ee_quat_xyzw[0])

    def reset(self, rng: np.random.Generator, dof_pos: Array) -> Terms:
        """The goal is above the middle board, whose edge is in the straight way to it."""
        count = len(dof_pos)
        inside = rng.uniform(*_GOALS, (count, 3))
        turn = rotations.rotate(self._place[3:], rng.uniform(-_TURNS, _TURNS, (count, 3)))
        return {
            "goal_pos": frames.to_parent(self._place, self.arm.spec.reach * inside),
            "goal_quat_xyzw": rotations.integrate(self._facing, turn),
        }

    def observe(self, arms: Terms, dof_pos: Array, dof_vel: Array) -> Terms:
        pos, quat = self.env.memory["goal_pos"], self.env.memory["goal_quat_xyzw"]
        error = rotations.pose_error(pos, quat, arms["ee_pos"], arms["ee_quat_xyzw"])
        goal = {"goal_pos": pos, "goal_quat_xyzw": quat}
        return goal | {"tool_to_goal": error[:, :3], "turn_to_goal": error[:, 3:]}

    def achieved(self, truth: Terms) -> Array:
        there = length(truth["tool_to_goal"]) < self.goal_radius
        return there & (length(truth["turn_to_goal"]) < _ANGLE)

    def failed(self, truth: Terms) -> Array:
        return length(truth["contact_force"]) + length(truth["arm_contact_force"]) > 0

    @reward(1.0)
    def near_goal(self, truth: Terms) -> Array:
        offset = truth["tool_to_goal"]
        return closeness(offset, 0.05) - 4 * length(offset) / self.arm.spec.reach

    @reward(1.0)
    def turned(self, truth: Terms) -> Array:
        turn = truth["turn_to_goal"]
        return closeness(turn, 0.3) - length(turn)

    @reward(-12.0)
    def entering_askew(self, truth: Terms) -> Array:
        """How far the tool is in, beyond what its aim earns: it should line up outside."""
        offset = truth["tool_to_goal"] / self.arm.spec.reach
        to_go = offset @ self._inwards
        aside = length(offset - to_go[:, None] * self._inwards)
        askew = aside + 0.1 * length(truth["turn_to_goal"])
        return np.maximum(np.clip(3 * (askew - 0.06), 0, 0.2) - np.maximum(to_go, 0), 0)


def _place(robot: Robot, tool: Array) -> Array:
    """The shelf's pose: beyond the tool at home, facing the arm, at the height of its base."""
    arm = robot.arms[0]
    x, y, _ = tool - arm.base_pose[:3]
    heading = np.arctan2(y, x) if np.hypot(x, y) > 0.05 * arm.reach else 0.0
    turn = rotations.from_rotvec(np.array([0, 0, heading]))
    distance = max(np.hypot(x, y), 0.35 * arm.reach) + _STAND_OFF * arm.reach
    return frames.pose(arm.base_pose[:3] + distance * rotations.rotate(turn, _AHEAD), turn)


def _text(numbers: Array) -> str:
    return " ".join(f"{number:.4f}" for number in numbers)
