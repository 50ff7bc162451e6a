"""What each number of an action or an observation means."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import InputError

XYZ = ("x", "y", "z")
QUAT = ("qx", "qy", "qz", "qw")
TWIST = ("vx", "vy", "vz", "wx", "wy", "wz")
TWIST_UNITS = ("m/s",) * 3 + ("rad/s",) * 3


@dataclass(frozen=True)
class Term:
    """Labels for the numbers of one observation term, flattened."""

    labels: tuple[str, ...]
    units: tuple[str, ...]

    @classmethod
    def of(cls, labels: Sequence[str], unit: str = "") -> "Term":
        return cls(tuple(labels), (unit,) * len(labels))


POSITION, ROTATION, VELOCITY = Term.of(XYZ, "m"), Term.of(QUAT), Term(TWIST, TWIST_UNITS)


@dataclass(frozen=True, eq=False)
class ActionSpace:
    kind: str  # "twist", "pose", "position", "joint", or a term's own word
    meaning: str
    names: tuple[str, ...]
    units: tuple[str, ...]
    low: Array
    high: Array

    @property
    def shape(self) -> tuple[int]:
        return (len(self.names),)

    def extended(self, other: "ActionSpace", suffix: str = "") -> "ActionSpace":
        """This action followed by another."""
        return ActionSpace(
            self.kind,
            self.meaning if other.meaning in self.meaning else f"{self.meaning}; {other.meaning}",
            self.names + tuple(name + suffix for name in other.names),
            self.units + other.units,
            np.concatenate([self.low, other.low]).astype(np.float32),
            np.concatenate([self.high, other.high]).astype(np.float32),
        )

    def checked(self, actions: object, num_envs: int) -> Array:
        """The actions as float32, clipped to the bounds. Raises if they cannot be used."""
        expected = (num_envs, *self.shape)
        try:
            array = np.asarray(actions, np.float32)
        except (TypeError, ValueError):
            raise InputError(f"actions must be numbers of shape {expected}") from None
        if array.shape != expected:
            raise InputError(
                f"actions must have shape {expected}, not {array.shape}: {', '.join(self.names)}"
            )
        if not np.isfinite(array).all():
            env, column = np.argwhere(~np.isfinite(array))[0]
            raise InputError(f"action {self.names[column]} of env {env} is {array[env, column]}")
        return array.clip(self.low, self.high)

    def sample(self, rng: np.random.Generator | None = None) -> Array:
        return (rng or np.random.default_rng()).uniform(self.low, self.high).astype(np.float32)


def joined(parts: Sequence[tuple[ActionSpace, str]]) -> ActionSpace:
    """Several actions side by side, each with the suffix of its arm."""
    return reduce(lambda whole, part: whole.extended(*part), parts[1:], parts[0][0])
