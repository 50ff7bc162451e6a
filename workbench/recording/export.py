"""A recording as CSV, or as HDF5 in robomimic's layout. Both stream, in constant memory."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from itertools import groupby, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from motrix_workbench import files
from motrix_workbench.errors import InputError, missing_extra
from motrix_workbench.loop.frames import Signal
from motrix_workbench.loop.moment import Moment
from motrix_workbench.recording.reader import Recording

Transition = tuple[Moment, Moment]  # what the decider saw, and what its action led to
Progress = Callable[[Iterable[Moment], str], Iterable[Moment]]
_OBSERVED = ("privileged.", "controller.", "policy.")
_BLOCK = 256  # rows written to HDF5 at a time


def export(
    recording: Recording,
    out: Path,
    *,
    successes_only: bool = False,
    overwrite: bool = False,
    progress: Progress = lambda moments, _: moments,
) -> int:
    """Returns the number of episodes written. Discarded ones are left out."""
    writers = {".csv": _write_csv, ".hdf5": _write_hdf5, ".h5": _write_hdf5}
    if out.suffix.lower() not in writers:
        raise InputError(f"{out}: the name must end in one of {', '.join(writers)}")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; choose another name, or pass --overwrite")
    successes, signals = _survey(progress(recording.moments(), "Reading"), successes_only)
    if not successes:
        raise InputError(f"{recording.path} has no {'successful ' * successes_only}episode")
    transitions = (
        (before, after)
        for before, after in pairwise(progress(recording.moments(), "Writing"))
        if after.stepped and after.episode in successes
    )
    # Written beside it first, so that a failure leaves no half of a file and spoils no old one.
    partial = out.with_name(f".{out.name}.partial")
    files.create(partial, overwrite=True).close()
    try:
        writers[out.suffix.lower()](partial, recording, transitions, successes, signals)
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)
    return len(successes)


def _survey(
    moments: Iterable[Moment], successes_only: bool
) -> tuple[dict[int, bool], list[Signal]]:
    """Whether each episode that is kept succeeded, by its mark or else by the task's rule."""
    successes: dict[int, bool] = {}
    layouts: dict[int, dict[int, tuple[Signal, ...]]] = {}
    current, column = None, 0
    for moment in moments:
        if moment.signals is not current:
            current, column = moment.signals, [s.name for s in moment.signals].index("loop.success")
        if moment.stepped:
            layouts.setdefault(moment.episode, {})[id(current)] = moment.signals
            successes[moment.episode] = successes.get(moment.episode, False) or bool(
                moment.values[column]
            )
        if moment.outcome == "discard":
            successes.pop(moment.episode, None)
        elif moment.outcome and moment.episode in successes:
            successes[moment.episode] = True
    kept = {episode: won for episode, won in successes.items() if won or not successes_only}
    used = {key: layout for episode in kept for key, layout in layouts[episode].items()}
    return kept, list(dict.fromkeys(signal for layout in used.values() for signal in layout))


class _Columns:
    """Picks signals from moments, whichever list of signals each has. NaN for one it lacks."""

    def __init__(self, signals: Iterable[Signal]):
        self.signals, self._indices = list(signals), dict[int, list[int]]()

    def __call__(self, moment: Moment) -> np.ndarray:
        if (key := id(moment.signals)) not in self._indices:
            index = {signal: i for i, signal in enumerate(moment.signals)}
            self._indices[key] = [index.get(signal, -1) for signal in self.signals]
        return np.append(moment.values, np.float32("nan"))[self._indices[key]]


def _text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _write_csv(
    path: Path,
    recording: Recording,
    transitions: Iterable[Transition],
    successes: dict[int, bool],
    signals: list[Signal],
) -> None:
    seen = _Columns(s for s in signals if s.name.startswith(_OBSERVED))
    caused = _Columns(s for s in signals if not s.name.startswith(_OBSERVED))
    names = [f"{s.name} [{s.unit}]" if s.unit else s.name for s in seen.signals + caused.signals]
    with path.open("w", newline="", encoding="utf-8-sig") as file:  # the mark tells Excel so
        rows = csv.writer(file)
        rows.writerow(
            [
                "time [s]",
                "episode",
                "episode_success",
                "decider",
                "controller",
                "driver",
                *map(_text, names),
            ]
        )
        for before, after in transitions:
            who = (_text(name or "") for name in (after.decider, after.controller, after.driver))
            numbers = np.concatenate([seen(before), caused(after)]).tolist()
            cells = ("" if x != x else f"{x:.9g}" for x in numbers)
            rows.writerow([before.time, after.episode, int(successes[after.episode]), *who, *cells])


def _write_hdf5(
    path: Path,
    recording: Recording,
    transitions: Iterable[Transition],
    successes: dict[int, bool],
    signals: list[Signal],
) -> None:
    try:
        import h5py
    except ImportError:
        raise missing_extra("HDF5 export", "hdf5") from None

    terms = {term: _Columns(group) for term, group in _by_term(signals).items()}
    observed = {
        term.replace(".", "_"): pick for term, pick in terms.items() if term.startswith(_OBSERVED)
    }
    pick_actions = terms["action"]
    by_name = {signal.name: signal for signal in signals}
    outcome = _Columns(by_name[name] for name in ("reward.total", "loop.takeover", "loop.success"))

    def datasets(block: list[Transition]) -> Iterator[tuple[str, Any]]:
        befores, afters = zip(*block, strict=True)
        reward, takeover, success = np.array([outcome(after) for after in afters]).T
        if np.isnan(actions := [pick_actions(after) for after in afters]).any():
            raise InputError(
                f"{recording.path} used controllers with different actions, which one HDF5 file "
                "cannot hold; export it as CSV"
            )
        yield "actions", actions
        yield "states", [np.r_[m.snapshot["dof_pos"][0], m.snapshot["dof_vel"][0]] for m in befores]
        yield from {
            "rewards": reward,
            "takeover": takeover > 0,
            "dones": (success > 0).astype(int),
        }.items()
        for name, pick in observed.items():
            yield f"obs/{name}", [pick(moment) for moment in befores]
            yield f"next_obs/{name}", [pick(moment) for moment in afters]

    with h5py.File(path, "w") as file:
        data, total = file.create_group("data"), 0
        for index, (episode, steps) in enumerate(
            groupby(transitions, lambda pair: pair[1].episode)
        ):
            demo = data.create_group(f"demo_{index}")
            for block in iter(lambda steps=steps: list(islice(steps, _BLOCK)), []):  # type: ignore[misc]
                for name, rows in datasets(block):
                    _extend(demo, name, np.asarray(rows))
            demo["dones"][-1] = 1
            demo.attrs.update(num_samples=len(demo["dones"]), success=successes[episode])
            total += len(demo["dones"])
        env_args = {
            "env_name": recording.header.env,
            "type": 2,
            "env_kwargs": asdict(recording.header),
        }
        columns = {
            name: [f"{s.name} [{s.unit}]" for s in pick.signals]
            for name, pick in (observed | {"actions": pick_actions}).items()
        }
        data.attrs.update(total=total, env_args=json.dumps(env_args), columns=json.dumps(columns))


def _by_term(signals: list[Signal]) -> dict[str, list[Signal]]:
    terms: dict[str, list[Signal]] = {}
    for signal in signals:
        terms.setdefault(signal.term, []).append(signal)
    return terms


def _extend(group: Any, name: str, rows: np.ndarray) -> None:
    if name not in group:
        shape = rows.shape[1:]
        group.create_dataset(
            name, data=rows, maxshape=(None, *shape), chunks=(min(len(rows), 64), *shape)
        )
    else:
        group[name].resize(len(group[name]) + len(rows), axis=0)
        group[name][-len(rows) :] = rows
