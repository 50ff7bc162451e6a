"""The last minute of a run, to scrub through and to go on from."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from motrix_workbench.recording.moment import Event, Moment

SECONDS = 65
_MAX_ABANDONED = 6000  # moments; beyond that the oldest branches go
_MAX_MARKS = 500


class Timeline:
    def __init__(self) -> None:
        self.moments: deque[Moment] = deque()  # those that led to the present
        self.marks: tuple[Event, ...] = ()  # a new tuple whenever they change
        self._abandoned: dict[int, list[Moment]] = {}  # by the id of the moment they came after

    def append(self, moment: Moment) -> None:
        self.moments.append(moment)
        while self.moments[0].time < moment.time - SECONDS:
            self._abandoned.pop(id(self.moments.popleft()), None)

    def mark(self, event: Event) -> None:
        self.marks = (*self.marks[-_MAX_MARKS:], event)

    def span(self) -> tuple[float, float]:
        return (self.moments[0].time, self.moments[-1].time) if self.moments else (0.0, 0.0)

    def at(self, time: float) -> Moment:
        """The last moment up to that time, or the first of all."""
        index = bisect_right(self.moments, time + 1e-6, key=lambda moment: moment.time)
        return self.moments[max(index - 1, 0)]

    def abandon_after(self, time: float) -> None:
        while sum(map(len, self._abandoned.values())) > _MAX_ABANDONED:
            del self._abandoned[next(iter(self._abandoned))]
        branch: deque[Moment] = deque()
        while self.moments and self.moments[-1].time > time:
            moment = self.moments.pop()
            branch.extendleft(reversed([moment, *self._abandoned.pop(id(moment), ())]))
        if branch:
            self._abandoned[id(self.moments[-1])] = list(branch)
        self.marks = tuple(mark for mark in self.marks if mark.time <= time)

    def everything(self) -> Iterator[Moment]:
        """Abandoned branches too, in the order in which it all happened."""
        for moment in self.moments:
            yield _as_first(moment) if moment is self.moments[0] else moment
            yield from self._abandoned.get(id(moment), ())

    def present_attempt(self) -> list[Moment]:
        """Its moments; or the last alone, if it began too long ago."""
        moments = []
        for moment in reversed(self.moments):
            moments.append(moment)
            if moment.begins:
                return moments[::-1]
        return [_as_first(self.moments[-1])]


def _as_first(moment: Moment) -> Moment:
    return replace(moment, stepped=False, begins=moment.begins or "midway")
