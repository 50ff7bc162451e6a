"""Turns what a person does on any device into twists."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.base import close, still, twist_columns
from motrix_workbench.deciders.teleop import bindings
from motrix_workbench.deciders.teleop.channel import Channel
from motrix_workbench.deciders.teleop.device import Device
from motrix_workbench.deciders.teleop.drivers import Drivers
from motrix_workbench.deciders.teleop.following import Following, joints_for
from motrix_workbench.deciders.teleop.goals import Goals
from motrix_workbench.deciders.teleop.handheld import Gamepad, Keyboard, Presses
from motrix_workbench.deciders.teleop.notes import device_note, pad_note
from motrix_workbench.deciders.teleop.rumble import rumble
from motrix_workbench.deciders.teleop.settings import TeleopSettings
from motrix_workbench.diagnostics.request import Request
from motrix_workbench.envs import Env, Observation
from motrix_workbench.loop import commands as c
from motrix_workbench.loop.frames import NO_RUMBLE, PadFrame, Rumble

_DEVICE_SMOOTHING = 0.04  # s; devices report far more often than the gizmo

Handheld = TypeVar("Handheld", Gamepad, Keyboard)


class Teleop:
    """A decider that the gizmo and all devices drive, one source to an arm.

    Args:
        pad_changes: Bindings that differ from the usual ones.
        local_pads, local_rumble: Read and shake the pads on this machine.
    """

    action_kind = "twist"

    def __init__(
        self,
        env: Env,
        settings: TeleopSettings,
        pad_changes: dict[str, str] | None = None,
        local_pads: Callable[[], list[c.Input]] = list,
        local_rumble: Callable[[str, Rumble], None] = lambda *_: None,
        clock: Callable[[], float] = time.monotonic,
    ):
        self.settings, self.clock, self._env = settings, clock, env
        self.pad_bindings = bindings.pad_bindings(pad_changes or {}, len(env.arms))
        self.pad_help = bindings.pad_help(self.pad_bindings)
        self._local_pads, self._local_rumble = local_pads, local_rumble
        self._goals = [Goals(arm) for arm in env.arms]
        self._drivers = Drivers(self._goals, lambda: min(settings.arm, len(env.arms)) - 1)
        self._plugged: list[Channel] = []
        self._followings: dict[int, Following] = {}  # by arm
        self._stepped = False  # since the last poll
        self._asked_for_joints = False
        self._presses = Presses()
        self._rumbles: dict[str, Rumble] = {}  # by source
        self._yaws: dict[str, float] = {}  # of each tab's camera; the last moved comes last
        self._requests: list[c.Command] = []

    @property
    def source(self) -> str | None:
        return " + ".join(dict.fromkeys(filter(None, self._drivers.names))) or None

    @property
    def insists(self) -> bool:
        """Whether this overrides another decider. Sticks alone do not, as they get bumped."""
        return any(goals.held or goals.opening is not None for goals in self._goals) or any(
            "takeover" in channel.reading.buttons for channel in self._drivers.channels
        )

    @property
    def jog_keys(self) -> dict[str, str]:
        return {
            key: bindings.MEANINGS[does]
            for key, does in bindings.KEYS.items()
            if self._plugged or does != "toggle_clutch"
        }

    @property
    def warning(self) -> str:
        """Why devices that were asked for do not drive."""
        notes = {each.source: device_note(each, self._drivers, self._env) for each in self._plugged}
        return " · ".join(f"{source}: {note}" for source, note in notes.items() if note)

    def plug(self, name: str, device: Device, arm: int | None = None) -> None:
        """Add a device whose `read` never waits. With no arm's index it drives the jogged one."""
        if arm is not None and len(self._env.arms) > 1:
            name = f"{name} on arm {arm + 1}"
        taken = sum(each.source.startswith(name) for each in self._plugged)
        channel = Channel(f"{name} ({taken + 1})" if taken else name, device, arm)
        self._plugged.append(channel)
        self._drivers.channels.append(channel)

    def obstacle(self, arm: int, source: str) -> str | None:
        return self._drivers.obstacle(arm, source)

    def reset(self, env_ids: Array) -> None:
        self._followings = {}
        for goals in self._goals:
            goals.clear()

    def poll(self, other_decider: bool = False) -> list[c.Command]:
        drivers, now = self._drivers, self.clock()
        drivers.other_decider = other_decider
        if not self._stepped:  # devices move on during a pause, so they must engage anew
            self._followings, self._rumbles = {}, {}
        self._stepped = False
        for goals in self._goals:
            if other_decider and not goals.held:
                goals.pose = None
        for command in self._local_pads():
            self.handle(command, local=True)
        for channel in drivers.channels:
            if isinstance(channel.device, Keyboard):
                channel.device.spend(0, now)
            self._hear(channel)
        drivers.channels = [x for x in drivers.channels if not x.gone or x in self._plugged]
        drivers.choose()
        self._ask_for_joints()
        requests, self._requests = self._requests, []
        return requests

    def handle(self, command: c.Input, local: bool = False) -> None:
        source, drivers = command.source, self._drivers
        match command:
            case c.Pad():
                channel, pad = self._channel(source, Gamepad(self.pad_bindings))
                pad.update(command, self.settings.dead_zone)
                self._hear(channel, witness="SDL" if local else source)
            case c.Keys(_, down):
                channel, keyboard = self._channel(source, Keyboard())
                keyboard.hold(down)
                self._hear(channel)
            case c.Nudge(_, key):
                channel, keyboard = self._channel(source, Keyboard())
                keyboard.nudge(key, self.clock())
                self._hear(channel)
            case c.Facing(_, yaw):
                self._yaws.pop(source, None)
                self._yaws[source] = yaw
            case c.Leave():
                drivers.channels = [each for each in drivers.channels if each.source != source]
                for goals in self._goals:
                    if goals.source == source:
                        goals.pose, goals.held = None, False
            case c.Drag() | c.Grip() | c.MoveJoint() if not self.obstacle(command.arm, source):
                self._goals[command.arm].take(command)
                drivers.displace(command.arm, source)
        drivers.choose()

    def act(self, obs: Observation) -> Array:
        actions, self._stepped = still(self._env), True
        for arm, columns in enumerate(twist_columns(self._env)):
            goals, motion = self._goals[arm], self._jog(arm)
            if motion[:6].any() and not goals.held:
                goals.pose = goals.joint_pos = None
            if motion[6]:
                goals.opening = None
            if following := self._follow(arm, obs):
                goals.pose = goals.joint_pos = None
                motion[:6] += following.goals.twist(obs, _DEVICE_SMOOTHING)
                motion[6] += following.goals.grip_rate(obs)
            motion[:6] += goals.twist(obs, self.settings.smoothing)
            motion[6] += goals.grip_rate(obs)
            actions[0, columns] = motion[: columns.stop - columns.start]
        for channel in self._drivers.channels:
            if isinstance(channel.device, Keyboard):
                channel.device.spend(self._env.ctrl_dt, self.clock())
        return actions

    def joint_velocity(self, arm: int) -> Array | None:
        """Set while sliders or a device drive the joints, in place of the twist."""
        following = self._followings.get(arm)
        return (following.goals if following else self._goals[arm]).joint_velocity()

    def feel(self, requests: Sequence[Request]) -> None:
        """Shake the pads that drive, by what their arms meet."""
        earlier, self._rumbles = self._rumbles, {}
        for index, (arm, request) in enumerate(zip(self._env.arms, requests, strict=True)):
            for channel in self._drivers.driving(index):
                if isinstance(channel.device, Gamepad) and channel.reading.jogs:
                    self._rumbles[channel.source] = rumble(arm, request.status or arm.status)
        for source in earlier | self._rumbles:
            self._local_rumble(source, self._rumbles.get(source, NO_RUMBLE))

    def gizmo_pose(self, arm: int) -> Array | None:
        return self._goals[arm].pose

    def pad(self) -> PadFrame | None:
        drivers = self._drivers
        pads = [(x, x.device.state) for x in drivers.channels if isinstance(x.device, Gamepad)]
        if not pads:
            return None
        channel, state = max(
            pads, key=lambda pad: (pad[0].source in drivers.names, pad[0].reading.jogs)
        )
        assert state
        axes = tuple(round(axis, 2) for axis in state.axes)
        note = pad_note(channel, drivers, self.pad_bindings)
        motors = self._rumbles.get(channel.source, NO_RUMBLE)
        return PadFrame(state.name, channel.source, axes, state.buttons, note, motors)

    def close(self) -> None:
        for channel in self._plugged:
            close(channel.device)

    def _channel(self, source: str, new: Handheld) -> tuple[Channel, Handheld]:
        """The source's device of that kind, which is `new` if it has none."""
        for channel in self._drivers.channels:
            if channel.source == source and isinstance(channel.device, type(new)):
                return channel, channel.device
        self._drivers.channels.append(channel := Channel(source, new))
        self._hear(channel)
        return channel, new

    def _hear(self, channel: Channel, witness: str = "") -> None:
        now = self.clock()
        for function in channel.poll(now):
            if not witness or self._presses.is_new(function, witness, now):
                self._press(function, channel)

    def _press(self, function: str, channel: Channel) -> None:
        drivers, arm = self._drivers, self._drivers.arm_of(channel)
        if function in c.ACTIONS:
            self._requests.append(c.ACTIONS[function].command)
        elif function == "toggle_clutch":
            drivers.engaged = not drivers.engaged
        elif function == "toggle_grip" and drivers.heeds(channel) and arm < len(self._goals):
            goals = self._goals[arm]
            opening = goals.arm["grip_target"][0, 0] if goals.opening is None else goals.opening
            self.handle(c.Grip(channel.source, float(opening < 0.5), arm))

    def _jog(self, arm: int) -> Array:
        """The twist and the grip rate that the arm's driver asks for."""
        settings, jog, share = self.settings, np.zeros(7), 1.0
        for channel in self._drivers.driving(arm):
            jog += (*channel.reading.twist, channel.reading.grip)
            if "precision" in channel.reading.buttons:
                share = settings.precision
        if not jog.any():
            return jog
        jog = share * jog.clip(-1, 1) * np.repeat([settings.speed, settings.spin, 1], [3, 3, 1])
        jog[:6] = rotations.rotate(self._axes(arm), jog[:6].reshape(2, 3)).ravel()
        return jog

    def _follow(self, arm: int, obs: Observation) -> Following | None:
        following = self._followings.pop(arm, None)
        if (leader := self._drivers.leader(arm)) is None:
            return None
        if following is None or following.source != leader.source:
            axes, scale = self._axes(arm), self.settings.scale
            following = Following(self._env, arm, leader.source, axes, scale)
        following.update(leader.reading, obs)
        self._followings[arm] = following
        return following

    def _ask_for_joints(self) -> None:
        """Only once, so that a person can choose another controller afterwards."""
        env = self._env
        if self._asked_for_joints or env.in_joint_space or "joint" not in env.controllers:
            return
        for index, arm in enumerate(env.arms):
            leader = self._drivers.leader(index)
            if leader and joints_for(arm.spec.joints, leader.reading.joints) is not None:
                self._asked_for_joints = True
                self._requests.append(c.SetController("joint"))
                return

    def _axes(self, arm: int) -> Array:
        """Those that the arm's driver moves along, as an xyzw quaternion."""
        if self.settings.frame == "tool":
            return self._env.arms[arm].state.ee_quat_xyzw[0]
        yaw = self._yaw(arm) if self.settings.frame == "view" else 0.0
        return rotations.from_rotvec(np.array([0, 0, yaw]))

    def _yaw(self, arm: int) -> float:
        """A local device goes by the camera that moved last. The terminal's view is the world's."""
        typed = all(isinstance(each.device, Keyboard) for each in self._drivers.driving(arm))
        otherwise = 0.0 if typed else next(reversed(self._yaws.values()), 0.0)
        return self._yaws.get(self._drivers.names[arm] or "", otherwise)
