"""The lists that a person searches by typing, the same in both panels."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from motrix_workbench.loop.commands import Open
from motrix_workbench.loop.frames import Layout
from motrix_workbench.loop.offers import Offers

_COMPARED = ("privileged", "controller", "difference")


class Labelled(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def hint(self) -> str: ...


Row = TypeVar("Row", bound=Labelled)


@dataclass(frozen=True)
class PlotChoice:
    label: str
    hint: str
    signals: tuple[str, ...]
    whole: bool  # a plot in itself, where the others are parts for one


@dataclass(frozen=True)
class RunChoice:
    label: str
    hint: str
    command: Open


def matching(rows: Iterable[Row], query: str) -> list[Row]:
    """Those that hold every word; first those whose label does, and best in one piece."""
    words = query.lower().replace(":", " ").split()

    def holds(text: str) -> bool:
        return all(word in text.lower() for word in words)

    found = [row for row in rows if holds(f"{row.label} {row.hint}")]
    phrase = " ".join(words)
    return sorted(found, key=lambda row: (phrase not in row.label.lower(), not holds(row.label)))


def terms(layout: Layout) -> dict[str, tuple[str, ...]]:
    """The names of each term's signals."""
    names: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for signal in layout.signals:
        names[signal.term] += (signal.name,)
    return dict(names)


def plots(layout: Layout, query: str) -> list[PlotChoice]:
    """Ready-made plots, comparisons and whole terms; single signals too, once there is a query."""
    vectors = terms(layout)
    rows = [PlotChoice(plot.title, "ready-made plot", plot.signals, True) for plot in layout.plots]
    for group, _, name in (term.partition(".") for term in vectors):
        if group == "difference":
            signals = tuple(s for part in _COMPARED for s in vectors[f"{part}.{name}"])
            rows.append(PlotChoice(f"Compare {name}", "truth, belief, difference", signals, True))
    for term, names in vectors.items():
        if len(names) > 1:
            rows.append(PlotChoice(term, f"{len(names)} signals", names, False))
    for signal in layout.signals:
        if query.strip() or len(vectors[signal.term]) == 1:
            rows.append(PlotChoice(signal.name, signal.unit, (signal.name,), False))
    return matching(rows, query)


def runs(offers: Offers, query: str) -> list[RunChoice]:
    """Each task on the present robot, then each robot in the present task."""

    def hint(name: str, running: str) -> str:
        return "open now" if name == running else "open it"

    rows = [RunChoice(f"Task: {n}", hint(n, offers.env), Open(env=n)) for n in offers.envs]
    rows += [RunChoice(f"Robot: {n}", hint(n, offers.robot), Open(robot=n)) for n in offers.robots]
    return matching(rows, query)
