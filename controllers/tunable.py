"""Settings that can change while running. Panels and presets build themselves from these."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

AXES = ("x", "y", "z", "rx", "ry", "rz")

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
