"""Action terms define what an action means, and turn it into torques."""

from dataclasses import replace

import numpy as np

from motrix_workbench.controllers import (
    ArmState,
    DifferentialIk,
    IkSettings,
    JointCommand,
    LeashSettings,
    Limit,
    OperationalSpaceControl,
    OscSettings,
    Status,
    Target,
    at_rest,
    rotations,
    track,
    velocity_servo,
)
from motrix_workbench.controllers.arrays import Array, matvec
from motrix_workbench.controllers.tracker import moved
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.spaces import QUAT, TWIST, TWIST_UNITS, XYZ, ActionSpace
from motrix_workbench.errors import InputError

MAX_SPEED, MAX_SPIN = 1.0, 3.0  # m/s and rad/s, on each axis
GRIP_RATE = 2.5  # strokes a second

_MAX_TWIST = np.repeat([MAX_SPEED, MAX_SPIN], 3).astype(np.float32)
_FAR = np.array([10, 10, 10, 1, 1, 1, 1], np.float32)

TASK_SPACES = {
    "twist": ActionSpace(
        "twist",
        "the velocity of the tool's target, in the world frame",
        TWIST,
        TWIST_UNITS,
        -_MAX_TWIST,
        _MAX_TWIST,
    ),
    "pose": ActionSpace(
        "pose", "the pose that the tool goes to", XYZ + QUAT, ("m",) * 3 + ("",) * 4, -_FAR, _FAR
    ),
    "position": ActionSpace(
        "position", "where the tool goes, turning as it must", XYZ, ("m",) * 3, -_FAR[:3], _FAR[:3]
    ),
}


def twist_towards(error: Array, time: float) -> Array:
    """The twist that closes a pose error in that time, or as fast as allowed in its direction."""
    halves = error.reshape(*error.shape[:-1], 2, 3) / time
    return rotations.clip_norm(halves, _MAX_TWIST[::3, None]).reshape(error.shape)


def opened(opening: Array, rate: Array, time: float) -> Array:
    """A gripper's opening after that time at a rate from -1 to 1."""
    return (opening + GRIP_RATE * time * rate).clip(0, 1)


class ActionTerm:
    """Keep what must outlive a step in `self.arm[name]`, so that snapshots hold it."""

    action_space: ActionSpace

    def __init__(self, arm: ArmHandle):
        self.arm = arm

    def process(self, actions: Array) -> None:
        """Runs once a control step, with actions that are finite and within bounds."""
        raise NotImplementedError

    def apply(self) -> None:
        """Runs before every physics substep."""


class ServoTerm(ActionTerm):
    """A term whose `process` ends by calling `hold` with a command."""

    def hold(self, command: JointCommand) -> None:
        self.arm.command, self.arm.status = command, command.status

    def apply(self) -> None:
        if self.arm.command:
            self.arm.set_torque(self.arm.command.torque(self.arm.joint_vel()))


class TaskSpaceTerm(ServoTerm):
    """Moves a leashed target. A controller is a subclass that overrides `law`."""

    def __init__(self, arm: ArmHandle, action: str = "twist"):
        super().__init__(arm)
        self.action_space = TASK_SPACES[action]
        self.leash = arm.settings.add("leash", LeashSettings())

    def law(self, state: ArmState, target: Target) -> JointCommand:
        raise NotImplementedError

    def process(self, actions: Array) -> None:
        arm = self.arm
        twist = (
            actions[:, :6]
            if self.action_space.kind not in ("pose", "position")
            else self._towards(actions)
        )
        command, arm.target = track(self.law, arm.state, arm.target, twist, arm.ctrl_dt, self.leash)
        self.hold(command)

    def _towards(self, goal: Array) -> Array:
        arm = self.arm
        if self.action_space.kind == "position":
            quat = arm["target_quat_xyzw"] = arm.state.ee_quat_xyzw
        elif (rotations.norm(quat := goal[:, 3:]) < 1e-6).any():
            raise InputError("a pose action needs a quaternion, in xyzw order, that is not zero")
        error = rotations.pose_error(goal[:, :3], quat, arm["target_pos"], arm["target_quat_xyzw"])
        return twist_towards(error, arm.ctrl_dt)


class IkTerm(TaskSpaceTerm):
    def __init__(self, arm: ArmHandle, action: str = "twist"):
        super().__init__(arm, action)
        settings = arm.settings.add("ik", IkSettings())
        self.ik = DifferentialIk(arm.limits, arm.ctrl_dt, arm.sim_dt, settings, arm.solver)

    def law(self, state: ArmState, target: Target) -> JointCommand:
        return self.ik(state, target)


class OscTerm(TaskSpaceTerm):
    def __init__(self, arm: ArmHandle, action: str = "twist"):
        super().__init__(arm, action)
        settings = arm.settings.add("osc", OscSettings())
        self.osc = OperationalSpaceControl(
            arm.limits, arm.ctrl_dt, arm.sim_dt, settings, arm.solver
        )

    def law(self, state: ArmState, target: Target) -> JointCommand:
        return self.osc(state, target)

    def process(self, actions: Array) -> None:
        if any(forced := self.osc.settings.force_axes):
            # Along a force axis the target follows the tool, so that nothing jumps afterwards.
            state, target = self.arm.state, self.arm.target
            lag = rotations.pose_error(
                state.ee_pos, state.ee_quat_xyzw, target.pos, target.quat_xyzw
            )
            self.arm.target = moved(target, lag * np.array(forced))
        super().process(actions)


class JointTerm(ServoTerm):
    """joint position = home + action"""

    def __init__(self, arm: ArmHandle):
        super().__init__(arm)
        self.settings = arm.settings.add("ik", IkSettings())
        self.offset = arm.home.joint_pos[0]
        self.action_space = ActionSpace(
            "joint",
            "each joint's position, counted from the home pose",
            arm.spec.joints,
            tuple("rad" if hinge else "m" for hinge in arm.spec.hinge),
            np.nan_to_num(arm.limits.lower - self.offset, neginf=-100),
            np.nan_to_num(arm.limits.upper - self.offset, posinf=100),
        )

    @property
    def gain(self) -> float:
        """Joint speed for each unit of position error."""
        return max(min(self.settings.gain, 1 / self.arm.ctrl_dt), 1.0)

    def actions_for(self, joint_vel: Array) -> Array:
        """The actions that make the joints move at that velocity."""
        return self.arm.state.joint_pos + joint_vel / self.gain - self.offset

    def process(self, actions: Array) -> None:
        arm, state, status = self.arm, self.arm.state, Status.free(len(actions))
        error = self.offset + actions - state.joint_pos
        load = np.abs(self.gain * error) / arm.limits.speed
        pace = 1 / np.maximum(load.max(axis=1, keepdims=True), 1)
        status.report(pace[:, 0] < 1, Limit.JOINT_SPEED, load.argmax(axis=1)[pace[:, 0] < 1])
        bandwidth = min(self.settings.servo_bandwidth, 1 / arm.sim_dt)
        self.hold(velocity_servo(state, arm.limits, self.gain * pace * error, bandwidth, status))
        # Where this leads the tool, so that a task-space term can take over in motion.
        lead = matvec(state.jacobian, pace * error)
        here = replace(at_rest(state, arm["posture"]), twist=self.gain * lead)
        arm.target = moved(here, self.gain * arm.ctrl_dt * lead)


class GripperTerm(ActionTerm):
    action_space = ActionSpace(
        "grip",
        "then the rate of the gripper's opening, where +1 opens and -1 closes",
        ("grip",),
        ("",),
        np.array([-1.0]),
        np.array([1.0]),
    )

    def process(self, actions: Array) -> None:
        arm = self.arm
        assert arm.gripper
        arm["grip_target"] = opening = opened(arm["grip_target"], actions, arm.ctrl_dt)
        arm.sim.ctrl[:, arm.chain.grip_actuators] = arm.gripper.ctrl(opening)


CONTROLLERS = {"ik": IkTerm, "osc": OscTerm, "joint": JointTerm}
