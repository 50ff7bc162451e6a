"""The attempts of a recording that become demos, step by step. Every export starts here."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

from motrix_workbench.errors import InputError
from motrix_workbench.recording.attempts import Attempt, Attempts, tally
from motrix_workbench.recording.moment import Moment, Signal
from motrix_workbench.recording.reader import Recording

OBSERVED = ("privileged.", "controller.", "policy.")  # signals that a decider sees
JOINT_COMMAND = "controller.joint_command"  # but this one is the result of its action
_MATRIX = re.compile(r"(privileged|controller)\.(jacobian|inertia)(_\d+)?")


@dataclass(frozen=True)
class Step:
    seen: Moment  # by the decider; its `snapshot` is the state to render
    result: Moment  # has the action, the joint command and the reward
    following: Moment  # the next step's `seen`: `result`, unless a person edited it


class Demos:
    """Call `choose`, then `steps` for each of `chosen`.

    It reads the recording twice, since an attempt's verdict comes at its end.

    Args:
        progress: Is called with the share of the work that is done.
    """

    def __init__(self, recording: Recording, progress: Callable[[float], object] = lambda _: None):
        self.recording, self._progress = recording, progress
        self._layouts: list[tuple[int, Moment]] = []  # the steps at which the signals changed
        attempts, total = Attempts(), max(recording.steps, 1)
        for moment in recording.moments():
            attempts.add(moment, step := round(moment.time / recording.header.ctrl_dt))
            changed = not self._layouts or moment.signals is not self._layouts[-1][1].signals
            if moment.stepped and changed:
                self._layouts.append((step, moment))
            progress(step / total / 2)
        if recording.stopped:
            attempts.close()
        self.attempts = [attempt for attempt in attempts.all if attempt.steps]
        self.chosen: list[Attempt] = []
        self._done = self._total = 0

    def choose(self, *, successes_only: bool = False, partial: bool = False) -> None:
        """Raises if that leaves none. `partial` adds the partial and the motionless attempts."""
        verdicts = {"success"}
        if not successes_only:
            verdicts |= {"no success", "partial", "motionless"} if partial else {"no success"}
        self.chosen = [attempt for attempt in self.attempts if attempt.verdict in verdicts]
        self._total = sum(attempt.steps for attempt in self.chosen)
        if not self.chosen:
            wanted = "successful episode" if successes_only else "whole attempt"
            hint = "; see export's --partial" if "partial" in self.left_out else ""
            raise InputError(
                f"{self.recording.path} has no {wanted} ({self.left_out or 'no step'}){hint}"
            )

    @property
    def is_log(self) -> bool:
        """Nobody was collecting demos: nothing is marked, and nothing is whole."""
        return not any(attempt.is_demo or attempt.mark for attempt in self.attempts)

    @property
    def left_out(self) -> str:
        numbers = {attempt.number for attempt in self.chosen}
        return tally(attempt for attempt in self.attempts if attempt.number not in numbers)

    def layouts(self) -> list[Moment]:
        """A moment for each list of signals that the chosen attempts have."""
        starts = [step for step, _ in self._layouts]
        used: dict[int, Moment] = {}
        for span in chain.from_iterable(attempt.spans for attempt in self.chosen):
            first, end = bisect_right(starts, span[0]) - 1, bisect_right(starts, span[-1])
            used |= {id(moment.signals): moment for _, moment in self._layouts[first:end]}
        return list(used.values())

    def signals(self, *, matrices: bool = False) -> list[Signal]:
        by_name = {signal.name: signal for moment in self.layouts() for signal in moment.signals}
        return [each for each in by_name.values() if matrices or not _MATRIX.fullmatch(each.term)]

    def steps(self, attempt: Attempt) -> Iterator[Step]:
        pairs = chain.from_iterable(map(self.recording.transitions, attempt.spans))
        for pair, then in pairwise(chain(pairs, [None])):
            assert pair
            yield Step(*pair, following=then[0] if then else pair[1])
            self._done += 1
            self._progress(0.5 + self._done / self._total / 2)
