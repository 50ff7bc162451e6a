"""What an attempt is. The loop, every export and the replay decider all ask here.

An attempt is the chain of steps from a reset to the next. A rewind cuts the chain back, and the
attempt goes on from there. A trial or a hole in the file breaks it, and what follows is partial.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from motrix_workbench.recording.moment import Moment, Outcome, Signal

Verdict = Literal["success", "no success", "discarded", "abandoned", "partial", "motionless"]
_STILL = 5e-3  # rad/s or m/s of a joint


@dataclass(frozen=True, kw_only=True)
class Attempt:
    number: int  # its place among the recording's attempts, from 1
    episode: int  # as the panels showed it; the branches of one episode share it
    branch: int = 0  # that of its last moment; unlike `number`, the same in every file of a run
    first_tick: int  # of the run's clock, as are the two below
    moved_at: int | None = None
    succeeded_at: int | None = None  # by the task's rule
    spans: tuple[range, ...] = ()  # which of the recording's steps it has, counted from 1
    from_start: bool
    ended: bool = False  # by a mark, a reset, or the person who drove it leaving
    abandoned: bool = False  # a rewind went back to before its end
    mark: Outcome | None = None

    @property
    def steps(self) -> int:
        return sum(map(len, self.spans))

    @property
    def verdict(self) -> Verdict:
        """A person's mark outlasts a rewind, but it cannot make an attempt whole."""
        if self.mark == "discard":
            return "discarded"
        if self.abandoned and not self.mark:
            return "abandoned"
        if not (self.from_start and self.ended):
            return "partial"
        if self.moved_at is None:
            return "motionless"
        return "success" if self.mark or self.succeeded_at is not None else "no success"

    @property
    def is_demo(self) -> bool:
        return self.verdict in ("success", "no success")

    def up_to(self, tick: int) -> "Attempt":
        """As it was then."""
        spans, left = [], tick - self.first_tick
        for span in self.spans:
            if left > 0:
                spans.append(span[:left])
            left -= len(span)
        moved_at, succeeded_at = (
            None if at is None or at > tick else at for at in (self.moved_at, self.succeeded_at)
        )
        shorter = replace(self, spans=tuple(spans), moved_at=moved_at, succeeded_at=succeeded_at)
        return replace(shorter, ended=False, abandoned=False, mark=None)


class Attempts:
    """Sorts a recording's moments into attempts, as they are written or as they are read."""

    def __init__(self) -> None:
        self.all: list[Attempt] = []
        self._line: list[int] = []  # where in `all` those are that led to the present
        self._last: Moment | None = None
        self._signs: _Signs | None = None

    @property
    def present(self) -> Attempt:
        return self.all[-1]

    def add(self, moment: Moment, step: int) -> None:
        """`step` counts the recording's steps up to this moment."""
        if moment.begins == "lost":
            self._line = []  # a rewind may be among what is lost
        elif self._last and moment.tick < self._last.tick:
            self._rewind(moment.tick)
        if moment.begins or not self._line:
            from_start, first_tick = moment.begins == "reset", moment.tick - moment.stepped
            if from_start and self._line:
                self.all[-1] = replace(self.present, ended=True)
            self._open(
                Attempt(
                    number=0, episode=moment.episode, first_tick=first_tick, from_start=from_start
                )
            )
        if moment.stepped:
            self._step(moment, step)
        if moment.branch != self.present.branch:
            self.all[-1] = replace(self.present, branch=moment.branch)
        if moment.outcome:
            self._mark(moment.judged or moment.branch, moment.outcome)
        self._last = moment

    def close(self) -> None:
        """The recording was stopped. That ends a person's attempt, but cuts a policy's short."""
        if self._last and (self._last.done or self._last.decider == "teleop"):
            self.all[-1] = replace(self.present, ended=True)

    def _open(self, attempt: Attempt) -> None:
        self._line.append(len(self.all))
        self.all.append(replace(attempt, number=len(self.all) + 1))

    def _mark(self, branch: int, outcome: Outcome) -> None:
        if attempt := next((each for each in reversed(self.all) if each.branch == branch), None):
            self.all[attempt.number - 1] = replace(attempt, ended=True, mark=outcome)

    def _rewind(self, tick: int) -> None:
        while self._line:
            index = self._line.pop()
            attempt = self.all[index] = replace(self.all[index], abandoned=True)
            if attempt.first_tick <= tick:
                self._open(attempt.up_to(tick))
                return

    def _step(self, moment: Moment, step: int) -> None:
        if not self._signs or self._signs.signals is not moment.signals:
            self._signs = _Signs(moment.signals)
        attempt, spans = self.present, self.present.spans
        if spans and spans[-1].stop == step:
            attempt = replace(attempt, spans=(*spans[:-1], range(spans[-1].start, step + 1)))
        else:
            attempt = replace(attempt, spans=(*spans, range(step, step + 1)))
        if attempt.moved_at is None and self._signs.moving(moment.values):
            attempt = replace(attempt, moved_at=moment.tick)
        if attempt.succeeded_at is None and moment.values[self._signs.success] > 0:
            attempt = replace(attempt, succeeded_at=moment.tick)
        self.all[-1] = attempt


class _Signs:
    """Where motion and success show in one list of signals."""

    def __init__(self, signals: tuple[Signal, ...]):
        self.signals = signals
        self.success = [signal.name for signal in signals].index("loop.success")
        self._action, self._grip, self._speed = map(
            self._starting_with, ("action.", "action.grip", "privileged.joint_vel")
        )

    def moving(self, values: np.ndarray) -> bool:
        """Both asked for and done: an arm may sag unasked, and a held position is an action."""
        if not np.count_nonzero(values[self._action]):
            return False
        speeds = np.abs(values[self._speed])
        return bool(not len(speeds) or speeds.max() > _STILL or values[self._grip].any())

    def _starting_with(self, prefix: str) -> np.ndarray:
        return np.flatnonzero([signal.name.startswith(prefix) for signal in self.signals])


def tally(attempts: Iterable[Attempt]) -> str:
    """Such as "2 discarded, 1 partial"."""
    counts = Counter(attempt.verdict for attempt in attempts)
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
