"""What push and lift share: a box on the floor in front of the arm, and a goal for it."""

from typing import ClassVar

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.rig import Rig
from motrix_workbench.envs.spaces import POSITION, ROTATION, Term
from motrix_workbench.envs.task import Terms, reward
from motrix_workbench.envs.tasks.common import GoalTask, closeness, length
from motrix_workbench.errors import InputError
from motrix_workbench.robots.robot import Arm, Robot
from motrix_workbench.settings import as_columns

UP = np.array([0, 0, 1], np.float32)
_NO_FINGERS = np.array([0, 0, 0, 0, 0, 0, 1], np.float32)  # the tool itself stands for the tips


def around(rng: np.random.Generator, count: int, near: float, far: float) -> Array:
    """Horizontal offsets, (count, 3), in any direction."""
    angle = rng.uniform(-np.pi, np.pi, count)
    directions = np.stack([np.cos(angle), np.sin(angle), np.zeros(count)], axis=1)
    return directions * rng.uniform(near, far, (count, 1))


class TabletopTask(GoalTask):
    """Distances are in the arm's reach and sizes in its gripper's width, so any arm fits."""

    object_name: ClassVar[str]
    surface: ClassVar[str]  # further MJCF attributes of the box
    terms: ClassVar[dict[str, Term]] = {
        "object_pos": POSITION,
        "object_quat_xyzw": ROTATION,
        "object_vel": Term.of(("vx", "vy", "vz"), "m/s"),
        "goal_pos": POSITION,
        "tips_to_object": POSITION,
        "object_to_goal": POSITION,
        "pointing": Term.of(("x", "y", "z")),
        "object_yaw": Term.of(("sin 4θ", "cos 4θ")),
    }
    policy_terms = ("tips_to_object", "object_to_goal", "object_vel", "object_yaw", "pointing")

    @classmethod
    def half_size(cls, arm: Arm) -> Array:
        raise NotImplementedError

    @classmethod
    def props(cls, robot: Robot) -> str:
        arm = robot.arms[0]
        half, (x, y, z) = cls.half_size(arm), arm.base_pose[:3]
        if abs(z - robot.floor_height) > 0.6 * arm.reach:
            raise InputError(
                f"the {cls.object_name} lies on the floor, which is out of reach:"
                f" {z - robot.floor_height:.2f} m below the base of {robot.path.name}"
            )
        pos = f"{x + arm.reach / 2:.4f} {y:.4f} {robot.floor_height + half[2]:.4f}"
        size = " ".join(f"{side:.4f}" for side in half)
        # With the default soft contact, an arm presses a box into the floor and shoots it out.
        return f"""<mujoco><worldbody><body name="{cls.object_name}" pos="{pos}"><freejoint/>
            <geom name="{cls.object_name}" type="box" size="{size}" {cls.surface}
                solimp="0.99 0.995 0.001" solref="0.015 1"/>
            </body></worldbody></mujoco>"""

    def __init__(self, env: Rig):
        super().__init__(env)
        spec = self.arm.spec
        self.body, self.half = env.objects[self.object_name], self.half_size(spec)
        self.reach = float(spec.reach)
        self._tips = (spec.gripper.grasp if spec.gripper else _NO_FINGERS).astype(np.float32)
        self._finger_axes = rotations.to_matrix(self._tips[3:])
        # The work area lies towards the home pose, at a distance that suits a hand pointing down.
        x, y, _ = self.arm.home.ee_pos[0] - spec.base_pose[:3]
        heading = np.arctan2(y, x) if np.hypot(x, y) > 0.05 * self.reach else 0.0
        ahead = 0.48 * self.reach * np.array([np.cos(heading), np.sin(heading)])
        self.centre = np.append(
            spec.base_pose[:2] + ahead, env.scene.robot.floor_height + self.half[2]
        )

    def place(self, rng: np.random.Generator, dof_pos: Array, pos: Array) -> None:
        """Put the object there, with any yaw."""
        yaw = rng.uniform(-np.pi, np.pi, (len(pos), 1)) * UP
        self.body.place(dof_pos, pos, rotations.from_rotvec(yaw))

    def observe(self, arms: Terms, dof_pos: Array, dof_vel: Array) -> Terms:
        pose, goal = self.body.pose(dof_pos), self.env.memory["goal_pos"]
        tool = rotations.to_matrix(arms["ee_quat_xyzw"])
        tips = arms["ee_pos"] + np.matvec(tool, self._tips[:3] - as_columns(self.env.tool.offset))
        fingers = tool @ self._finger_axes
        yaw = 4 * (_heading(pose[:, 3:]) - self._yaw_origin(fingers))
        return {
            "object_pos": pose[:, :3],
            "object_quat_xyzw": pose[:, 3:],
            "object_vel": self.body.velocity(dof_vel)[:, :3],
            "goal_pos": goal,
            "tips_to_object": pose[:, :3] - tips,
            "object_to_goal": goal - pose[:, :3],
            "pointing": fingers[..., 2],
            "object_yaw": np.stack([np.sin(yaw), np.cos(yaw)], axis=1),
        }

    def _yaw_origin(self, fingers: Array) -> Array | float:
        """What `object_yaw` is counted from, given the fingers' axes."""
        return 0.0

    def achieved(self, truth: Terms) -> Array:
        return length(truth["object_to_goal"]) < self.goal_radius

    def failed(self, truth: Terms) -> Array:
        """The object is out of reach."""
        return length(truth["object_pos"] - self.arm.spec.base_pose[:3]) > 1.3 * self.reach

    @reward(-1.5)
    def tilt(self, truth: Terms) -> Array:
        """About the angle by which the fingers miss pointing down."""
        return length(truth["pointing"] + UP)

    @reward(-1.0)
    def pressing(self, truth: Terms) -> Array:
        """The net force on the hand, from 0 to 1; 50 N count a half."""
        return 1 - closeness(truth["contact_force"], 50.0)


def _heading(quat: Array) -> Array:
    """Of a side face of a box, whichever face it lies on."""
    axes = rotations.to_matrix(quat)
    side = np.where(np.abs(axes[:, 2, :1]) < 0.7, axes[..., 0], axes[..., 1])
    return np.arctan2(side[:, 1], side[:, 0])
