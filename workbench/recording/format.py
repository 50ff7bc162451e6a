"""A moment as JSON, and back. docs/recordings.md states the format."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import orjson

from motrix_workbench.description import EnvDescription
from motrix_workbench.envs import Env
from motrix_workbench.recording.moment import Event, Moment, Signal
from motrix_workbench.settings import Value

VERSION = 1
NAME = "motrix-workbench"  # of the metadata record that holds the header
SETTINGS_EVERY = 50  # moments: a reader that seeks finds the settings at most this far back
_PLAIN = ("stepped", "controller", "decider", "driver", "episode", "episode_return", "outcome")
_DTYPES = ("float32", "float64", "int32", "int64", "bool")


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
        }
        return cls(
            **env.description.portable() | in_use,
            version=VERSION,
            model_sha256=env.scene.robot.sha256,
            engine=engine_version(),
            workbench=version("motrix-workbench"),
        )


def engine_version() -> str:
    return f"motrixsim {version('motrixsim')}"


def label(signal: Signal) -> str:
    return signal.name[len(signal.term) + 1 :]


def _nest(leaves: Iterable[tuple[Signal, Any]]) -> dict[str, Any]:
    """`privileged.ee_pos.x` goes to ["privileged"]["ee_pos"]["x"]."""
    tree: dict[str, Any] = {}
    terms: dict[str, dict[str, Any]] = {}
    for signal, leaf in leaves:
        if signal.term not in terms:
            group, _, term = signal.term.partition(".")
            node = tree.setdefault(group, {})
            terms[signal.term] = node.setdefault(term, {}) if term else node
        terms[signal.term][label(signal)] = leaf
    return tree


class Encoder:
    """For one list of signals. Differences are left out, since a reader can subtract."""

    def __init__(self, signals: tuple[Signal, ...]):
        self._kept = [i for i, s in enumerate(signals) if not s.term.startswith("difference.")]
        self.signals = [signals[i] for i in self._kept]

    def schema(self) -> bytes:
        def described(node: dict[str, Any] | str) -> dict[str, Any]:
            if isinstance(node, str):
                return {"type": "number", "description": node}
            return {"type": "object", "properties": {k: described(v) for k, v in node.items()}}

        types = ("boolean", "string", "string", "string", "integer", "number", "string")
        properties = {name: {"type": kind} for name, kind in zip(_PLAIN, types, strict=True)}
        properties["time"] = {"type": "number", "description": "s"}
        properties["signals"] = described(_nest((s, s.unit) for s in self.signals))
        return orjson.dumps({"type": "object", "properties": properties})

    def encode(self, moment: Moment, with_settings: bool) -> bytes:
        message = {name: getattr(moment, name) for name in ("time", *_PLAIN)}
        message["signals"] = _nest(zip(self.signals, moment.values[self._kept], strict=True))
        # Through Python's floats, every float32 comes back exactly.
        message["state"] = {
            name: {"dtype": rows.dtype.name, "data": rows[0].tolist()}
            for name, rows in moment.snapshot.items()
        }
        message["events"] = [asdict(event) for event in moment.events]
        if with_settings:
            message["settings"] = moment.settings
        return orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY)


class Decoder:
    def __init__(self, schema: bytes):
        signals = []
        for group, node in orjson.loads(schema)["properties"]["signals"]["properties"].items():
            for key, child in node["properties"].items():
                if leaves := child.get("properties"):
                    term = f"{group}.{key}"
                    signals += [
                        Signal(f"{term}.{k}", v["description"], term) for k, v in leaves.items()
                    ]
                else:
                    signals.append(Signal(f"{group}.{key}", child["description"], group))
        self.signals = tuple(signals)

    def decode(self, data: bytes, time: float, settings: dict[str, Value]) -> Moment:
        """`settings` are those of the moment before, and `time` is on the recording's clock."""
        message, values = orjson.loads(data), list[float | None]()
        for group in message["signals"].values():
            for child in group.values():
                values += child.values() if isinstance(child, dict) else [child]
        if len(values) != len(self.signals):
            raise ValueError("a message does not fit its schema")
        changed = message.get("settings", settings)
        return Moment(
            time=time,
            snapshot={
                name: np.array([entry["data"]], _DTYPES[_DTYPES.index(entry["dtype"])])
                for name, entry in message["state"].items()
            },
            settings=settings if changed == settings else changed,
            signals=self.signals,
            values=np.array(values, np.float32),  # null becomes NaN
            events=tuple(Event(**event | {"time": time}) for event in message["events"]),
            **{name: message[name] for name in _PLAIN},
        )
