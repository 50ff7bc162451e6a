"""Turns what a person does on any device into twists."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.tunable import tunable
from motrix_workbench.deciders.base import still, twist_columns
from motrix_workbench.deciders.teleop import bindings
from motrix_workbench.deciders.teleop.bindings import MOTIONS
from motrix_workbench.deciders.teleop.devices import STALE_AFTER, Keyboard, PadDevice, Presses
from motrix_workbench.deciders.teleop.goals import Goals
from motrix_workbench.envs import Env, Observation
from motrix_workbench.errors import InputError
from motrix_workbench.loop import commands as c
from motrix_workbench.loop.frames import PadFrame


@dataclass(kw_only=True)
class TeleopSettings:
    frame: str = tunable(
        "world",
        "The axes that pad and keys move along; in the view, x is away from the camera",
        choices=("world", "tool", "view"),
    )
    speed: float = tunable(0.25, "At full stick; a key gives half", 0.01, 1, "m/s")
    spin: float = tunable(1.0, "At full stick; a key gives half", 0.05, 3, "rad/s")
    precision: float = tunable(
        0.2, "Share of the speed while the precision button is held", 0.02, 1
    )
    dead_zone: float = tunable(0.12, "Of each stick", 0, 0.5)
    smoothing: float = tunable(0.08, "Time constant with which the gizmo is followed", 0, 0.5, "s")
    arm: int = tunable(1, "The arm that pad and keys drive", 1, 8)


class Teleop:
    """One source drives at a time: the first to act, for as long as it keeps acting."""

    action_kind = "twist"

    def __init__(
        self,
        env: Env,
        settings: TeleopSettings,
        pad_changes: dict[str, str] | None = None,
        local_pads: Callable[[], list[c.Input]] = list,
        clock: Callable[[], float] = time.monotonic,
    ):
        self.settings = settings
        self.source: str | None = None
        self._other_decider = False
        self.pad_bindings = bindings.pad_bindings(pad_changes or {}, len(env.arms))
        self.pad_help = bindings.pad_help(self.pad_bindings)
        self.jog_keys = {key: bindings.MEANINGS[does] for key, does in bindings.KEYS.items()}
        self._env, self._local_pads, self.clock = env, local_pads, clock
        self._goals = [Goals(arm) for arm in env.arms]
        self._pads: dict[str, PadDevice] = {}
        self._presses = Presses()
        self._keyboards: dict[str, Keyboard] = {}
        self._yaws: dict[str, float] = {}  # of each tab's camera; the last moved comes last
        self._requests: list[c.Command] = []

    @property
    def insists(self) -> bool:
        """Whether this overrides another decider. Sticks alone do not, as they get bumped."""
        if self.source is None:
            return False
        keyboard, pad = self._keyboards.get(self.source), self._pads.get(self.source)
        return bool(
            any(goals.held or goals.opening is not None for goals in self._goals)
            or (keyboard and keyboard.levels)
            or (pad and "takeover" in dict(pad.levels))
        )

    def reset(self, env_ids: Array) -> None:
        for goals in self._goals:
            goals.clear()

    def poll(self, other_decider: bool = False) -> list[c.Command]:
        self._other_decider = other_decider
        for goals in self._goals:
            if other_decider and not goals.held:
                goals.pose = None
        for command in self._local_pads():
            self.handle(command, local=True)
        stale = self.clock() - STALE_AFTER
        for pad in self._pads.values():
            if pad.seen_at < stale:
                pad.levels = []
        self._pads = {source: pad for source, pad in self._pads.items() if pad.seen_at > stale - 2}
        for keyboard in self._keyboards.values():
            if keyboard.seen_at < stale:
                keyboard.down, keyboard.nudges = frozenset(), {}
        self._choose_source()
        requests, self._requests = self._requests, []
        return requests

    def handle(self, command: c.Input, local: bool = False) -> None:
        source, now, pressed = command.source, self.clock(), []
        match command:
            case c.Pad():
                pad = self._pads.setdefault(source, PadDevice(self.pad_bindings))
                pressed = [
                    self.pad_bindings.get(button, "none")
                    for button in pad.update(command, now, self.settings.dead_zone)
                    if self._presses.is_new(button, "SDL" if local else source, now)
                ]
                if self._sticks_ignored(pad):
                    pressed = [function for function in pressed if function != "toggle_grip"]
            case c.Keys(_, down):
                pressed = self._keyboards.setdefault(source, Keyboard()).hold(down, now)
            case c.Nudge(_, key):
                pressed = self._keyboards.setdefault(source, Keyboard()).nudge(key, now)
            case c.Facing(_, yaw):
                self._yaws.pop(source, None)
                self._yaws[source] = yaw
            case c.Leave():
                self._pads.pop(source, None)
                self._keyboards.pop(source, None)
                for goals in self._goals:
                    if goals.source == source:
                        goals.pose, goals.held = None, False
            case c.Drag() | c.Grip() | c.MoveJoint() if self.source in (None, source):
                self._set_goal(self._goals[command.arm], command)
        for function in pressed:
            self._press(function, source)
        self._choose_source()

    def act(self, obs: Observation) -> Array:
        actions, jog = still(self._env), self._jog()
        for goals, columns in zip(self._goals, twist_columns(self._env), strict=True):
            own = jog if goals is self._jogged else np.zeros(7)
            if own[:6].any() and not goals.held:
                goals.pose = goals.joint_pos = None
            if own[6]:
                goals.opening = None
            own = own + np.append(goals.twist(obs, self.settings.smoothing), goals.grip_rate(obs))
            actions[0, columns] = own[: columns.stop - columns.start]
        for keyboard in self._keyboards.values():
            keyboard.spend(self._env.ctrl_dt)
        return actions

    def joint_velocity(self, arm: int) -> Array | None:
        """Set while the joint sliders drive, in place of the twist."""
        return self._goals[arm].joint_velocity()

    def gizmo_pose(self, arm: int) -> Array | None:
        return self._goals[arm].pose

    def pad(self) -> PadFrame | None:
        if not self._pads:
            return None
        source = max(self._pads, key=lambda s: (s == self.source, bool(self._pads[s].levels)))
        pad, note = self._pads[source], ""
        assert pad.state
        if not pad.armed:
            note = "Let go of all sticks and buttons to start"
        elif pad.levels and self._sticks_ignored(pad):
            buttons = [
                bindings.CONTROL_NAMES[b]
                for b, does in self.pad_bindings.items()
                if does == "takeover"
            ]
            note = f"Hold {buttons[0]} to take over" if buttons else "Switch to teleop to drive"
        elif pad.levels and self.source not in (None, source):
            note = f"Waiting: {self.source} drives"
        axes = tuple(round(axis, 2) for axis in pad.state.axes)
        return PadFrame(pad.state.name, source, axes, pad.state.buttons, note)

    @property
    def _jogged(self) -> Goals:
        return self._goals[min(self.settings.arm, len(self._goals)) - 1]

    def _sticks_ignored(self, pad: PadDevice) -> bool:
        return self._other_decider and "takeover" not in dict(pad.levels)

    def _levels(self, source: str) -> list[tuple[str, float]]:
        pad, keyboard = self._pads.get(source), self._keyboards.get(source)
        levels = pad.levels if pad and not self._sticks_ignored(pad) else []
        return levels + (keyboard.levels if keyboard else [])

    def _choose_source(self) -> None:
        acting = [g.source for g in self._goals if g.held or g.opening is not None]
        for source in (*self._pads, *self._keyboards):
            if any(does in MOTIONS or does == "takeover" for does, _ in self._levels(source)):
                acting.append(source)
        if self.source not in acting:
            self.source = acting[0] if acting else None

    def _jog(self) -> Array:
        settings, jog, share = self.settings, np.zeros(7), 1.0
        for function, level in self._levels(self.source or ""):
            if function in MOTIONS:
                jog[MOTIONS[function][0]] += MOTIONS[function][1] * level
            elif function == "precision":
                share = settings.precision
        if not jog.any():
            return jog
        jog = share * jog.clip(-1, 1) * np.repeat([settings.speed, settings.spin, 1], [3, 3, 1])
        if settings.frame == "tool":
            to_world = rotations.conjugate(self._jogged.arm.state.ee_quat_xyzw[0])
            jog[:6] = rotations.twist_in_frame(to_world, jog[:6])
        elif settings.frame == "view":
            to_world = rotations.from_rotvec(np.array([0, 0, -self._yaw()]))
            jog[:6] = rotations.twist_in_frame(to_world, jog[:6])
        return jog

    def _yaw(self) -> float:
        """A local pad goes by the camera that moved last. The terminal's view is the world's."""
        otherwise = next(reversed(self._yaws.values()), 0.0) if self.source in self._pads else 0.0
        return self._yaws.get(self.source or "", otherwise)

    def _set_goal(self, goals: Goals, command: c.Drag | c.Grip | c.MoveJoint) -> None:
        arm, goals.source = goals.arm, command.source
        if isinstance(command, c.Drag):
            quat = np.array(command.quat_xyzw) / np.linalg.norm(command.quat_xyzw)
            goals.pose, goals.held, goals.joint_pos = np.r_[command.pos, quat], command.held, None
        elif isinstance(command, c.Grip):
            goals.opening = float(np.clip(command.opening, 0, 1)) if arm.gripper else None
        elif command.joint in range(len(arm.spec.joints)):
            if goals.joint_pos is None:
                goals.joint_pos, goals.pose = arm.state.joint_pos.copy(), None
            goals.joint_pos[0, command.joint] = command.position
            goals.joint_pos = goals.joint_pos.clip(arm.limits.lower, arm.limits.upper)
        else:
            raise InputError(f"{arm.spec.name} has no joint {command.joint}")

    def _press(self, function: str, source: str) -> None:
        goals = self._jogged
        if function in c.ACTIONS:
            self._requests.append(c.ACTIONS[function].command)
        elif function == "toggle_grip" and self.source in (None, source):
            opening = goals.arm["grip_target"][0, 0] if goals.opening is None else goals.opening
            self._set_goal(goals, c.Grip(source, float(opening < 0.5)))
