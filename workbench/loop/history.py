"""The recent values of all signals, which the panels plot."""

import threading
from collections.abc import Sequence

import numpy as np

from motrix_workbench.controllers.arrays import Array

SECONDS = 120


class History:
    """Bounded in memory, and safe to read from any thread."""

    def __init__(self, names: Sequence[str] = (), dt: float = 0.02):
        self.generation = 0  # changes whenever anything but an append happens
        self.abandoned: History | None = None  # the branch that the last rewind left
        self._dt, self._lock = dt, threading.Lock()
        self._columns = {name: i for i, name in enumerate(names)}
        self._capacity = round(SECONDS / dt)
        self._times: Array = np.empty(2 * self._capacity)
        self._values: Array = np.empty((2 * self._capacity, len(names)), np.float32)
        self._count = 0

    def rename(self, names: Sequence[str]) -> None:
        """Take a new list of signals, and keep the past of those that stay."""
        with self._lock:
            values = np.empty((len(self._values), len(names)), np.float32)
            values[: self._count] = self._select(slice(self._count), names)
            self._values, self._columns = values, {name: i for i, name in enumerate(names)}
            self.generation += 1

    def append(self, time: float, values: Array) -> None:
        with self._lock:
            if self._count and time <= self._times[self._count - 1]:
                self._rewind(time)
            if self._count == len(self._times):
                self._count = keep = self._capacity
                self._times[:keep], self._values[:keep] = self._times[keep:], self._values[keep:]
            self._times[self._count], self._values[self._count] = time, values
            self._count += 1

    def replace(self, times: Array, values: Array) -> None:
        with self._lock:
            self._count, self.abandoned = len(times), None
            self._times[: self._count], self._values[: self._count] = times, values
            self.generation += 1

    def between(self, names: Sequence[str], start: float, end: float) -> tuple[Array, Array]:
        """Times in (start, end] and values (times, names); NaN where a signal was not measured."""
        with self._lock:
            rows = slice(*np.searchsorted(self._times[: self._count], [start, end], "right"))
            return self._times[rows].copy(), self._select(rows, names)

    def _select(self, rows: slice, names: Sequence[str]) -> Array:
        block = self._values[rows]
        selected = np.full((len(block), len(names)), np.nan, np.float32)
        for i, name in enumerate(names):
            if name in self._columns:
                selected[:, i] = block[:, self._columns[name]]
        return selected

    def _rewind(self, time: float) -> None:
        cut = int(np.searchsorted(self._times[: self._count], time - self._dt / 2))
        branch = History(list(self._columns), self._dt)
        branch._times = self._times[cut : self._count].copy()
        branch._values = self._values[cut : self._count].copy()
        branch._count = self._count - cut
        self.abandoned, self._count = branch, cut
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
