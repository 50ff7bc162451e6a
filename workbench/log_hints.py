"""What a user says about a log, where the log itself leaves it open."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Units = Literal["rad", "deg", "percent"]
TimeUnit = Literal["s", "ms", "us", "ns"]


@dataclass(frozen=True, kw_only=True)
class LogHints:
    """Each is a flag of its name, which the message about an unclear log names.

    Attributes:
        joint: The robot's joint for a name in the log. `-JOINT` turns its sign, and "" drops it.
        command: Likewise, for a column of commands whose name does not say that it is one.
        units: Of angles. `percent` is LeRobot's -100 to 100 across a joint's range.
        time: The column of times.
        topic: A bag's topic of measured positions.
        command_topic: Its topic of commands.
        episode: The one episode of a dataset to read, from 0.
    """

    joint: Mapping[str, str] = field(default_factory=dict)
    command: Mapping[str, str] = field(default_factory=dict)
    units: Units | None = None
    time: str | None = None
    time_unit: TimeUnit | None = None
    topic: str | None = None
    command_topic: str | None = None
    episode: int | None = None
