"""Action terms define what an action means, and turn it into commands for the joints."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from motrix_workbench.controllers import (
    ArmState,
    DifferentialIk,
    IkSettings,
    JointCommand,
    LeashSettings,
    OperationalSpaceControl,
    OscSettings,
    Target,
    at_rest,
    rotations,
    track,
    velocity_servo,
)
from motrix_workbench.controllers.arrays import Array, matvec
from motrix_workbench.controllers.tracker import moved
from motrix_workbench.controllers.tunable import per_env
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.drives import Drive, Servos, TorqueDrive, braking_first
from motrix_workbench.envs.spaces import QUAT, TWIST, TWIST_UNITS, XYZ, ActionSpace
from motrix_workbench.errors import InputError
from motrix_workbench.settings import any_of, as_columns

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
        "pose",
        "the pose that the tool goes to",
        XYZ + QUAT,
        ("m",) * 3 + ("",) * 4,
        -_FAR,
        _FAR,
        (3,),
    ),
    "position": ActionSpace(
        "position", "where the tool goes, turning as it must", XYZ, ("m",) * 3, -_FAR[:3], _FAR[:3]
    ),
}


def twist_towards(error: Array, time: float) -> Array:
    """The twist that closes a pose error in that time, or as fast as allowed in its direction."""
    halves = error.reshape(*error.shape[:-1], -1, 2, 3) / time
    return rotations.clip_norm(halves, _MAX_TWIST[::3, None]).reshape(error.shape)


def opened(opening: Array, rate: Array, time: float) -> Array:
    """A gripper's opening after that time at a rate from -1 to 1."""
    return (opening + GRIP_RATE * time * rate).clip(0, 1)


@dataclass(frozen=True, kw_only=True)
class Motion:
    """What a decider wants of one arm for one step, in each form that an action may need."""

    twist: Array  # (envs, 6)
    grip_rate: Array  # (envs, 1)
    opening: Array  # (envs, 1), at the end of the step
    joint_vel: Array | None  # (envs, joints); given to terms that are `in_joint_space`


Motions = Mapping[ArmHandle, Motion]


class ActionTerm:
    """Gives an action its meaning for one arm. Set `action_space`, and override `process`.

    Keep what must outlive a step in `self.arm[name]`, so that snapshots hold it.

    Arms that share joints get one term, whose `arm` is their `JointGroup`. `action_space` is then
    what each of them has, and their columns come side by side.
    """

    action_space: ActionSpace
    in_joint_space = False  # then a twist must pass through the IK law before `actions_for`
    suits_servos = False  # it can drive the file's servos, in place of giving torques
    bearable_gain = np.inf  # 1/s: the most that this IK law's gain may then be

    def __init__(self, arm: ArmHandle):
        self.arm = arm

    def space_of(self, arm: ArmHandle) -> ActionSpace:
        """The columns that belong to one of its arms."""
        return self.action_space

    def process(self, actions: Array) -> None:
        """Runs once a control step. Actions are (envs, columns), finite and within bounds."""
        raise NotImplementedError

    def apply(self) -> None:
        """Runs before every physics substep. Call `self.arm.set_torque` here."""

    def conclude(self) -> None:
        """Runs after the physics, when `self.arm.state` is new."""

    @property
    def takes_twists(self) -> bool:
        """Whether `actions_for` works."""
        own_way = type(self).actions_for is not ActionTerm.actions_for
        return own_way or bool(set(TWIST) & set(self.action_space.names))

    def actions_for(self, motions: Motions) -> Array:
        """The actions, (envs, columns), for a person or any other decider that gives twists.

        By default the twist goes to the columns of its names, and any others stay at zero.
        """
        space, twists = self.action_space, [motions[arm].twist for arm in self.arm.arms]
        if not self.takes_twists:
            raise InputError(f"it gives twists, and the env's action is {space.meaning}")
        actions = np.zeros((len(twists), len(twists[0]), *space.shape), np.float32)
        for column, name in enumerate(space.names):
            if name in TWIST:
                actions[..., column] = [twist[:, TWIST.index(name)] for twist in twists]
        return np.hstack(list(actions))

    def asked_twists(self, actions: Array) -> dict[ArmHandle, Array]:
        """What those actions ask of each tool, (envs, 6), for the status line."""
        arms = self.arm.arms
        if self.action_space.names[:6] != TWIST:
            return {arm: arm["target_twist"] for arm in arms}
        width = self.action_space.shape[0]
        return {arm: actions[:, i * width :][:, :6] for i, arm in enumerate(arms)}


class CommandTerm(ActionTerm):
    """A term whose `process` ends by calling `hold` with a command."""

    drive: Drive | None = None

    def __init__(self, arm: ArmHandle):
        super().__init__(arm)
        self._servos = Servos(arm)
        self._ik: IkSettings = arm.settings.add("ik", IkSettings())

    @property
    def joint_gain(self) -> Array:
        """Joint speed for each unit of position error, in 1/s: (1, 1) or (envs, 1)."""
        return np.minimum(np.maximum(per_env(self._ik.gain), 1), 1 / self.arm.ctrl_dt)

    def hold(self, command: JointCommand) -> None:
        """Have the joints follow that command for this control step."""
        arm = self.arm
        if arm.sim.relimited:  # a drive knows its own limit, whatever the model says
            command = replace(command, limit=arm.sim.physics.force_limit[..., arm.chain.rows])
        arm.command, arm.status = command, command.status
        arm["joint_command"] = arm.state.joint_pos + command.velocity / self.joint_gain
        if arm.by_servos:
            self.drive = drive = self._servos.drive(command, arm["commanded_joint_vel"])
            arm["commanded_joint_vel"] = drive.velocities[-1]
        else:
            self.drive = TorqueDrive(arm, command)
            arm["commanded_joint_vel"] = np.broadcast_to(command.velocity, arm.state.bias.shape)

    def apply(self) -> None:
        if self.drive:
            self.drive.apply(self.arm.sim)


class TaskSpaceTerm(CommandTerm):
    """Moves a leashed target. A controller is a subclass that overrides `law`.

    Args:
        action: `twist`, `pose` or `position`, as for `make`.
    """

    def __init__(self, arm: ArmHandle, action: str = "twist"):
        super().__init__(arm)
        self.action_space, self._action = TASK_SPACES[action], action
        self.leash = arm.settings.add("leash", LeashSettings())

    def law(self, state: ArmState, target: Target) -> JointCommand:
        """The command that takes the arm from that state to the target. Runs once a step."""
        raise NotImplementedError

    def process(self, actions: Array) -> None:
        arm = self.arm
        by_tool = actions.reshape(len(actions), len(arm.arms), -1)
        twists = by_tool[..., :6] if self._action == "twist" else self._towards(by_tool)
        twist = twists.reshape(len(actions), -1)
        command, arm.target = track(self.law, arm.state, arm.target, twist, arm.ctrl_dt, self.leash)
        self.hold(command)

    def actions_for(self, motions: Motions) -> Array:
        if self._action == "twist":
            return super().actions_for(motions)
        parts = []
        for arm in self.arm.arms:
            goal = moved(arm.target, motions[arm].twist * arm.ctrl_dt)
            pose = np.hstack([goal.pos, goal.quat_xyzw]) if self._action == "pose" else goal.pos
            parts.append(np.pad(pose, ((0, 0), (0, self.action_space.shape[0] - pose.shape[1]))))
        return np.hstack(parts)

    def _towards(self, goals: Array) -> Array:
        """From goals, (envs, tools, columns), to twists."""
        arm, flat = self.arm, (len(goals), -1)
        if self._action == "position":
            quat = arm["target_quat_xyzw"] = arm.state.ee_quat_xyzw
        elif (rotations.norm(quat := goals[..., 3:7]) < 1e-6).any():
            raise InputError("a pose action needs a quaternion, in xyzw order, that is not zero")
        goal = goals[..., :3].reshape(flat), quat.reshape(flat)
        error = rotations.pose_error(*goal, arm["target_pos"], arm["target_quat_xyzw"])
        return twist_towards(error, arm.ctrl_dt)


class IkTerm(TaskSpaceTerm):
    suits_servos = True

    def __init__(self, arm: ArmHandle, action: str = "twist"):
        super().__init__(arm, action)
        self.ik = DifferentialIk(arm.limits, arm.ctrl_dt, arm.sim_dt, self._ik, arm.solver)

    def law(self, state: ArmState, target: Target) -> JointCommand:
        return braking_first(self.arm, self.ik(state, target))


class OscTerm(TaskSpaceTerm):
    def __init__(self, arm: ArmHandle, action: str = "twist"):
        super().__init__(arm, action)
        settings = arm.settings.add("osc", OscSettings())
        self.osc = OperationalSpaceControl(
            arm.limits, arm.ctrl_dt, arm.sim_dt, settings, arm.solver
        )

    def law(self, state: ArmState, target: Target) -> JointCommand:
        return braking_first(self.arm, self.osc(state, target))

    def process(self, actions: Array) -> None:
        if any_of(*(forced := self.osc.settings.force_axes)):
            # Along a force axis the target follows the tool, so that nothing jumps afterwards.
            state, target = self.arm.state, self.arm.target
            lag = rotations.pose_error(
                state.ee_pos, state.ee_quat_xyzw, target.pos, target.quat_xyzw
            )
            self.arm.target = moved(target, lag * np.tile(as_columns(forced), len(self.arm.arms)))
        super().process(actions)


class JointTerm(CommandTerm):
    """joint position = home + action"""

    in_joint_space = suits_servos = True

    def __init__(self, arm: ArmHandle):
        super().__init__(arm)
        self.offset = arm.home.joint_pos[0]
        self.action_space = ActionSpace(
            "joint",
            "each joint's position, counted from the home pose",
            arm.spec.joints,
            tuple("rad" if hinge else "m" for hinge in arm.spec.hinge),
            np.nan_to_num(arm.limits.lower - self.offset, neginf=-100),
            np.nan_to_num(arm.limits.upper - self.offset, posinf=100),
        )

    def space_of(self, arm: ArmHandle) -> ActionSpace:
        """A shared joint belongs to the first arm that has it."""
        earlier = [column for other in self.arm.arms[: arm.tool] for column in other.columns]
        own, space = np.setdiff1d(arm.columns, earlier), self.action_space
        names, units = (tuple(each[i] for i in own) for each in (space.names, space.units))
        return replace(space, names=names, units=units, low=space.low[own], high=space.high[own])

    def actions_for(self, motions: Motions) -> Array:
        joint_vel = self.arm.by_joint([np.asarray(motions[arm].joint_vel) for arm in self.arm.arms])
        return self.arm.state.joint_pos + joint_vel / self.joint_gain - self.offset

    def process(self, actions: Array) -> None:
        arm, state = self.arm, self.arm.state
        wanted = self.joint_gain * (self.offset + actions - state.joint_pos)
        velocity, status = arm.solver.restrain(state.joint_pos, state.jacobian, wanted)
        bandwidth = np.minimum(self._ik.servo_bandwidth, 1 / arm.sim_dt, dtype=np.float32)
        self.hold(
            braking_first(arm, velocity_servo(state, arm.limits, velocity, bandwidth, status))
        )
        # Where this leads the tool, so that a task-space term can take over in motion.
        twist = matvec(state.jacobian, velocity)
        target = moved(at_rest(state, arm["posture"]), arm.ctrl_dt * twist)
        # The status line must see what an obstacle refuses.
        wanted /= (np.abs(wanted) / arm.limits.speed).max(axis=1, keepdims=True, initial=1)
        asked = np.where(status.brake[:, None] < 1, matvec(state.jacobian, wanted), twist)
        arm.target = replace(target, twist=asked)


class GripperTerm(ActionTerm):
    action_space = ActionSpace(
        "grip",
        "then the rate of the gripper's opening, where +1 opens and -1 closes",
        ("grip",),
        ("",),
        np.array([-1.0]),
        np.array([1.0]),
    )

    @cached_property
    def _lag(self) -> Array:
        """Seconds by which each finger's servo trails a moving set-point."""
        servos, fingers = self.arm.sim.scene.joints.actuators, self.arm.chain.grip_actuators
        return servos.damping[fingers] / servos.stiffness[fingers]

    def process(self, actions: Array) -> None:
        arm, before = self.arm, self.arm["grip_target"]
        assert arm.gripper
        arm["grip_target"] = opening = arm.paced_grip(before, opened(before, actions, arm.ctrl_dt))
        ahead = opening + self._lag * (opening - before) / arm.ctrl_dt
        arm.sim.ctrl[:, arm.chain.grip_actuators] = arm.gripper.ctrl(ahead.clip(0, 1))

    def actions_for(self, motions: Motions) -> Array:
        return motions[self.arm].grip_rate

    def asked_twists(self, actions: Array) -> dict[ArmHandle, Array]:
        return {}


CONTROLLERS = {"ik": IkTerm, "osc": OscTerm, "joint": JointTerm}
