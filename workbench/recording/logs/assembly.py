"""From channels, each with its own times and unit, to one `Log`."""

from collections.abc import Mapping

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.log import Log
from motrix_workbench.errors import InputError
from motrix_workbench.log_hints import LogHints
from motrix_workbench.recording.logs.channels import Contents
from motrix_workbench.recording.logs.joints import Joint
from motrix_workbench.recording.logs.units import to_si

MAX_SECONDS = 24 * 3600
_GAP, _GAP_SAMPLES = 0.25, 5  # a silence is a gap if it is longer than both: in s, and in samples

Series = tuple[Array, Array]  # rising times, and their values


def assemble(name: str, contents: Contents, joints: Mapping[str, Joint], hints: LogHints) -> Log:
    notes = list(contents.notes)
    channels = [channel for channel in contents.channels if np.isfinite(channel.values).any()]
    measured: dict[str, Series] = {}
    commands: dict[str, Series] = {}
    for channel, values in zip(channels, to_si(channels, joints, hints, notes), strict=True):
        meaning = channel.meaning
        series = commands if meaning.is_command else measured
        series[meaning.joint] = _in_order(channel.time, (meaning.sign * values).astype(np.float32))
    order = tuple(joint for joint in joints if joint in measured)
    if not any(joints[joint].of_arm for joint in order):
        raise InputError("it has no measured position of any of the arm's joints")
    time = _all_times([measured[joint] for joint in order])
    if len(time) < 2:
        raise InputError("it has fewer than two samples")
    if time[-1] - time[0] > MAX_SECONDS:
        raise InputError(f"it spans {time[-1] - time[0]:.4g} s, and the limit is a day")

    position = np.full((len(time), len(order)), np.nan, np.float32)
    command_time = _all_times([commands[joint] for joint in order if joint in commands])
    if len(command_time) and (command_time[0] > time[-1] or command_time[-1] < time[0] - 3600):
        raise InputError("its commands and its measurements are on different clocks")
    if len(command_time) and command_time[0] > time[0]:
        command_time = np.append(time[0], command_time)
    command = np.full((len(command_time), len(order)), np.nan, np.float32)
    for column, joint in enumerate(order):
        times, values = measured[joint]
        position[slice(None) if len(times) == len(time) else time.searchsorted(times), column] = (
            values
        )
        if joint in commands:  # until its first command, a joint is held where it was found
            sent, wanted = commands[joint]
            command[:, column] = np.append(values[0], wanted)[
                sent.searchsorted(command_time, "right")
            ]

    steps = np.diff(time)
    gaps = np.flatnonzero(steps > max(_GAP, _GAP_SAMPLES * np.median(steps))) + 1
    episodes = time.searchsorted(contents.episode_starts)
    if len(unexplained := np.setdiff1d(gaps, episodes)):
        notes.append(
            f"Gaps: {len(unexplained)}, the first at {time[unexplained[0] - 1] - time[0]:.2f} s. "
            "After each, the simulation starts again from the measured state."
        )
    starts = sorted({0, *gaps.tolist(), *episodes.tolist()} - {len(time)})
    return Log(
        name=name,
        joints=order,
        time=time - time[0],
        position=position,
        command_time=_early_after_gaps(command_time, time, starts[1:]) - time[0],
        command=command,
        starts=tuple(starts),
        notes=(*notes, *_what_is_missing(joints, measured, commands)),
    )


def _early_after_gaps(command_time: Array, time: Array, starts: list[int]) -> Array:
    """Where commands broke off too, a delayed servo must not get those from before the gap."""
    moved = command_time.copy()
    for start in starts:
        next_one = command_time.searchsorted(time[start - 1], "right")
        if next_one < len(command_time) and abs(command_time[next_one] - time[start]) < 1e-6:
            moved[next_one] = time[start - 1] + 1e-6
    return moved


def _in_order(time: Array, values: Array) -> Series:
    """Of several values at one time, the last counts."""
    if not (known := np.isfinite(values)).all():
        time, values = time[known], values[known]
    if (np.diff(time) > 0).all():
        return time, values
    rising, last = np.unique(time[::-1], return_index=True)
    return rising, values[::-1][last]


def _all_times(series: list[Series]) -> Array:
    merged: Array = np.empty(0)
    for time, _values in series:
        if not np.array_equal(time, merged):
            merged = np.union1d(merged, time)
    return merged


def _what_is_missing(
    joints: Mapping[str, Joint], measured: Mapping[str, Series], commands: Mapping[str, Series]
) -> list[str]:
    of_arms, notes = [name for name, joint in joints.items() if joint.of_arm], []
    if absent := [name for name in of_arms if name not in measured]:
        notes.append(f"Not measured, and so kept at home: {', '.join(absent)}.")
    unsent = [name for name in of_arms if name in measured and name not in commands]
    if commands and unsent:
        notes.append(f"Without commands, and so sent their measured angles: {', '.join(unsent)}.")
    return notes
