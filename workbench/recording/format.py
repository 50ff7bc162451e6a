"""A moment as JSON, and back. docs/recordings.md states the format."""

import base64
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from importlib.metadata import version
from itertools import compress
from typing import Any

import numpy as np
import orjson

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.description import EnvDescription
from motrix_workbench.diagnostics.views import Reason
from motrix_workbench.envs import Env
from motrix_workbench.recording.moment import Event, Moment, Signal
from motrix_workbench.settings import Value

VERSION = 2
NAME = "motrix-workbench"  # of the metadata record that holds the header
SETTINGS_EVERY = 50  # moments: a reader that seeks finds the settings at most this far back
_PLAIN = {  # fields of a moment that JSON takes as they are, and their types there
    "time": "number",
    "stepped": "boolean",
    "begins": "string",
    "done": "boolean",
    "controller": "string",
    "decider": "string",
    "driver": "string",
    "episode": "integer",
    "episode_return": "number",
    "outcome": "string",
    "branch": "integer",
    "judged": "integer",
}


@dataclass(frozen=True, kw_only=True)
class Header(EnvDescription):
    env: str
    version: int
    model_sha256: str
    engine: str
    workbench: str

    @classmethod
    def of(cls, env: Env) -> "Header":
        in_use: dict[str, Any] = {
            "env": env.name,
            "seed": env.seed,
            "ctrl_dt": env.ctrl_dt,
            "sim_dt": env.scene.sim_dt,
            "cameras": env.cameras.names,
            "added_cameras": tuple(env.cameras.added.values()),
            "image_size": env.cameras.size,
        }
        return cls(
            **env.description.portable() | in_use,
            version=VERSION,
            model_sha256=env.scene.robot.sha256,
            engine=f"motrixsim {version('motrixsim')}",
            workbench=version("motrix-workbench"),
        )


def _path(signal: Signal) -> tuple[str, str, str]:
    """`privileged.ee_pos.x` is at ["privileged"]["ee_pos"]["x"], and `action.vx` one level up."""
    group, _, term = signal.term.partition(".")
    return group, term, signal.name[len(signal.term) + 1 :]


def _nest(leaves: Iterable[tuple[tuple[str, str, str], Any]]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for (group, term, label), leaf in leaves:
        node = tree.setdefault(group, {})
        (node.setdefault(term, {}) if term else node)[label] = leaf
    return tree


def _present(values: dict[str, Any]) -> dict[str, Any]:
    """Foxglove's schemas allow no null, so what has no value is left out."""
    return {
        name: value
        for name, value in values.items()
        if value is not None and not (isinstance(value, float) and not math.isfinite(value))
    }


def _encode_array(row: Array) -> dict[str, Any]:
    """Through Python's numbers, every finite one of up to 64 bits comes back exactly."""
    if row.size and row.itemsize <= 8 and (row.dtype.kind != "f" or np.isfinite(row).all()):
        return {"dtype": row.dtype.name, "data": row.tolist()}
    packed = base64.b64encode(row.tobytes()).decode()
    return {"dtype": row.dtype.str, "shape": row.shape, "base64": packed}


def _decode_array(entry: dict[str, Any]) -> Array:
    if (dtype := np.dtype(entry["dtype"])).kind not in "biuf":
        raise ValueError("a state holds more than numbers")
    if "data" in entry:
        return np.array([entry["data"]], dtype)
    return np.frombuffer(base64.b64decode(entry["base64"]), dtype).reshape(1, *entry["shape"])


class Encoder:
    """For one list of signals. Differences are left out, since a reader can subtract."""

    def __init__(self, signals: tuple[Signal, ...]):
        self._kept = [i for i, s in enumerate(signals) if not s.term.startswith("difference.")]
        self._signals = [signals[i] for i in self._kept]
        self._paths = [_path(signal) for signal in self._signals]

    def schema(self) -> bytes:
        def described(node: dict[str, Any] | Signal) -> dict[str, Any]:
            if isinstance(node, Signal):
                return _present({"type": "number", "description": node.unit, "bounds": node.bounds})
            return {"type": "object", "properties": {k: described(v) for k, v in node.items()}}

        properties: dict[str, Any] = {name: {"type": kind} for name, kind in _PLAIN.items()}
        words = {name: {"type": "string"} for name in ("cause", "text")}
        properties["reason"] = {"type": "object", "properties": words}
        properties["signals"] = described(_nest(zip(self._paths, self._signals, strict=True)))
        return orjson.dumps({"type": "object", "properties": properties})

    def encode(self, moment: Moment, with_settings: bool) -> bytes:
        message = _present({name: getattr(moment, name) for name in _PLAIN})
        values = moment.values[self._kept]
        leaves = zip(self._paths, values, strict=True)
        message["signals"] = _nest(compress(leaves, np.isfinite(values).tolist()))
        message["state"] = {
            name: _encode_array(rows[0, ...]) for name, rows in moment.snapshot.items()
        }
        message["events"] = [asdict(event) for event in moment.events]
        if moment.reason:
            message["reason"] = _present(vars(moment.reason))
        if with_settings:
            message["settings"] = moment.settings
        return orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY, default=np.ndarray.tolist)


class Decoder:
    """For the messages of one schema. Version 1 has null where version 2 leaves a field out."""

    def __init__(self, schema: bytes, ctrl_dt: float):
        self._ctrl_dt, self._terms, signals = ctrl_dt, list[tuple[str, str, list[str]]](), []
        for group, node in orjson.loads(schema)["properties"]["signals"]["properties"].items():
            children = node["properties"]
            nested = all("properties" in child for child in children.values())
            for term, leaves in children.items() if nested else [("", node)]:
                name = f"{group}.{term}" if term else group
                self._terms.append((group, term, list(leaves["properties"])))
                for label, leaf in leaves["properties"].items():
                    bounds = tuple(leaf["bounds"]) if "bounds" in leaf else None
                    signals.append(
                        Signal(f"{name}.{label}", leaf["description"], name, None, bounds)
                    )
        self.signals = tuple(signals)

    def decode(self, data: bytes, time: float, settings: dict[str, Value]) -> Moment:
        """`settings` are those of the moment before, and `time` is on the recording's clock."""
        message, values = orjson.loads(data), list[float | None]()
        for group, term, labels in self._terms:
            node = message["signals"].get(group, {})
            values += map((node.get(term, {}) if term else node).get, labels)
        changed = message.get("settings", settings)
        plain: dict[str, Any] = {"episode_return": np.nan}
        plain |= _present({name: message.get(name) for name in _PLAIN} | {"time": time})
        # What happened while a step was being decided belongs to the time before that step.
        earliest = time - self._ctrl_dt * message["stepped"]
        events = (
            Event(
                **event | {"time": time if event["time"] == message["time"] else round(earliest, 9)}
            )
            for event in message["events"]
        )
        return Moment(
            **plain,
            tick=round(message["time"] / self._ctrl_dt),
            snapshot={name: _decode_array(entry) for name, entry in message["state"].items()},
            settings=settings if changed == settings else changed,
            reason=_decode_reason(message["reason"]) if "reason" in message else None,
            signals=self.signals,
            values=np.array(values, np.float32),  # None becomes NaN
            events=tuple(events),
        )


def _decode_reason(entry: dict[str, Any]) -> Reason:
    known = {field.name: entry[field.name] for field in fields(Reason) if field.name in entry}
    if "point" in known:
        known["point"] = np.array(known["point"], np.float32)
    return Reason(**known)
