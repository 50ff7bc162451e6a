"""The last minute of a run, to scrub through and to go on from."""

from bisect import bisect_right
from collections import deque

from motrix_workbench.recording.moment import Moment

SECONDS = 65


class Timeline:
    def __init__(self) -> None:
        self.moments: deque[Moment] = deque()

    def append(self, moment: Moment) -> None:
        self.moments.append(moment)
        while self.moments[0].time < moment.time - SECONDS:
            self.moments.popleft()

    def span(self) -> tuple[float, float]:
        return (self.moments[0].time, self.moments[-1].time) if self.moments else (0.0, 0.0)

    def at(self, time: float) -> Moment:
        """The last moment up to that time, or the first of all."""
        index = bisect_right(self.moments, time + 1e-9, key=lambda moment: moment.time)
        return self.moments[max(index - 1, 0)]

    def drop_after(self, time: float) -> None:
        while self.moments and self.moments[-1].time > time + 1e-9:
            self.moments.pop()
