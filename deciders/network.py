"""An ONNX file in onnxruntime, with its fixed batch size and its recurrent state hidden."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import InputError

_DTYPES = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(float16)": np.float16,
    "tensor(uint8)": np.uint8,
}


@dataclass(frozen=True)
class _Recurrent:
    output: str
    batch_axis: int | None
    shape: tuple[int, ...]  # for one env


class Network:
    """Runs any number of envs.

    Attributes:
        inputs: The shape of each input that is not recurrent state, by name.
        gives_chunks: Its output is (batch, steps, columns).
    """

    wants = None  # as a `Model`: its contract is made where the env is

    def __init__(self, path: Path):
        self._session = _open(path)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        names = [output.name for output in outputs]
        following = {i.name: name for i in inputs if (name := _following(i.name, names))}
        if len(inputs) == 1:  # it has to be the observation
            following = {}
        self.inputs = {i.name: tuple(i.shape) for i in inputs if i.name not in following}
        actions = [output for output in outputs if output.name not in following.values()]
        if not (self.inputs and actions and all(i.type in _DTYPES and i.shape for i in inputs)):
            found = ", ".join(f"{i.name} {i.type} {i.shape}" for i in inputs)
            raise InputError(
                f"{path} must have float or uint8 inputs of (batch, ...), and an output for the "
                f"action; its inputs are: {found}"
            )
        self.output, first = actions[0].name, next(iter(self.inputs.values()))
        self._dtypes = {i.name: _DTYPES[i.type] for i in inputs}
        self._batched = len(first) > 1
        self._batch = first[0] if isinstance(first[0], int) and self._batched else None
        self.gives_chunks = len(actions[0].shape) == 2 + self._batched
        self._recurrent = {
            i.name: self._recurrent_of(path, i, following[i.name])
            for i in inputs
            if i.name in following
        }
        self._state: dict[str, Array] = {}  # with the envs first

    def run(self, inputs: dict[str, Array], fresh: Array) -> Array:
        """Takes what `Model.infer` does, and gives the file's own output, with the envs first."""
        given = {name: self._as_taken(name, rows) for name, rows in inputs.items()}
        for name, recurrent in self._recurrent.items():
            if name not in self._state:
                self._state[name] = np.zeros((len(fresh), *recurrent.shape), self._dtypes[name])
            self._state[name][fresh] = 0
        given |= self._state
        size = (self._batch or len(fresh)) if self._batched else 1
        batches = [
            self._run_batch(
                {name: rows[start : start + size] for name, rows in given.items()}, size
            )
            for start in range(0, len(fresh), size)
        ]
        actions, *states = (
            np.concatenate(each)[: len(fresh)] for each in zip(*batches, strict=True)
        )
        self._state = dict(zip(self._recurrent, states, strict=True))
        return actions

    def infer(self, inputs: dict[str, Array], fresh: Array) -> Array:
        actions = self.run(inputs, fresh)
        return actions if self.gives_chunks else actions[:, None]

    def close(self) -> None:
        pass

    def _as_taken(self, name: str, rows: Array) -> Array:
        dtype = self._dtypes[name]
        if rows.dtype == np.uint8 and rows.ndim == 4:  # a picture
            if self.inputs[name][-1] != 3:
                rows = rows.transpose(0, 3, 1, 2)
            if dtype != np.uint8:
                rows = rows / np.float32(255)
        return np.asarray(rows, dtype)

    def _run_batch(self, given: dict[str, Array], size: int) -> list[Array]:
        usual = 0 if self._batched else None
        axes = {name: each.batch_axis for name, each in self._recurrent.items()}
        feed = {}
        for name, rows in given.items():
            if len(rows) < size:
                rows = np.resize(rows, (size, *rows.shape[1:]))
            axis = axes.get(name, usual)
            feed[name] = np.ascontiguousarray(rows[0] if axis is None else rows.swapaxes(0, axis))
        wanted = [self.output, *(each.output for each in self._recurrent.values())]
        outputs = zip(self._session.run(wanted, feed), (usual, *axes.values()), strict=True)
        return [rows[None] if axis is None else rows.swapaxes(0, axis) for rows, axis in outputs]

    def _recurrent_of(self, path: Path, taken: Any, output: str) -> _Recurrent:
        """(layers, batch, width), as in torch, unless only its first axis can be the batch."""
        shape, axis = list(taken.shape), None
        if self._batched:
            could_be = [n == self._batch or not isinstance(n, int) for n in shape]
            axis = 1 if len(shape) == 3 and could_be[1] else 0
            del shape[axis]
        if not all(isinstance(n, int) for n in shape):
            raise InputError(f"{path}: the size of its state {taken.name} is open: {taken.shape}")
        return _Recurrent(output, axis, tuple(shape))


def _following(name: str, outputs: list[str]) -> str | None:
    """The output that is this input's next value."""
    stem = name.removesuffix("_in")
    usual = [f"{stem}_out", f"next_{stem}", f"{stem}_next"]
    if name.endswith("0"):
        usual.append(name[:-1] + "n")
    return next((output for output in usual if output in outputs), None)


def _open(path: Path) -> onnxruntime.InferenceSession:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # its spinning workers would starve the loop
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base class
        raise InputError(f"{path} is not a usable ONNX file: {error}") from None
