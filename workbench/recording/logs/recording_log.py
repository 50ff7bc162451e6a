"""Our own recordings: of a mirrored arm if they have one, and else of the simulated arm."""

from array import array
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from motrix_workbench.recording.logs.channels import BETWEEN_EPISODES, Channel, Contents
from motrix_workbench.recording.logs.names import Names
from motrix_workbench.recording.moment import Columns, Signal
from motrix_workbench.recording.reader import Recording

READ_AT = Signal("measured.clock.read_at", "s", "measured.clock")  # of a mirrored arm


def is_mirrored(recording: Recording) -> bool:
    return any(signal.name == READ_AT.name for signal in next(recording.moments()).signals)


def read_recording(path: Path, names: Names) -> Contents:
    recording = Recording(path)
    signals = next(recording.moments()).signals
    mirrored = is_mirrored(recording)
    terms = ("privileged.joint_pos", "controller.joint_command")
    if mirrored:
        terms = ("measured.joint_pos", "command.joint_pos")
    measured, commands = ([s for s in signals if s.term.startswith(term)] for term in terms)

    contents, pick = Contents(notes=list(recording.losses)), Columns([*measured, *commands])
    times, values, branch, delay = array("d"), array("f"), None, 0.0
    for moment in recording.moments():
        if mirrored:  # it has a clock of its own, which pauses and rewinds do not touch
            times.append(moment.value(READ_AT.name))
        else:
            if moment.branch != branch or moment.begins:
                branch, delay = moment.branch, delay + BETWEEN_EPISODES
                contents.episode_starts.append(moment.time + delay)
            elif not moment.stepped:
                continue
            times.append(moment.time + delay)
        values.frombytes(pick(moment).astype(np.float32).tobytes())
    time = np.frombuffer(times)
    rows = np.frombuffer(values, np.float32).reshape(len(time), -1).copy()
    rows[np.isnan(time)] = np.nan
    sent = time
    if not mirrored:  # a moment has the command of the step that led to it
        sent = time - recording.header.ctrl_dt
        rows[np.isin(time, contents.episode_starts), len(measured) :] = np.nan
        contents.notes.append(
            "Its commands are the joint positions that the controller wanted. Only under native "
            "were these sent as they are; other controllers add what the model expects."
        )

    for group, columns, is_command in (
        (measured, rows.T[: len(measured)], False),
        (commands, rows.T[len(measured) :], True),
    ):
        for place, meaning in names.match(_joints(group)).items():
            channel = Channel(
                label=group[place].name,
                meaning=replace(meaning, is_command=is_command),
                time=sent if is_command else time,
                values=columns[place],
                unit=group[place].unit,
            )
            contents.channels.append(channel)
    if not contents.channels:
        raise names.nothing_in(_joints(measured))
    return contents


def _joints(signals: Sequence[Signal]) -> list[str]:
    """Arms that share a joint each have a signal of it; the first counts."""
    names = [signal.name.removeprefix(f"{signal.term}.") for signal in signals]
    return ["" if name in names[:place] else name for place, name in enumerate(names)]
