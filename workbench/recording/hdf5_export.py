"""A group for each episode, in robomimic's layout."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np

from motrix_workbench.errors import InputError, missing_extra
from motrix_workbench.recording.episodes import OBSERVED, Columns, KeptEpisodes, Transition
from motrix_workbench.recording.moment import Signal

_BLOCK = 256  # rows written at a time


def write_hdf5(path: Path, episodes: KeptEpisodes) -> None:
    try:
        import h5py
    except ImportError:
        raise missing_extra("HDF5 export", "hdf5") from None

    recording, signals = episodes.recording, episodes.signals
    terms = {term: Columns(group) for term, group in _by_term(signals).items()}
    observed = {
        term.replace(".", "_"): pick for term, pick in terms.items() if term.startswith(OBSERVED)
    }
    pick_actions = terms["action"]
    by_name = {signal.name: signal for signal in signals}
    outcome = Columns(by_name[name] for name in ("reward.total", "loop.takeover", "loop.success"))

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
        yield "rewards", reward
        yield "takeover", takeover > 0
        yield "dones", (success > 0).astype(int)
        for name, pick in observed.items():
            yield f"obs/{name}", [pick(moment) for moment in befores]
            yield f"next_obs/{name}", [pick(moment) for moment in afters]

    with h5py.File(path, "w") as file:
        data, total = file.create_group("data"), 0
        by_episode = groupby(episodes.transitions(), lambda pair: pair[1].episode)
        for index, (episode, steps) in enumerate(by_episode):
            demo = data.create_group(f"demo_{index}")
            while block := list(islice(steps, _BLOCK)):
                for name, rows in datasets(block):
                    _extend(demo, name, np.asarray(rows))
            demo["dones"][-1] = 1
            demo.attrs.update(num_samples=len(demo["dones"]), success=episodes.successes[episode])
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
