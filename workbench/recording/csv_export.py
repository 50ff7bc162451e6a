"""A row for each step."""

import csv
from pathlib import Path

import numpy as np

from motrix_workbench.recording.episodes import OBSERVED, Columns, KeptEpisodes

_LEADING = ("time [s]", "episode", "episode_success", "decider", "controller", "driver")


def write_csv(path: Path, episodes: KeptEpisodes) -> None:
    seen = Columns(s for s in episodes.signals if s.name.startswith(OBSERVED))
    caused = Columns(s for s in episodes.signals if not s.name.startswith(OBSERVED))
    names = [f"{s.name} [{s.unit}]" if s.unit else s.name for s in seen.signals + caused.signals]
    with path.open("w", newline="", encoding="utf-8-sig") as file:  # the mark tells Excel so
        rows = csv.writer(file)
        rows.writerow([*_LEADING, *map(_text, names)])
        for before, after in episodes.transitions():
            who = (_text(name or "") for name in (after.decider, after.controller, after.driver))
            numbers = np.concatenate([seen(before), caused(after)]).tolist()
            cells = ("" if x != x else f"{x:.9g}" for x in numbers)
            success = int(episodes.successes[after.episode])
            rows.writerow([before.time, after.episode, success, *who, *cells])


def _text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
