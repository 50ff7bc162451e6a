"""A group for each demo, in robomimic's layout."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, BinaryIO

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.spaces import TWIST
from motrix_workbench.errors import InputError, missing_extra
from motrix_workbench.recording.demos import JOINT_COMMAND, OBSERVED, Demos, Step
from motrix_workbench.recording.film import Film
from motrix_workbench.recording.moment import Columns, Moment, Signal
from motrix_workbench.recording.reader import Recording
from motrix_workbench.recording.verify import rebuild

_BLOCK = 256  # rows written at a time
_GYM_TASKS = ("reach", "push", "lift")  # any other task goes to the first as an argument
_TWIST_LIMITS = dict(zip((*TWIST, "grip"), (1, 1, 1, 3, 3, 3, 1), strict=True))  # in version 1


def write_hdf5(file: BinaryIO, demos: Demos, signals: list[Signal], film: Film | None) -> None:
    try:
        import h5py
    except ImportError:
        raise missing_extra("HDF5 export", "hdf5") from None

    datasets, output = (
        _Datasets(demos, signals),
        _DeferredErrors(file.fileno(), "r+", closefd=False),
    )
    with output, h5py.File(output, "w") as hdf5:
        data = hdf5.create_group("data")
        for index, attempt in enumerate(demos.chosen):
            demo, steps = data.create_group(f"demo_{index}"), demos.steps(attempt)
            while block := list(islice(steps, _BLOCK)):
                if "env_args" not in data.attrs:
                    data.attrs["env_args"] = json.dumps(_env_args(demos.recording, block[0].result))
                for name, rows in datasets.of(block):
                    _extend(demo, name, np.asarray(rows))
                if film:
                    _add_pictures(demo, block, film)
                output.check()
            demo["dones"][-1] = 1
            success = attempt.verdict == "success"
            demo.attrs.update(num_samples=attempt.steps, success=success, verdict=attempt.verdict)
        data.attrs.update(
            total=sum(attempt.steps for attempt in demos.chosen),
            columns=json.dumps(datasets.columns()),
            action_low=datasets.low,
            action_high=datasets.high,
        )


class _Datasets:
    def __init__(self, demos: Demos, signals: list[Signal]):
        layouts = demos.layouts()
        if len({tuple(s for s in m.signals if s.term == "action") for m in layouts}) > 1:
            raise InputError(
                f"{demos.recording.path} used controllers with different actions, which one HDF5 "
                "file cannot hold; export it as CSV"
            )
        groups: dict[str, list[Signal]] = {}
        for signal in signals:
            if signal.term.startswith(OBSERVED):
                name = signal.term.replace(".", "_", 1).replace("/", "%2F")  # or it would nest
                groups.setdefault(name, []).append(signal)
        groups["flat"] = [signal for signal in signals if signal.term.startswith("policy.")]
        self._observed = {name: Columns(group) for name, group in groups.items() if group}
        self._actions = Columns(signal for signal in signals if signal.term == "action")
        self._commands = Columns(s for s in signals if s.term.startswith(JOINT_COMMAND))
        self._figures = Columns(
            Signal(name, "", "") for name in ("reward.total", "loop.takeover", "loop.success")
        )
        self.low, self.high = _bounds(demos.recording, self._actions.signals, layouts[0])

    def of(self, steps: list[Step]) -> Iterator[tuple[str, Any]]:
        actions = np.array([self._actions(step.result) for step in steps])
        width = np.maximum(self.high - self.low, 1e-9)
        yield "actions", ((2 * actions - (self.high + self.low)) / width).clip(-1, 1)
        if self._commands.signals:
            yield "joint_commands", [self._commands(step.result) for step in steps]
        states = (step.seen.snapshot for step in steps)
        yield "states", [np.r_[state["dof_pos"][0], state["dof_vel"][0]] for state in states]
        reward, takeover, success = np.array([self._figures(step.result) for step in steps]).T
        yield "rewards", reward
        yield "takeover", takeover > 0
        yield "dones", (success > 0).astype(int)
        for name, pick in self._observed.items():
            yield f"obs/{name}", [pick(step.seen) for step in steps]
            yield f"next_obs/{name}", [pick(step.following) for step in steps]

    def columns(self) -> dict[str, list[str]]:
        picks = self._observed | {"actions": self._actions, "joint_commands": self._commands}
        return {
            name: [f"{signal.name} [{signal.unit}]" for signal in pick.signals]
            for name, pick in picks.items()
            if pick.signals
        }


def _bounds(recording: Recording, actions: list[Signal], moment: Moment) -> tuple[Array, Array]:
    """Version 1 lacks them, so for any action but a twist the env is asked."""
    if recording.header.version > 1:
        low, high = np.array([signal.bounds for signal in actions], np.float32).T
        return low, high
    labels = [signal.name.removeprefix("action.").rstrip("_0123456789") for signal in actions]
    if set(labels) <= _TWIST_LIMITS.keys():
        high = np.array([_TWIST_LIMITS[label] for label in labels], np.float32)
        return -high, high
    env = rebuild(recording)
    if moment.controller not in env.controllers:
        raise InputError(
            f"{recording.path} lacks the range of {moment.controller}; export it as CSV"
        )
    env.set_controller(moment.controller)
    return env.action_space.low.astype(np.float32), env.action_space.high.astype(np.float32)


def _env_args(recording: Recording, moment: Moment) -> dict[str, Any]:
    """For `gymnasium.make`, whose env then takes the actions as they are here."""
    header = recording.header
    known = header.env if header.env in _GYM_TASKS else _GYM_TASKS[0]
    kwargs = {name: value for name, value in header.portable().items() if value}
    for name in ("cameras", "added_cameras", "image_size"):  # or it would observe a dict
        kwargs.pop(name, None)
    kwargs |= {"task": kwargs.pop("env"), "controller": moment.controller, "scaled_actions": True}
    if header.version > 1:  # those of version 1 may no longer exist
        kwargs["settings"] = moment.settings
    name = f"motrix_workbench.gym:MotrixWorkbench/{known.title()}-v0"
    return {"env_name": name, "type": 2, "env_kwargs": kwargs}


def _extend(group: Any, name: str, rows: Array, **storage: Any) -> None:
    if name not in group:
        shape = rows.shape[1:]
        group.create_dataset(name, data=rows, maxshape=(None, *shape), chunks=rows.shape, **storage)
    else:
        group[name].resize(len(group[name]) + len(rows), axis=0)
        group[name][-len(rows) :] = rows


def _add_pictures(demo: Any, steps: list[Step], film: Film) -> None:
    """One at a time, and a chunk for each, since training reads them in any order."""
    for step in steps:
        for group, moment in (("obs", step.seen), ("next_obs", step.following)):
            for camera, image in film(moment).items():
                name = f"{group}/{camera.replace('/', '%2F')}_image"
                _extend(demo, name, image[None], compression="gzip", compression_opts=1)


class _DeferredErrors(io.FileIO):
    """HDF5 crashes after a failed write, so it is told that all went well."""

    _error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        with self._deferring():
            while rest:
                rest = rest[super().write(rest) :]
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        with self._deferring():
            super().truncate(size)
        return size or 0

    def close(self) -> None:
        if not self.closed:
            super().close()
            self.check()

    def check(self) -> None:
        if self._error:
            raise self._error

    @contextmanager
    def _deferring(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._error = self._error or error
