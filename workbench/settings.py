"""All of a run's tunables under flat names, such as `osc.stiffness.z`."""

import difflib
import math
from dataclasses import dataclass, fields
from typing import Any

from motrix_workbench.controllers.tunable import AXES, Range
from motrix_workbench.errors import InputError, unknown

Value = float | bool | str


@dataclass(frozen=True)
class Tunable:
    name: str  # group.field, and .axis for a vector
    default: Value  # its type is the tunable's: bool, int, float, or a str of `range.choices`
    range: Range

    def checked(self, value: object) -> Value:
        low, high, kind = self.range.low, self.range.high, type(self.default)
        if kind is str:
            if value not in self.range.choices:
                raise unknown(f"value of {self.name}", value, self.range.choices)
            return str(value)
        if kind is bool:
            if not isinstance(value, bool):
                raise InputError(f"{self.name} must be true or false, not {value!r}")
            return value
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise InputError(f"{self.name} must be a number, not {value!r}")
        if not (math.isfinite(value) and low <= value <= high):
            raise InputError(f"{self.name} must be from {low:g} to {high:g}, not {value!r}")
        return round(value) if kind is int else float(value)


class Settings:
    """A checked view of dataclasses with `tunable` fields, which their owners read directly."""

    def __init__(self) -> None:
        self.tunables: dict[str, Tunable] = {}
        self._groups: dict[str, Any] = {}

    def add(self, group: str, settings: Any) -> Any:
        """Returns the object now under that name: the first one added, which sharers all read."""
        if group in self._groups:
            return self._groups[group]
        self._groups[group] = settings
        for entry in fields(settings):
            name, default = f"{group}.{entry.name}", getattr(settings, entry.name)
            parts = {name: default}
            if isinstance(default, tuple):
                parts = {f"{name}.{axis}": x for axis, x in zip(AXES, default, strict=False)}
            for part, value in parts.items():
                self.tunables[part] = Tunable(part, value, entry.metadata["range"])
        return settings

    def include(self, other: "Settings") -> None:
        self._groups |= other._groups
        self.tunables |= other.tunables

    def __getitem__(self, name: str) -> Value:
        group, attribute, *axis = self._tunable(name).name.split(".")
        value = getattr(self._groups[group], attribute)
        return value[AXES.index(axis[0])] if axis else value

    def __setitem__(self, name: str, value: object) -> None:
        new: Any = self._tunable(name).checked(value)
        group, attribute, *axis = name.split(".")
        if axis:
            vector = list(getattr(self._groups[group], attribute))
            vector[AXES.index(axis[0])] = new
            new = tuple(vector)
        setattr(self._groups[group], attribute, new)

    def values(self) -> dict[str, Value]:
        return {name: self[name] for name in self.tunables}

    def update(self, values: dict[str, Value]) -> None:
        """All or nothing."""
        for name, value in values.items():
            self._tunable(name).checked(value)
        for name, value in values.items():
            self[name] = value

    def _tunable(self, name: str) -> Tunable:
        if name not in self.tunables:
            raise unknown("setting", name, difflib.get_close_matches(name, self.tunables, 6, 0))
        return self.tunables[name]
