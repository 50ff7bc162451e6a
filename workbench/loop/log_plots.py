"""The plotted rows of a log and its simulation, worked out between ticks."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.log import Log
from motrix_workbench.diagnostics.measured import MeasuredJoints, Trace
from motrix_workbench.loop import history
from motrix_workbench.loop.measured_signals import MeasuredSignals

_MARGIN = 0.25  # of the plotted window: nearer its ends than this, it moves
_BLOCK = 128  # rows, which take about a millisecond


@dataclass
class _Block:
    measured: Trace
    command: Trace
    simulated: Array  # the positions that `rows` are of
    rows: Array


class LogPlots:
    """As much of the log around one moment as the plots can hold, at each control step."""

    def __init__(self, joints: MeasuredJoints, table: MeasuredSignals, log: Log):
        self._joints, self._table, self._log = joints, table, log
        self._blocks: dict[int, _Block] = {}  # by their first row
        self._rows = range(0)
        self._from, self._to = np.inf, -np.inf  # the moments that the window is good for
        self._job: Iterator[None] | None = None
        self._outdated = False
        self._news: tuple[Array, Array] | None = None

    @property
    def busy(self) -> bool:
        return self._job is not None

    def outdate(self) -> None:
        """The simulation has changed."""
        self._outdated = True

    def work(self, moment: float, simulated: Array, until: float) -> bool:
        """One block at least, if any is wanted. True if there is something to `take`."""
        if not self._from <= moment <= self._to or (self._outdated and not self._job):
            self._job, self._outdated = self._plot(self._window(moment), simulated), False
        for _ in self._job or ():
            if time.perf_counter() >= until:
                break
        else:
            self._job = None
        return self._news is not None

    def take(self) -> tuple[Array, Array] | None:
        """Times and rows, if they are new."""
        news, self._news = self._news, None
        return news

    def _window(self, moment: float) -> range:
        """The rows to plot. They stay the same while the moment is well inside them."""
        if not self._from <= moment <= self._to:
            dt, margin = self._joints.env.ctrl_dt, _MARGIN * history.SECONDS
            count, whole = round(history.SECONDS / dt), int(self._log.time[-1] / dt + 1e-6) + 1
            first = max(min(round(moment / dt) - count // 2, whole - count), 0)
            self._rows, self._blocks = range(first, min(first + count, whole)), {}
            self._from = first * dt + margin if first else -np.inf
            self._to = self._rows[-1] * dt - margin if self._rows.stop < whole else np.inf
        return self._rows

    def _plot(self, rows: range, simulated: Array) -> Iterator[None]:
        log, dt, done = self._log, self._joints.env.ctrl_dt, []
        all_times = np.round(dt * np.arange(rows.start, rows.stop), 9)
        for start in range(0, len(rows), _BLOCK):
            times = all_times[start : start + _BLOCK]
            block = self._blocks[start] = self._blocks.get(start) or self._measured(times)
            position = log.at(simulated, times)
            if not np.array_equal(position, block.simulated, equal_nan=True):
                block.simulated, trace = position, self._joints.trace(position)
                velocity = log.velocity_at(times, dt)
                block.rows = self._table.rows(velocity, block.measured, trace, block.command)
            done.append(block.rows)
            yield
        self._news = all_times, np.concatenate(done)

    def _measured(self, times: Array) -> _Block:
        log, trace = self._log, self._joints.trace
        measured = log.at(log.filled, times)
        commands = np.where(np.isnan(measured), np.nan, log.command_at(times))
        sent = trace(np.where(log.commanded, commands, measured))
        return _Block(trace(measured), replace(sent, position=commands), np.empty(0), np.empty(0))
