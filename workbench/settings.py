"""All of a run's tunables under flat names, such as `osc.stiffness.z`."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.tunable import AXES, Range, per_env
from motrix_workbench.errors import InputError, unknown

Value = float | bool | str


@dataclass(frozen=True)
class Tunable:
    name: str  # group.field, and .axis or .joint for a vector
    default: Value  # its type is the tunable's: bool, int, float, or a str of `range.choices`
    range: Range

    def checked(self, value: object, num_envs: int = 1) -> Any:
        """The value in this tunable's type. A number may also be given for each of the envs."""
        kind = type(self.default)
        if kind is str:
            if not isinstance(value, str) or value not in self.range.choices:
                raise unknown(f"value of {self.name}", value, self.range.choices)
            return value
        if kind is bool:
            if not isinstance(value, bool | np.bool_):
                raise InputError(f"{self.name} must be true or false, not {value!r}")
            return bool(value)
        numbers = self._numbers(value, num_envs)
        if kind is int:
            numbers = numbers.round().astype(int)
        if numbers.size == 1:
            return numbers.item()
        return numbers if kind is int else numbers.astype(np.float32)

    def _numbers(self, value: Any, num_envs: int) -> Array:
        try:
            numbers = np.array(value)
        except ValueError:  # a ragged list
            numbers = np.array(None)
        if numbers.dtype.kind not in "iuf":
            raise InputError(f"{self.name} must be a number, not {value!r}")
        if numbers.shape not in ((), (num_envs,)):
            raise InputError(
                f"{self.name} must be one number, or one for each of the {num_envs} envs, "
                f"not of shape {numbers.shape}"
            )
        low, high = self.range.low, self.range.high
        # In the value's own precision, so that float32's nearest to a bound is within it.
        if len(outside := numbers[~((low <= numbers) & (numbers <= high))]):
            raise InputError(f"{self.name} must be from {low:g} to {high:g}, not {outside[0]}")
        return numbers.astype(float).clip(low, high)


class Settings:
    """A checked view of dataclasses with `tunable` fields, which their owners read directly.

    In a batch of `num_envs`, a number may be an array, (num_envs,), with a value for each env.
    """

    def __init__(self, num_envs: int = 1) -> None:
        self.tunables: dict[str, Tunable] = {}
        self._num_envs = num_envs
        self._groups: dict[str, Any] = {}
        self._places: dict[str, tuple[Any, str, int | None]] = {}  # owner, attribute and index

    def add(self, group: str, settings: Any) -> Any:
        """Returns the object now under that name: the first one added, which sharers all read."""
        if group in self._groups:
            return self._groups[group]
        self._groups[group] = settings
        for entry in (entry for entry in fields(settings) if entry.metadata):
            name, value = f"{group}.{entry.name}", getattr(settings, entry.name)
            if isinstance(value, tuple):
                ranges = dict.fromkeys(AXES[: len(value)], entry.metadata["range"])
                self.add_vector(name, settings, entry.name, ranges)
            else:
                self.tunables[name] = Tunable(name, value, entry.metadata["range"])
                self._places[name] = settings, entry.name, None
        return settings

    def add_vector(
        self, name: str, owner: object, attribute: str, ranges: Mapping[str, Range | None]
    ) -> None:
        """Offer each item of a tuple as `name.LABEL`. `ranges` has the labels; None skips one."""
        for index, (label, valid) in enumerate(ranges.items()):
            if valid:
                part = f"{name}.{label}"
                self.tunables[part] = Tunable(part, getattr(owner, attribute)[index], valid)
                self._places[part] = owner, attribute, index

    def limit(self, name: str, high: float) -> None:
        """Give a tunable an upper end that depends on the robot."""
        tunable = self.tunables[name]
        self.tunables[name] = replace(tunable, range=replace(tunable.range, high=high))

    def include(self, other: "Settings") -> None:
        self._groups |= other._groups
        self._places |= other._places
        self.tunables |= other.tunables

    def __getitem__(self, name: str) -> Value:
        owner, attribute, index = self._places[self._tunable(name).name]
        value = getattr(owner, attribute)
        return value if index is None else value[index]

    def __setitem__(self, name: str, value: object) -> None:
        self.update({name: value})

    def values(self) -> dict[str, Value]:
        return {name: self[name] for name in self.tunables}

    def update(self, values: Mapping[str, object]) -> None:
        """All or nothing."""
        checked: dict[str, Any] = {
            name: self._tunable(name).checked(value, self._num_envs)
            for name, value in values.items()
        }
        for name, new in checked.items():
            owner, attribute, index = self._places[name]
            if index is not None:
                vector = getattr(owner, attribute)
                new = (*vector[:index], new, *vector[index + 1 :])
            setattr(owner, attribute, new)

    def _tunable(self, name: str) -> Tunable:
        if name not in self.tunables:
            raise unknown("setting", name, difflib.get_close_matches(name, self.tunables, 6, 0))
        return self.tunables[name]


def any_of(*numbers: float | Array) -> bool:
    """Whether one of those number settings is not zero, in some env."""
    return any(x.any() if isinstance(x, np.ndarray) else x for x in numbers)


def as_columns(vector: tuple[Any, ...]) -> Array:
    """A vector setting as (items,), or as (envs, items) if it differs from env to env."""
    rows = per_env(*vector)
    return np.ascontiguousarray(rows) if np.ndarray in map(type, vector) else rows[0]
