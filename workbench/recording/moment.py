"""One instant of a run, as the timeline keeps it and a recording stores it."""

from dataclasses import dataclass
from typing import Literal

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.settings import Value

Outcome = Literal["success", "discard"]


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
    time: float
    # True if one step, with the action in `snapshot`, led here from the moment before.
    # False after a reset, a rewind or any other edit: then the run goes on from this state.
    stepped: bool
    snapshot: dict[str, Array]
    settings: dict[str, Value]  # the env's
    controller: str
    decider: str
    driver: str | None  # the person's device, if one was moving the arm
    episode: int
    episode_return: float
    signals: tuple[Signal, ...]
    values: Array
    events: tuple[Event, ...] = ()
    outcome: Outcome | None = None  # a person's verdict on the episode that ends here
