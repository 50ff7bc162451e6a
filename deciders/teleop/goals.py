"""Places that a person has sent an arm to, and the motion that gets it there."""

from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers import Limit, rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import Observation
from motrix_workbench.envs.actions import GRIP_RATE
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.errors import InputError
from motrix_workbench.loop import commands as c

_FASTEST = np.array([[0.6], [2.0]])  # m/s and rad/s, towards a gizmo
_PARTS = np.array([[1, 1], [1, 0], [0, 1]])[..., None]  # both, the shift alone, the turn alone
_ARRIVED = 2e-5  # m or rad
_OBSTACLES = (Limit.CLEARANCE, Limit.CONTACT_FORCE)
_LONGEST_PRESS = 1.0  # s, for a pose that lies inside something and that nobody holds


@dataclass
class Goals:
    """Of one arm. Each is dropped once it is reached."""

    arm: ArmHandle
    pose: Array | None = None
    held: bool = False  # the gizmo, by the mouse
    opening: float | None = None
    joint_pos: Array | None = None  # kept, since joint positions hold best as they are
    joint_rate: float = 8.0  # 1/s; gentle, since a slider jumps
    joint_share: float = 0.5  # of the joints' speed limits
    source: str = ""
    part: int = 0  # of `_PARTS`
    pressed_for: float = 0.0

    def clear(self) -> None:
        self.pose = self.opening = self.joint_pos = None
        self.held = False

    def take(self, command: c.Drag | c.Grip | c.MoveJoint) -> None:
        arm, self.source = self.arm, command.source
        if isinstance(command, c.Drag):
            quat = np.array(command.quat_xyzw) / np.linalg.norm(command.quat_xyzw)
            self.pose, self.held, self.joint_pos = np.r_[command.pos, quat], command.held, None
        elif isinstance(command, c.Grip):
            self.opening = float(np.clip(command.opening, 0, 1)) if arm.gripper else None
        elif command.joint in range(len(arm.spec.joints)):
            if self.joint_pos is None:
                self.joint_pos, self.pose = arm.state.joint_pos.copy(), None
            self.joint_pos[0, command.joint] = command.position
            self.joint_pos = self.joint_pos.clip(arm.limits.lower, arm.limits.upper)
        else:
            raise InputError(f"{arm.spec.name} has no joint {command.joint}")

    def twist(self, obs: Observation, smoothing: float) -> Array:
        """A page sends a dragged gizmo only 20 times a second, so approach it gradually."""
        if self.pose is None:
            return np.zeros(6)
        pos, quat = (
            obs.controller[f"target_{part}{self.arm.suffix}"][0] for part in ("pos", "quat_xyzw")
        )
        error = rotations.pose_error(self.pose[:3], self.pose[3:], pos, quat)
        if np.abs(error).max() < _ARRIVED and not self.held:
            self.pose = None
        # If the whole motion is blocked, its shift or its turn alone may be possible.
        parts = _PARTS * error.reshape(2, 3)
        open_parts = np.flatnonzero(np.abs(parts).max(axis=(1, 2)) > 1e-3).tolist()
        blocked = self.arm.status.brake[0] < 0.1
        met = self.arm.status.limit[0] in _OBSTACLES
        if met:  # the tool slides along those as far as it can
            self.part = 0
        elif blocked or self.part not in open_parts:
            self.part = next((part for part in open_parts if part > self.part), 0)
        halves = parts[self.part] / max(smoothing, self.arm.ctrl_dt)
        pressing = met and blocked and self.arm["contact_force"].any() and not self.held
        self.pressed_for = self.pressed_for + self.arm.ctrl_dt if pressing else 0.0
        if self.pressed_for > _LONGEST_PRESS:
            self.pose = None
        return rotations.clip_norm(halves, _FASTEST).ravel()

    def grip_rate(self, obs: Observation) -> float:
        if self.opening is None:
            return 0.0
        now = obs.controller[f"grip_target{self.arm.suffix}"][0, 0]
        rate = (self.opening - now) / (GRIP_RATE * self.arm.ctrl_dt)
        if abs(rate) <= 1:
            self.opening = None
        return float(np.clip(rate, -1, 1))

    def joint_velocity(self) -> Array | None:
        if self.joint_pos is None:
            return None
        speed = self.joint_share * self.arm.limits.speed
        return (self.joint_rate * (self.joint_pos - self.arm.state.joint_pos)).clip(-speed, speed)
