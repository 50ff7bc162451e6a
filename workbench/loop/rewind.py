"""Showing the past, of this run or of a recording, and going on from it."""

from collections.abc import Iterator

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.views import Reason
from motrix_workbench.errors import InputError
from motrix_workbench.loop.run import Run
from motrix_workbench.recording.moment import Moment
from motrix_workbench.recording.reader import Recording

_LEAD_IN = 10.0  # s of a recording that the plots show before the moment sought


class Rewind:
    """Scrubbing is put off to `advance`, so that a flood of it costs one restore a tick."""

    def __init__(self, run: Run):
        self.shown: Moment | None = None
        self.changed_settings = self.at_end = False
        self._run = run
        self._present: Moment | None = None
        self._sought: float | None = None
        self._recording: Recording | None = None
        self._playing: Iterator[Moment] = iter(())
        self._unplotted: list[Moment] = []
        self._sought_in_recording = False

    def replay(self, recording: Recording) -> None:
        """Play a recording in place of the run, until somebody goes on from it."""
        self._recording, self._sought = recording, 0.0

    def span(self) -> tuple[float, float]:
        return (0.0, self._recording.seconds) if self._recording else self._run.timeline.span()

    def scrub(self, time: float | None) -> None:
        if reason := self._run.env.unavailable.get("timeline"):
            raise InputError(reason)
        if time is None and not self._recording:
            self.leave()
        elif self._recording or self._run.timeline.moments:
            self._sought = time

    def advance(self, running: bool) -> bool:
        """True if the env now shows another moment of the past, in place of a step."""
        self.changed_settings = self.at_end = False
        sought, self._sought = self._sought, None
        if self._recording:
            return self._play(self._recording, sought, running)
        if running and self.shown:
            self.leave()
            return True
        if sought is not None and not running:
            self._present = self._present or self._run.now()
            self._show(self._run.timeline.at(sought))
            return True
        return False

    def leave(self) -> None:
        """Back to the present. A recording has none, so the run goes on from what is shown."""
        if self._recording:
            self.go_on()
        elif self._present:
            self._show(self._present)
        self.shown = self._present = self._sought = None

    def go_on(self) -> None:
        if self._sought is not None:
            self.advance(running=False)
        if not self.shown:
            raise InputError("scrub the timeline first, to the moment to go on from")
        self.shown = self._present = self._recording = None
        self._run.branch()
        self._run.events.add("mark", f"Went on from {self._run.time:.2f} s")

    def samples(self) -> tuple[Array | None, tuple[Array, Array] | None]:
        """For the plots: one more row of a recording, or else all rows anew after a jump."""
        moments, self._unplotted = self._unplotted, []
        jumped, self._sought_in_recording = self._sought_in_recording, False
        if not moments:
            return None, None
        names = [signal.name for signal in self._run.table.signals]
        rows = []
        for moment in moments:
            known = dict(zip((s.name for s in moment.signals), moment.values.tolist(), strict=True))
            rows.append([known.get(name, np.nan) for name in names])
        values = self._run.table.with_differences(np.array(rows, np.float32))
        if jumped:
            return None, (np.array([moment.time for moment in moments]), values)
        return values[-1], None

    def reason(self) -> Reason | None:
        if not (self._recording and self.shown):
            return None
        who = f"{self.shown.driver or self.shown.decider} through {self.shown.controller}"
        return Reason("none", f"Replay of {self._recording.path.name}: {who}")

    def _play(self, recording: Recording, sought: float | None, running: bool) -> bool:
        if sought is None and not running:
            return False
        if sought is not None:
            self._playing = recording.moments(max(sought - _LEAD_IN, 0))
            self._unplotted, self._sought_in_recording = [], True
        moment = None
        for moment in self._playing:
            if sought is None:
                self._run.events.pending += moment.events
            if moment.stepped:
                self._unplotted.append(moment)
            if moment.stepped if sought is None else moment.time >= sought:
                break
        self.at_end = moment is None
        if moment:
            self._show(moment)
        return True

    def _show(self, moment: Moment) -> None:
        self.changed_settings = not self.shown or moment.settings is not self.shown.settings
        self._run.show(moment)
        self.shown = moment
