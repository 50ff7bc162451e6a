"""The flags that say what a log leaves open."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from tyro.conf import UseAppendAction, arg

from motrix_workbench.log_hints import LogHints, TimeUnit, Units
from motrix_workbench.panels.cli.options import pairs

Matches = Annotated[list[str], UseAppendAction, arg(metavar="NAME=JOINT")]


@dataclass(kw_only=True)
class LogOptions:
    joint: Matches = field(default_factory=list)
    """The robot's joint for a name in the log; -JOINT turns its sign. May repeat."""
    command: Matches = field(default_factory=list)
    """A column of commands whose name does not say so. May repeat."""
    units: Units | None = None
    """Of the angles. percent is LeRobot's -100 to 100 across each joint's range."""
    time: Annotated[str | None, arg(metavar="COLUMN")] = None
    """A CSV file's column of times."""
    time_unit: TimeUnit | None = None
    """Of that column."""
    topic: Annotated[str | None, arg(metavar="NAME")] = None
    """A bag's topic of measured positions."""
    command_topic: Annotated[str | None, arg(metavar="NAME")] = None
    """A bag's topic of commands."""
    episode: Annotated[int | None, arg(metavar="N")] = None
    """Only this episode of a LeRobot dataset, from 0."""

    def hints(self) -> LogHints:
        matches: dict[str, Any] = {
            "joint": pairs(self.joint, "--joint takes NAME=JOINT"),
            "command": pairs(self.command, "--command takes NAME=JOINT"),
        }
        return LogHints(**vars(self) | matches)
