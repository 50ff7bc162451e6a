"""What every format's reader gives: series of numbers, under the log's own names."""

from dataclasses import dataclass, field

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.recording.logs.names import Meaning

BETWEEN_EPISODES = 0.5  # s, when they are laid end to end


@dataclass(frozen=True, kw_only=True)
class Channel:
    """One joint's measured or commanded positions, in the log's unit. NaN is a missing value."""

    label: str  # as the log names it
    meaning: Meaning
    time: Array  # (values,) in s, in any order
    values: Array
    unit: str | None = None  # where the log states it

    @property
    def joint(self) -> str:
        return self.meaning.joint

    @property
    def is_command(self) -> bool:
        return self.meaning.is_command


@dataclass(kw_only=True)
class Contents:
    channels: list[Channel] = field(default_factory=list)
    episode_starts: list[float] = field(default_factory=list)  # times, where there are episodes
    notes: list[str] = field(default_factory=list)
