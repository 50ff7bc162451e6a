"""One instant of a run, as the timeline keeps it and a recording stores it."""

from dataclasses import dataclass
from typing import Literal

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.loop.frames import Event, Signal
from motrix_workbench.settings import Value

Outcome = Literal["success", "discard"]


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
