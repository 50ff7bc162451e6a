"""The record of what loading changed."""

from collections import defaultdict
from typing import Any

import numpy as np


def figure(value: Any) -> str:
    numbers = " ".join(f"{number + 0:.3g}" for number in np.ravel(np.asarray(value, float)))
    return f"({numbers})" if np.ndim(value) else numbers


class Repairs:
    """One sentence for each kind of repair, followed by the parts that it touched."""

    def __init__(self) -> None:
        self._parts: dict[str, list[str]] = defaultdict(list)

    def add(self, what: str, *parts: str) -> None:
        self._parts[what] += parts

    def change(self, what: str, part: str, before: object, after: object) -> None:
        """A repair of a figure, which may be a number or several."""
        self.add(what, f"{part} from {figure(before)} to {figure(after)}")

    def sentences(self) -> tuple[str, ...]:
        return tuple(
            f"{what}: {', '.join(dict.fromkeys(parts))}." if parts else f"{what}."
            for what, parts in self._parts.items()
        )
