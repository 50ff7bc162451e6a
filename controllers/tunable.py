"""Settings that can change while running. Panels and presets build themselves from these."""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import is_
from typing import Any, Generic, TypeVar

import numpy as np

from motrix_workbench.controllers.arrays import Array

AXES = ("x", "y", "z", "rx", "ry", "rz")

S = TypeVar("S")
T = TypeVar("T")


@dataclass(frozen=True)
class Range:
    hint: str
    low: float = 0.0
    high: float = 1.0
    unit: str = ""
    choices: tuple[str, ...] = ()


def tunable(
    default: T,
    hint: str,
    low: float = 0.0,
    high: float = 1.0,
    unit: str = "",
    *,
    choices: tuple[str, ...] = (),
) -> T:
    """A dataclass field: a number, a flag, one of `choices`, or a tuple with one value an axis."""
    made: Any = field(default=default, metadata={"range": Range(hint, low, high, unit, choices)})
    return made


def per_env(*values: Any) -> Array:
    """Settings side by side: (num_envs, len(values)), or one row if none is an array."""
    if all(type(value) is float for value in values):
        return np.array([values], np.float32)
    return np.stack(np.broadcast_arrays(*map(np.atleast_1d, values))).astype(np.float32).T


class Derived(Generic[S, T]):
    """What a function makes of a dataclass of settings, made again when a field is replaced."""

    def __init__(self, derive: Callable[[S], T]):
        self._derive = derive
        self._values: tuple[Any, ...] = ()

    def __call__(self, settings: S) -> T:
        values = tuple(vars(settings).values())
        if not self._values or not all(map(is_, values, self._values)):
            self._made, self._values = self._derive(settings), values
        return self._made
