"""A row for each step."""

import csv
import io
import math
from typing import BinaryIO

import numpy as np

from motrix_workbench.recording.demos import JOINT_COMMAND, OBSERVED, Demos
from motrix_workbench.recording.moment import Columns, Signal

_LEADING = ("time [s]", "episode", "episode_success", "decider", "controller", "driver")
_TRAILING = ("attempt", "verdict")


def write_csv(file: BinaryIO, demos: Demos, signals: list[Signal]) -> None:
    seen = Columns(filter(_is_seen, signals))
    caused = Columns(signal for signal in signals if not _is_seen(signal))
    names = [f"{s.name} [{s.unit}]" if s.unit else s.name for s in seen.signals + caused.signals]
    with io.TextIOWrapper(file, "utf-8-sig", newline="") as text:  # the mark tells Excel so
        rows = csv.writer(text)
        rows.writerow([*_LEADING, *map(_text, names), *_TRAILING])
        for attempt in demos.chosen:
            leading = (attempt.episode, int(attempt.verdict == "success"))
            for index, step in enumerate(demos.steps(attempt)):
                if index == 0:
                    start = step.seen.time
                time = round(start + index * demos.recording.header.ctrl_dt, 9)
                result = step.result
                who = (_text(n or "") for n in (result.decider, result.controller, result.driver))
                numbers = np.concatenate([seen(step.seen), caused(result)]).tolist()
                cells = ("" if math.isnan(x) else f"{x:.9g}" for x in numbers)
                rows.writerow([time, *leading, *who, *cells, attempt.number, attempt.verdict])


def _is_seen(signal: Signal) -> bool:
    return signal.name.startswith(OBSERVED) and not signal.name.startswith(JOINT_COMMAND)


def _text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
