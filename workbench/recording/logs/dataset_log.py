"""LeRobot's datasets, of format 2 or 3. Their Parquet files are read without LeRobot or torch."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from motrix_workbench import files
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import InputError, summary
from motrix_workbench.log_hints import LogHints
from motrix_workbench.recording.logs.channels import BETWEEN_EPISODES, Channel, Contents
from motrix_workbench.recording.logs.names import Names, listed

STATE, ACTION = "observation.state", "action"


def read_dataset(path: Path, names: Names, hints: LogHints) -> Contents:
    try:
        info = orjson.loads(files.read_text(path / "meta" / "info.json", 2**24))
        features = {
            key: info["features"][key] for key in (STATE, ACTION) if key in info["features"]
        }
        if STATE not in features:
            raise InputError(f"it has no {STATE}, but {listed(list(info['features']))}")
        labels = {key: _labels(feature) for key, feature in features.items()}
        episodes, frames, columns = _read_rows(path, list(features), hints.episode)
        time, starts = _end_to_end(episodes, frames / float(info["fps"]))
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"it cannot be read as a LeRobot dataset: {summary(error)}") from None

    contents = Contents(episode_starts=starts)
    for key, rows in columns.items():
        if rows.shape[1] != len(labels[key]):
            raise InputError(f"its {key} has {rows.shape[1]} numbers, but {len(labels[key])} names")
        meanings = names.match(labels[key])
        if key == STATE and not meanings:
            raise names.nothing_in(labels[key])
        if unused := [label for place, label in enumerate(labels[key]) if place not in meanings]:
            contents.notes.append(f"Not used of {key}: {listed(unused)}.")
        for place, meaning in meanings.items():
            channel = Channel(
                label=labels[key][place].removesuffix(".pos") + ".pos",  # so it has LeRobot's units
                meaning=replace(meaning, is_command=key == ACTION),
                time=time,
                values=rows[:, place],
            )
            contents.channels.append(channel)
    if len(starts) > 1:
        contents.notes.append(f"{len(starts)} episodes follow each other; --episode N takes one.")
    return contents


def _labels(feature: dict[str, Any]) -> list[str]:
    labels = feature.get("names") or [f"q{index}" for index in range(feature["shape"][0])]
    if isinstance(labels, dict):  # as {"motors": [...]}
        labels = [label for group in labels.values() for label in group]
    return [str(label) for label in labels]


def _read_rows(
    path: Path, keys: list[str], episode: int | None
) -> tuple[Array, Array, dict[str, Array]]:
    """Each row's episode and frame, and those features, in the order of time."""
    if not (sources := sorted((path / "data").rglob("*.parquet"))):
        raise InputError("it has no Parquet file under data")
    columns = ["episode_index", "frame_index", *keys]
    table = pa.concat_tables(pq.read_table(source, columns=columns) for source in sources)
    table = table.sort_by([("episode_index", "ascending"), ("frame_index", "ascending")])
    episodes, frames = (table[name].to_numpy() for name in columns[:2])
    kept = np.ones(len(episodes), bool) if episode is None else episodes == episode
    if not kept.any():
        known = f"{episodes[0]} to {episodes[-1]}" if len(episodes) else "none"
        raise InputError(f"it has no episode {episode or 0}; its episodes are {known}")
    values = {
        key: table[key].combine_chunks().flatten().to_numpy(zero_copy_only=False) for key in keys
    }
    rows = {key: flat.reshape(len(kept), -1)[kept].astype(float) for key, flat in values.items()}
    return episodes[kept], frames[kept], rows


def _end_to_end(episodes: Array, seconds: Array) -> tuple[Array, list[float]]:
    """One clock for all episodes, and when each starts on it."""
    _, firsts, order = np.unique(episodes, return_index=True, return_inverse=True)
    lengths = np.maximum.reduceat(seconds, firsts) + BETWEEN_EPISODES
    time = seconds + np.append(0, np.cumsum(lengths))[order]
    return time, time[firsts].tolist()
