"""The episodes of a recording that an export keeps, as a stream of transitions."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from motrix_workbench.recording.moment import Moment, Signal
from motrix_workbench.recording.reader import Recording

Transition = tuple[Moment, Moment]  # what the decider saw, and what its action led to
Progress = Callable[[Iterable[Moment], str], Iterable[Moment]]
OBSERVED = ("privileged.", "controller.", "policy.")  # of the first moment of a transition


class KeptEpisodes:
    """It reads the recording twice, since an episode's verdict comes at its end."""

    def __init__(self, recording: Recording, successes_only: bool, progress: Progress):
        self.recording, self._progress = recording, progress
        self.successes, self.signals = _survey(
            progress(recording.moments(), "Reading"), successes_only
        )

    def transitions(self) -> Iterator[Transition]:
        for before, after in pairwise(self._progress(self.recording.moments(), "Writing")):
            if after.stepped and after.episode in self.successes:
                yield before, after


class Columns:
    """Picks signals from moments, whichever list of signals each has. NaN for one it lacks."""

    def __init__(self, signals: Iterable[Signal]):
        self.signals, self._indices = list(signals), dict[int, list[int]]()

    def __call__(self, moment: Moment) -> np.ndarray:
        if (key := id(moment.signals)) not in self._indices:
            index = {signal: i for i, signal in enumerate(moment.signals)}
            self._indices[key] = [index.get(signal, -1) for signal in self.signals]
        return np.append(moment.values, np.float32("nan"))[self._indices[key]]


def _survey(
    moments: Iterable[Moment], successes_only: bool
) -> tuple[dict[int, bool], list[Signal]]:
    """Whether each episode that is kept succeeded, by its mark or else by the task's rule."""
    successes: dict[int, bool] = {}
    layouts: dict[int, dict[int, tuple[Signal, ...]]] = {}
    current, column = None, 0
    for moment in moments:
        if moment.signals is not current:
            current, column = moment.signals, [s.name for s in moment.signals].index("loop.success")
        if moment.stepped:
            layouts.setdefault(moment.episode, {})[id(current)] = moment.signals
            successes[moment.episode] = successes.get(moment.episode, False) or bool(
                moment.values[column]
            )
        if moment.outcome == "discard":
            successes.pop(moment.episode, None)
        elif moment.outcome and moment.episode in successes:
            successes[moment.episode] = True
    kept = {episode: won for episode, won in successes.items() if won or not successes_only}
    used = {key: layout for episode in kept for key, layout in layouts[episode].items()}
    return kept, list(dict.fromkeys(signal for layout in used.values() for signal in layout))
