"""Saves and loads an env's state, for which MotrixLab has no API.

It takes the arrays and numbers that the env's objects hold. That can miss something, so whoever
relies on it should first see a saved state replay.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import InputError

_MAX_DEPTH = 4
_MAX_SIZE = 4096  # numbers for each env; a larger array is taken for a constant, such as a terrain
_LIBRARIES = ("motrix_", "motrixsim", "gymnasium", "numba", "numpy", "builtins", "pathlib")

Place = tuple[Any, Any, Any]  # a container, a key in it, and the value there


def places(holders: dict[str, object]) -> dict[tuple, Place]:
    """Everything in the holders, by path. Other objects of libraries are not looked into."""
    return dict(_walk(holders, ()))


def _walk(container: Any, path: tuple) -> Iterator[tuple[tuple, Place]]:
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        yield (here := (*path, key)), (container, key, value)
        if len(here) >= _MAX_DEPTH or key in ("cfg", "_cfg"):
            continue
        if isinstance(value, dict | list | tuple):
            if len(value) <= _MAX_SIZE:
                yield from _walk(value, here)
        elif not path or not type(value).__module__.startswith(_LIBRARIES):
            yield from _walk(getattr(value, "__dict__", {}), here)


def _is_number(value: Any) -> bool:
    real = int | float | np.integer | np.floating | np.bool_
    return isinstance(value, real) and abs(float(value)) < 2**53


class Keeper:
    """A saved state has a row for each env, and any row fits any env of the same kind."""

    def __init__(self, holders: Callable[[], dict[str, object]], num_envs: int):
        self._holders, self._num_envs = holders, num_envs
        self._arrays: dict[tuple, Array] = {}
        # Numbers are saved as changes from these, so that one such as the batch size stays put.
        self._numbers: dict[tuple, Any] = {}
        for path, (container, _, value) in places(holders()).items():
            if isinstance(value, np.ndarray):
                usable = value.flags.writeable and value.dtype.kind in "biuf"
                if usable and 0 < self._rows(value).shape[1] <= _MAX_SIZE:
                    self._arrays[path] = value.copy()
            elif _is_number(value) and isinstance(container, dict | list):
                self._numbers[path] = value

    def save(self, physics: list[Array]) -> Array:
        """(envs, words) of int64, which a recording holds exactly."""
        found = places(self._holders())
        parts = [*physics]
        for path, first in self._arrays.items():
            value = found.get(path, (None,) * 3)[2]
            fits = isinstance(value, np.ndarray) and value.shape == first.shape
            parts.append(self._rows((value if fits else first).astype(first.dtype)))
        changes = [
            float(value) - float(first) if _is_number(value) else 0.0
            for path, first in self._numbers.items()
            for value in found.get(path, (None,) * 3)[2:]
        ]
        parts.append(np.tile(changes, (self._num_envs, 1)))
        rows = np.concatenate([np.ascontiguousarray(part).view(np.uint8) for part in parts], axis=1)
        return np.pad(rows, ((0, 0), (0, -rows.shape[1] % 8))).view(np.int64)

    def load(self, saved: Array, physics: list[Array]) -> list[Array]:
        """Returns the physics that were saved, in the shapes of the given ones."""
        rows = np.repeat(saved, self._num_envs // len(saved), axis=0).view(np.uint8)
        like = [
            *physics,
            *map(self._rows, self._arrays.values()),
            np.zeros((1, len(self._numbers))),
        ]
        ends = np.cumsum([part[0].nbytes for part in like])
        if not 0 <= rows.shape[1] - ends[-1] < 8:
            raise InputError("the saved state has another size than this env's")
        *arrays, changes = (
            chunk.copy().view(part.dtype)
            for chunk, part in zip(np.split(rows, ends, axis=1), like, strict=False)
        )
        found = places(self._holders())
        for (path, first), value in zip(self._arrays.items(), arrays[len(physics) :], strict=True):
            array = found.get(path, (None,) * 3)[2]
            if isinstance(array, np.ndarray) and array.shape == first.shape:
                # In place, since kernels and write programs keep the array itself.
                array[...] = (value if self._batched(first) else value[0]).reshape(first.shape)
        for (path, first), change in zip(self._numbers.items(), changes[0], strict=True):
            if path in found and _is_number(found[path][2]):
                container, key, _ = found[path]
                value = first + change if change else first
                container[key] = type(first)(value) if change.is_integer() else value
        return arrays[: len(physics)]

    def _batched(self, array: Array) -> bool:
        return array.shape[:1] == (self._num_envs,)

    def _rows(self, array: Array) -> Array:
        if self._batched(array):
            return array.reshape(self._num_envs, -1)
        return np.broadcast_to(array.reshape(-1), (self._num_envs, array.size))
