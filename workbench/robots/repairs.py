"""The record of what loading changed."""

from collections import defaultdict
from collections.abc import Iterable


def listing(names: Iterable[str], most: int = 16) -> str:
    unique = list(dict.fromkeys(names))
    rest = f" and {len(unique) - most} more" if len(unique) > most else ""
    return ", ".join(unique[:most]) + rest


class Repairs:
    """One sentence for each kind of repair, followed by the parts that it touched."""

    def __init__(self) -> None:
        self._parts: dict[str, list[str]] = defaultdict(list)

    def add(self, what: str, *parts: str) -> None:
        self._parts[what] += parts

    def sentences(self) -> tuple[str, ...]:
        return tuple(
            f"{what}: {listing(parts)}." if parts else f"{what}."
            for what, parts in self._parts.items()
        )
