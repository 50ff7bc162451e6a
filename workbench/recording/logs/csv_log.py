"""A table with a column of times, and one for each joint's position and command."""

from pathlib import Path

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import InputError
from motrix_workbench.log_hints import LogHints
from motrix_workbench.recording.logs import units
from motrix_workbench.recording.logs.channels import Channel, Contents
from motrix_workbench.recording.logs.names import Names, listed, unit_in, words
from motrix_workbench.tables import Heading, Table

MAX_BYTES = 4 * 2**30
_TIMES = ("time", "t", "timestamp", "stamp", "elapsed", "datetime")  # the likeliest first
_JITTER = 0.1  # s by which rows may be out of order


def read_csv(path: Path, names: Names, hints: LogHints) -> Contents:
    def score(headings: list[Heading]) -> int:
        timed = _time_column(headings, hints) is not None
        return timed * sum(any(map(str.isalpha, heading.name)) for heading in headings)

    table = Table(path, MAX_BYTES, score)
    clock = _time_column(table.headings, hints)
    if clock is None:
        raise InputError(
            f"it has no header with a column {hints.time or 'time'}; "
            "name the column of times with --time COLUMN"
        )
    labels = [heading.name for heading in table.headings]
    labels[clock] = ""
    meanings = names.match(labels)
    if all(meaning.is_command for meaning in meanings.values()):
        raise names.nothing_in([label for label in labels if label])
    rows, lines = table.read([clock, *meanings], blanks=True, dates=clock)

    contents = Contents()
    if unused := [label for place, label in enumerate(labels) if label and place not in meanings]:
        contents.notes.append(f"Columns that are not used: {listed(unused)}.")
    timed = np.isfinite(rows[:, 0])
    if untimed := lines[~timed & np.isfinite(rows).any(axis=1)].tolist():
        contents.notes.append(f"{len(untimed)} rows have no time, from line {untimed[0]} on.")
    if timed.sum() < 2:
        raise InputError("it has fewer than two rows with a time")
    if not timed.all():
        rows, lines = rows[timed], lines[timed]
    time = _seconds(rows[:, 0], table.headings[clock], hints, contents.notes)
    _check_order(time, lines)
    for (place, meaning), values in zip(meanings.items(), rows.T[1:], strict=True):
        name, unit = table.headings[place]
        contents.channels.append(
            Channel(
                label=name, meaning=meaning, time=time, values=values, unit=unit or unit_in(name)
            )
        )
    return contents


def _time_column(headings: list[Heading], hints: LogHints) -> int | None:
    if hints.time:
        return next((i for i, heading in enumerate(headings) if heading.name == hints.time), None)
    ranks = {}
    for place, heading in enumerate(headings):
        parts = words(heading.name)
        telling = [word for word in parts if not units.time_unit(word)]
        if parts and not telling and heading.name.lower() not in ("s", "nsec", "nanosec"):
            ranks[place] = (2, 0)  # such as `seconds` or `millis`
        elif len(telling) <= 3 and (known := [_TIMES.index(w) for w in telling if w in _TIMES]):
            ranks[place] = (min(len(telling) - 1, 1), min(known))
    return min(ranks, key=ranks.__getitem__, default=None)


def _seconds(times: Array, heading: Heading, hints: LogHints, notes: list[str]) -> Array:
    unit = hints.time_unit or units.time_unit(heading.unit or ["", *words(heading.name)][-1])
    if unit is None and heading.unit:
        raise InputError(f"its times must be in s, ms, us or ns, not {heading.unit}")
    if unit is None:
        unit = units.infer_time_unit(times)
        if unit != "s":
            notes.append(f"Its times are read as {unit}.")
    return (times - times.min()) / units.PER_SECOND[unit]


def _check_order(time: Array, lines: Array) -> None:
    """Newest first is fine. A clock that starts again would shuffle two runs into one."""
    steps = np.diff(time)
    backwards = steps * np.sign(np.sign(steps).sum() + 0.5) < -_JITTER
    if backwards.any():
        row = backwards.argmax()
        raise InputError(
            f"at line {lines[row + 1]} its time jumps from {time[row]:g} s to {time[row + 1]:g} s; "
            "put each run in a file of its own"
        )
