"""From a log's units to s, rad and m. What the numbers leave open is asked, never guessed."""

from collections.abc import Mapping, Sequence

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import InputError
from motrix_workbench.log_hints import LogHints
from motrix_workbench.recording.logs.channels import Channel
from motrix_workbench.recording.logs.joints import Joint

PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_TIME_UNITS = {
    "s": ("s", "sec", "secs", "second", "seconds"),
    "ms": ("ms", "msec", "millis", "milliseconds"),
    "us": ("us", "µs", "μs", "usec", "micros", "microseconds"),
    "ns": ("ns", "nsec", "nanos", "nanosec", "nanoseconds"),
}
_ANGLES = dict.fromkeys(("rad", "radian", "radians"), "rad")
_ANGLES |= dict.fromkeys(("deg", "degree", "degrees", "°"), "deg") | {"%": "percent"}
_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_SLACK = {True: 0.6, False: 0.02}  # how far a real hinge or slider may be past the file's limits
_TURN = 2 * np.pi


def time_unit(word: str | None) -> str | None:
    return next((unit for unit, spellings in _TIME_UNITS.items() if word in spellings), None)


def infer_time_unit(times: Array) -> str:
    """By the date, if they count from 1970; or else by a rate of 2 Hz to 2 kHz."""
    steps = np.abs(np.diff(times))
    step = float(np.median(steps[steps > 0])) if steps.any() else 0.0
    for unit, count in PER_SECOND.items():
        if 1e9 < times[0] / count < 4e9 and 1e-5 < step / count < 10:
            return unit
    if step < 0.5:
        return "s"
    for unit, count in PER_SECOND.items():
        if step > 1 and step / count < 0.5:
            return unit
    raise InputError(
        f"its times rise by {step:g}, which could be in any unit, or count the rows; "
        "say which with --time-unit s, ms, us or ns"
    )


def to_si(
    channels: Sequence[Channel], joints: Mapping[str, Joint], hints: LogHints, notes: list[str]
) -> list[Array]:
    """Each channel's values. Measurements and commands may be in different units."""
    units = {}
    for command, kind in ((False, "measured angles"), (True, "commands")):
        unstated = [
            channel
            for channel in channels
            if channel.is_command == command and not channel.unit and joints[channel.joint].hinge
        ]
        of_arms = [channel for channel in unstated if joints[channel.joint].of_arm]
        units[command] = hints.units or _infer_angles(of_arms or unstated, joints)
        if unstated and not hints.units and units[command] == "deg":
            notes.append(f"The {kind} are read as degrees, since they are too large for radians.")
    return [
        _convert(channel, joints[channel.joint], units[channel.is_command], notes)
        for channel in channels
    ]


def _infer_angles(channels: Sequence[Channel], joints: Mapping[str, Joint]) -> str:
    def fit(scale: float) -> bool:
        return all(_fits(each.values * scale, joints[each.joint]) for each in channels)

    if fit(1.0):
        return "rad"
    largest = max(channels, key=lambda each: np.nanmax(np.abs(each.values)))
    peak = np.nanmax(np.abs(largest.values))
    if all(map(_from_lerobot, channels)) and peak <= 100.5:
        raise InputError(
            "LeRobot writes degrees, or -100 to 100 where use_degrees was off, and does not say "
            "which; say it with --units deg or --units percent"
        )
    if peak > _TURN + 1 and fit(np.pi / 180):
        return "deg"
    worst = next(each for each in channels if not _fits(each.values, joints[each.joint]))
    joint = joints[worst.joint]
    raise InputError(
        f"{worst.label!r} runs from {np.nanmin(worst.values):g} to {np.nanmax(worst.values):g}, "
        f"but {joint.name} goes from {joint.lower:.3g} to {joint.upper:.3g} rad; if it is the "
        "right joint, say its unit with --units rad or --units deg"
    )


def _fits(values: Array, joint: Joint) -> bool:
    lower, upper, slack = joint.lower, joint.upper, _SLACK[joint.hinge]
    if joint.hinge:  # many turns of an endless joint look like degrees
        lower, upper = max(lower, -2 * _TURN), min(upper, 2 * _TURN)
    return bool(lower - slack <= np.nanmin(values) and np.nanmax(values) <= upper + slack)


def _from_lerobot(channel: Channel) -> bool:
    return channel.label.endswith(".pos")


def _convert(channel: Channel, joint: Joint, angles: str, notes: list[str]) -> Array:
    values, stated = channel.values, channel.unit
    if joint.grip and not stated and _from_lerobot(channel):
        # Beside degrees or percent a gripper goes from 0 to 100; in our own exports, to 1.
        peak, (closed, opened) = np.nanmax(values), joint.grip
        if angles != "rad" or peak > _TURN:
            return closed + values / 100 * (opened - closed)
        if peak < 1.05:
            _note(notes, f"{channel.label} is read as an opening from 0 to 1.")
            return closed + values * (opened - closed)
    if not joint.hinge:
        if stated is None and not _fits(values, joint) and _fits(values / 1000, joint):
            notes.append(f"{channel.label} is read as mm, since it is too large for metres.")
            stated = "mm"
        if (stated or "m") not in _LENGTHS:
            raise InputError(f"{channel.label!r} slides, so it must be in m or mm, not {stated}")
        return values * _LENGTHS[stated or "m"]
    if stated and stated not in _ANGLES:
        raise InputError(f"{channel.label!r} turns, so it must be in rad or deg, not {stated}")
    unit = _ANGLES[stated] if stated else angles
    if unit == "percent":
        if not np.isfinite([joint.lower, joint.upper]).all():
            raise InputError(f"{joint.name} has no range in the file, so percent means nothing")
        _note(notes, "Percent is of the file's joint ranges, which the calibrated ones may not be.")
        return joint.lower + (values + 100) / 200 * (joint.upper - joint.lower)
    return np.radians(values) if unit == "deg" else values


def _note(notes: list[str], text: str) -> None:
    if text not in notes:
        notes.append(text)
