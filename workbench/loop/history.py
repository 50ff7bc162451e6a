"""The recent values of all signals, which the panels plot."""

import mmap
import threading
from collections.abc import Sequence
from copy import copy

import numpy as np

from motrix_workbench.controllers.arrays import Array

SECONDS = 120


def _blank(rows: int, columns: int) -> Array:
    """NaN, in pages of its own: malloc would keep the megabytes of each run that has ended."""
    pages = mmap.mmap(-1, max(4 * rows * columns, 1))
    values: Array = np.ndarray((rows, columns), np.float32, pages)
    values.fill(np.nan)
    return values


class History:
    """A ring that takes all of its memory at the start. Any thread may read it."""

    def __init__(self, names: Sequence[str] = (), dt: float = 0.02, rows: int | None = None):
        self.generation = 0  # changes whenever anything but an append happens
        self.abandoned: History | None = None  # the branch that the last rewind left
        self._dt, self._lock = dt, threading.Lock()
        self._columns = {name: i for i, name in enumerate(names)}
        self._times: Array = np.zeros(rows or round(SECONDS / dt))
        self._values: Array = _blank(len(self._times), len(names))
        self._given: Array = np.arange(len(names))  # the columns of the values that come in
        self._first = self._end = 0  # counts of rows, which wrap around the arrays

    def rename(self, names: Sequence[str]) -> None:
        """Take a new list of signals, and keep the past of all. Only a new name takes memory."""
        with self._lock:
            if new := [name for name in names if name not in self._columns]:
                wider = _blank(len(self._times), len(self._columns) + len(new))
                wider[:, : len(self._columns)] = self._values
                self._values = wider
                self._columns = {name: i for i, name in enumerate([*self._columns, *new])}
            self._given = np.array([self._columns[name] for name in names])
            self.generation += 1

    def append(self, time: float, values: Array) -> None:
        with self._lock:
            size = len(self._times)
            if self._end > self._first and time <= self._times[(self._end - 1) % size]:
                self._rewind(time)
            self._write(self._end % size, time, values)
            self._end += 1
            self._first = max(self._first, self._end - size)

    def replace(self, times: Array, values: Array) -> None:
        with self._lock:
            count = min(len(times), len(self._times))
            self._write(slice(count), times[-count:], values[-count:])
            self._first, self._end, self.abandoned = 0, count, None
            self.generation += 1

    def copy(self) -> "History":
        """As it is now, for good: what a frozen plot shows."""
        with self._lock:
            kept = copy(self)
            kept._times, kept._values = self._times.copy(), self._values.copy()
            return kept

    def between(self, names: Sequence[str], start: float, end: float) -> tuple[Array, Array]:
        """Times in (start, end] and values (times, names); NaN where a signal was not measured."""
        with self._lock:
            rows = self._rows(start, end)
            return self._times[rows], self._select(rows, names)

    def _write(self, rows: int | slice, times: float | Array, values: Array) -> None:
        self._times[rows], self._values[rows] = times, np.nan
        self._values[rows, self._given] = values

    def _rows(self, start: float, end: float) -> Array:
        rows = np.arange(self._first, self._end) % len(self._times)
        return rows[slice(*np.searchsorted(self._times[rows], [start, end], "right"))]

    def _select(self, rows: Array, names: Sequence[str]) -> Array:
        columns = np.array([self._columns.get(name, -1) for name in names], int)
        selected = self._values[np.ix_(rows, columns)]
        selected[:, columns < 0] = np.nan
        return selected

    def _rewind(self, time: float) -> None:
        rows = self._rows(time - self._dt / 2, np.inf)
        branch = History(list(self._columns), self._dt, rows=1)
        branch._times, branch._values = self._times[rows], self._values[rows]
        branch._end = len(rows)
        self.abandoned, self._end = branch, self._end - len(rows)
        self.generation += 1


def decimate(times: Array, values: Array, points: int) -> tuple[Array, Array]:
    """At most `points` rows. Each stretch keeps its extremes, so a one-tick spike survives."""
    if len(times) <= points:
        return times, values
    starts = np.arange(0, len(times), -(-len(times) // (points // 2)))
    ends = np.append(starts[1:], len(times)) - 1
    low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    rising = values[ends] >= values[starts]
    pairs = np.stack([np.where(rising, low, high), np.where(rising, high, low)], axis=1)
    return np.stack([times[starts], times[ends]], 1).ravel(), pairs.reshape(-1, values.shape[1])
