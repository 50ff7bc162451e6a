"""What a real arm did, and what it was told to do."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from motrix_workbench.controllers.arrays import Array


@dataclass(frozen=True, kw_only=True)
class Log:
    """Positions are in rad, or in m for a slider. Times are in s, and rise.

    Attributes:
        joints: The robot's names for the joints that were measured, the arms' first.
        time: (samples,), from 0 in a whole log.
        position: (samples, joints); NaN where a joint was not measured at that time.
        command_time: (commands,), on the same clock. A command holds until the next.
        command: (commands, joints) of wanted positions; all NaN for a joint without commands.
        starts: The samples at which a stretch begins: the first, and each after a gap or at a new
            episode. Nothing is known of what happened between two stretches.
        notes: What was assumed or left out in reading it, in plain words.
    """

    name: str
    joints: tuple[str, ...]
    time: Array
    position: Array
    command_time: Array
    command: Array
    starts: tuple[int, ...] = (0,)
    notes: tuple[str, ...] = ()

    @property
    def commanded(self) -> Array:
        """(joints,), true for each that has commands."""
        return np.isfinite(self.command[:1]).sum(axis=0) > 0

    @cached_property
    def filled(self) -> Array:
        """`position`, with straight lines across what is missing."""
        missing = np.isnan(self.position)
        if not missing.any():
            return self.position
        filled = np.zeros_like(self.position)
        for joint in np.flatnonzero(~missing.all(axis=0)):
            known = ~missing[:, joint]
            filled[:, joint] = np.interp(self.time, self.time[known], self.position[known, joint])
        return filled

    def part(self, start: int, stop: int) -> "Log":
        """Those samples. It keeps the clock and all commands, since earlier ones still act."""
        starts = (0, *(first - start for first in self.starts if start < first < stop))
        part = replace(
            self, time=self.time[start:stop], position=self.position[start:stop], starts=starts
        )
        vars(part)["filled"] = self.filled[start:stop]  # a joint may be silent throughout a part
        return part

    def stretches(self) -> list["Log"]:
        stops = (*self.starts[1:], len(self.time))
        return [self.part(start, stop) for start, stop in zip(self.starts, stops, strict=True)]

    def command_at(self, time: Array) -> Array:
        """The commands that hold at those times, (..., joints). Before the first, it is that."""
        if not len(self.command):
            return np.full((*np.shape(time), len(self.joints)), np.nan, np.float32)
        return self.command[np.maximum(np.searchsorted(self.command_time, time, "right") - 1, 0)]

    def last_known(self, time: Array) -> Array:
        """Those times; but for one in a gap, that of the last sample before it."""
        before, after = self._around(time)
        return np.where(before == after, self.time[before], time)

    def at(self, series: Array, time: Array) -> Array:
        """`series`, (samples, joints), between its samples: (times, joints), and NaN in a gap."""
        before, after = self._around(time)
        since, span = time - self.time[before], self.time[after] - self.time[before]
        share = np.where(span > 0, since / np.maximum(span, 1e-12), np.where(since, np.nan, 0))
        return series[before] + share[:, None] * (series[after] - series[before])

    def velocity_at(self, time: Array, dt: float) -> Array:
        """Measured, (times, joints), from `dt` before to `dt` after each time."""
        return (self.at(self.filled, time + dt) - self.at(self.filled, time - dt)) / (2 * dt)

    def _around(self, time: Array) -> tuple[Array, Array]:
        """The samples on either side of each time. They are the same outside a stretch."""
        after = np.searchsorted(self.time, time, "right")
        before = np.maximum(after - 1, 0)
        return before, np.where(np.isin(after, (*self.starts, len(self.time))), before, after)
