"""What an env keeps between steps, beside the physics."""

from collections.abc import Iterator, Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import InputError


@dataclass(frozen=True)
class Declared:
    shape: tuple[int, ...]  # of one env's row
    dtype: np.dtype | None  # None takes any numbers
    start: Array | None  # the row that a new episode gets; None leaves that to the array's owner
    optional: bool  # it is there only while it is needed


class Memory(MutableMapping[str, Array]):
    """Numeric arrays by name, each with the envs first. Snapshots hold all of them.

    Each part of an env declares its arrays, and a wrong shape or type is refused as it is stored.
    What `Task.reset` returns is declared by that. Other names take any numeric array.
    """

    def __init__(self, num_envs: int):
        self.declared: dict[str, Declared] = {}
        self._num_envs, self._arrays = num_envs, dict[str, Array]()

    def declare(
        self,
        name: str,
        row: Any,
        dtype: Any = np.float32,
        *,
        restarts: bool = True,
        optional: bool = False,
    ) -> None:
        """Keep an array whose rows are like `row`.

        Args:
            row: What one env starts with.
            dtype: What is stored becomes this type. None keeps any type.
            restarts: Each new episode starts with `row` again.
            optional: The array is absent until it is stored, and may be deleted.
        """
        row = np.array(row, dtype)
        kind = None if dtype is None else row.dtype
        self.declared[name] = Declared(row.shape, kind, row if restarts else None, optional)
        if not optional:
            self._arrays[name] = np.repeat(row[None], self._num_envs, axis=0)

    def restart(self, chosen: Array) -> None:
        """Give the envs of that mask the rows that an episode starts with."""
        for name, declared in self.declared.items():
            if declared.start is not None and name in self._arrays:
                self.put(name, chosen, declared.start)

    def put(self, name: str, chosen: Array, rows: Any) -> None:
        """Replace the rows of the envs of that mask. A single row goes to each of them."""
        whole = self._arrays[name].copy()
        try:
            whole[chosen] = rows
        except ValueError:
            expected = whole[chosen].shape
            raise InputError(f"{name} must have shape {expected}, not {np.shape(rows)}") from None
        self._arrays[name] = whole

    def checked(self, arrays: Mapping[str, Any]) -> dict[str, Array]:
        """Those arrays as they would be stored. Raises unless they could be the whole memory."""
        for name, declared in self.declared.items():
            if not declared.optional and name not in arrays:
                raise InputError(f"{name} is missing")
        return {name: self._checked(name, rows) for name, rows in arrays.items()}

    def replace(self, checked: dict[str, Array]) -> None:
        self._arrays = checked

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def __setitem__(self, name: str, value: Any) -> None:
        old = self._arrays.get(name)
        if (
            old is not None
            and type(value) is np.ndarray
            and value.shape == old.shape
            and value.dtype == old.dtype
        ):
            self._arrays[name] = value  # as in every step, so this must be quick
        else:
            self._arrays[name] = self._checked(name, value)

    def __delitem__(self, name: str) -> None:
        if name in self.declared and not self.declared[name].optional:
            raise InputError(f"the env needs {name} in its memory")
        del self._arrays[name]

    def __contains__(self, name: object) -> bool:
        return name in self._arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __ior__(self, arrays: Mapping[str, Any]) -> "Memory":
        self.update(arrays)
        return self

    def _checked(self, name: str, value: Any) -> Array:
        rows, declared = numeric(name, value), self.declared.get(name)
        expected = (self._num_envs, *(declared.shape if declared else rows.shape[1:]))
        if rows.shape != expected:
            raise InputError(f"{name} must have shape {expected}, not {rows.shape}")
        if not declared or declared.dtype is None or rows.dtype == declared.dtype:
            return rows
        if not np.can_cast(rows.dtype, declared.dtype, "same_kind"):
            raise InputError(f"{name} must hold {declared.dtype}, not {rows.dtype}")
        return rows.astype(declared.dtype)


def numeric(name: str, value: Any) -> Array:
    """The value, if it is an array of real numbers or flags."""
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
        found = f"of {value.dtype}" if isinstance(value, np.ndarray) else type(value).__name__
        raise InputError(
            f"{name} must be a numpy array of numbers, with the envs first: not {found}"
        )
    return value
