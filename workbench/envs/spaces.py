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
MAX_SIGNALS = 256  # numbers in an unlabelled observation; one with more counts as a picture


@dataclass(frozen=True)
class Term:
    """The spec of one observation, for one env.

    A signal has a label and a unit for each number, flattened, and is plotted and recorded. A
    picture, or any other large array, has one unit and no labels, and is neither.
    """

    labels: tuple[str, ...]
    units: tuple[str, ...]
    shape: tuple[int, ...] = ()  # the default is a vector
    dtype: str = "float32"

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", self.shape or (len(self.labels),))

    @property
    def is_signal(self) -> bool:
        return bool(self.labels)

    @classmethod
    def picture(cls, shape: Sequence[int], dtype: str, unit: str = "") -> "Term":
        return cls((), (unit,), tuple(shape), dtype)

    @classmethod
    def unlabelled(cls, row: Array) -> "Term":
        """For an observation that came without a spec, from one env's value."""
        if row.size > MAX_SIGNALS:
            return cls.picture(row.shape, row.dtype.name)
        labels = tuple(map(str, range(row.size)))
        return cls(labels, ("",) * row.size, row.shape, row.dtype.name)

    @classmethod
    def of(cls, labels: Sequence[str], unit: str = "", shape: tuple[int, ...] = ()) -> "Term":
        """Numbers that share a unit."""
        return cls(tuple(labels), (unit,) * len(labels), shape)


POSITION, ROTATION, VELOCITY = Term.of(XYZ, "m"), Term.of(QUAT), Term(TWIST, TWIST_UNITS)


@dataclass(frozen=True, eq=False)
class ActionSpace:
    """The columns of an action. `names`, `units`, `low` and `high` have an item for each."""

    kind: str  # a word for it in files: "twist", "pose", "position", "joint", "native", or your own
    meaning: str  # a phrase for people
    names: tuple[str, ...]
    units: tuple[str, ...]
    low: Array
    high: Array
    quaternions: tuple[int, ...] = ()  # the first column of each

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
            self.quaternions + tuple(len(self.names) + first for first in other.quaternions),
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
        clipped = np.minimum(np.maximum(array, self.low), self.high, dtype=np.float32)
        for first in self.quaternions:  # clipping would turn one; scaling does not
            quat = array[:, first : first + 4]
            clipped[:, first : first + 4] = quat / np.abs(quat).max(
                axis=1, keepdims=True, initial=1
            )
        return clipped

    def sample(self, rng: np.random.Generator | None = None) -> Array:
        return (rng or np.random.default_rng()).uniform(self.low, self.high).astype(np.float32)


def joined(parts: Sequence[tuple[ActionSpace, str]]) -> ActionSpace:
    """Several actions side by side, each with the suffix of its arm."""
    return reduce(lambda whole, part: whole.extended(*part), parts[1:], parts[0][0])
