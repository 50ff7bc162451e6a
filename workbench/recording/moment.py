"""One instant of a run, as the timeline keeps it and a recording stores it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.views import Reason
from motrix_workbench.settings import Value

Outcome = Literal["success", "discard"]
# An episode starts; or the state comes from elsewhere; or the file is damaged before this moment.
Beginning = Literal["reset", "midway", "lost"]


@dataclass(frozen=True)
class Signal:
    """One plottable number, such as `privileged.ee_pos.x` or `reward.distance`."""

    name: str
    unit: str
    term: str  # the name without its last part, shared by the signals of one vector
    joint: int | None = None  # gives a joint the same colour in every plot
    bounds: tuple[float, float] | None = None  # of an action


@dataclass(frozen=True)
class Event:
    """For the log. A "mark" (a switch, a reset, a changed setting) is also drawn on the plots."""

    time: float
    kind: Literal["mark", "info", "error"]
    text: str
    detail: str = ""  # a traceback


@dataclass(frozen=True, kw_only=True, slots=True)
class Moment:
    time: float  # the run's; or once read from a recording, that recording's
    tick: int  # the run's time in steps, which goes back on a rewind
    # True if one step, with the action in `snapshot`, led here from the moment before.
    # False after a reset, a rewind or any other edit: then the run goes on from this state.
    stepped: bool
    begins: Beginning | None = None  # set if the moment before belongs to another attempt
    done: bool = False  # the episode has run its course
    snapshot: dict[str, Array]
    settings: dict[str, Value]  # the env's
    controller: str
    decider: str
    driver: str | None = None  # the person's device, if one was moving the arm
    reason: Reason | None = None  # what the status line said
    episode: int
    branch: int = 0  # counts the run's resets, rewinds and trials, and so names an attempt
    episode_return: float
    signals: tuple[Signal, ...]
    values: Array
    events: tuple[Event, ...] = ()
    outcome: Outcome | None = None  # a person's verdict on the attempt that ends here
    judged: int | None = None  # if set, `outcome` is about the attempt of that earlier branch

    @property
    def marks(self) -> list[Event]:
        """What a replay shows. An old error is no news, so it becomes a mark too."""
        return [replace(event, kind="mark") for event in self.events if event.kind != "info"]

    def value(self, name: str) -> float:
        """Of one signal; NaN if it was not measured. `Columns` is quicker for many."""
        for index in range(len(self.signals) - 1, -1, -1):  # the loop's own come last
            if self.signals[index].name == name:
                return float(self.values[index])
        return np.nan


class Columns:
    """Picks signals from moments, whichever list of signals each has. NaN for one it lacks."""

    def __init__(self, signals: Iterable[Signal]):
        self.signals, self._indices = list(signals), dict[int, list[int]]()

    def __call__(self, moment: Moment) -> Array:
        if (key := id(moment.signals)) not in self._indices:
            index = {signal.name: i for i, signal in enumerate(moment.signals)}
            self._indices[key] = [index.get(signal.name, -1) for signal in self.signals]
        return np.append(moment.values, np.float32("nan"))[self._indices[key]]
