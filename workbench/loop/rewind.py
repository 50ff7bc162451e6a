"""The modes that show the past: of the timeline, of the file being written, or of any file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.loop.frames import Frame, Mode
from motrix_workbench.loop.measured_signals import MeasuredSignals
from motrix_workbench.loop.run import Run
from motrix_workbench.loop.signals import SignalTable
from motrix_workbench.recording.migration import Fitter
from motrix_workbench.recording.moment import Columns, Event, Moment
from motrix_workbench.recording.reader import Recording
from motrix_workbench.settings import Value

_LEAD_IN = 10.0  # s of a recording that the plots show before the moment sought
Samples = tuple[Array | None, tuple[Array, Array] | None]  # a frame's `values` and `past`


class Past:
    """The env stands at `shown`. What a person chooses meanwhile holds for whatever comes next."""

    mode: ClassVar[Mode]

    def __init__(self, run: Run, shown: Moment):
        self.run, self.shown = run, shown
        self.sought: float | None = None  # put off to `advance`: a flood costs one restore a tick
        self.settings: dict[str, Value] = {}  # the env's that were set since
        self.chosen: set[str] = set()  # "decider" and "controller", once they were switched
        self.marks: list[Event] = []  # of those choices; they wait for their place in time

    @property
    def table(self) -> SignalTable | MeasuredSignals:
        """What can be plotted."""
        return self.run.table

    def work(self, until: float) -> bool:
        """Use spare time, up to a `perf_counter` time. True if there is something new to show."""
        return False

    def take_choices(self, other: "Past | None") -> None:
        if other:
            self.settings, self.chosen, self.marks = other.settings, other.chosen, other.marks

    def advance(self, step: bool) -> bool:
        """Show the moment sought, and the next if `step`. False if there is no next."""
        raise NotImplementedError

    def samples(self) -> Samples:
        return None, None

    def as_it_was(self, frame: Frame) -> Frame:
        """With what a restored state cannot tell."""
        shown = self.shown
        return replace(
            frame,
            driver=shown.driver,
            takeover=shown.value("loop.takeover") > 0,
            reward=shown.value("reward.total"),
        )

    def show(self, moment: Moment) -> None:
        self.shown = moment
        self.run.show(moment)
        if self.settings:
            self.run.configure(self.settings)


class LookingBack(Past):
    mode: ClassVar[Mode] = "looking_back"

    def __init__(self, run: Run):
        super().__init__(run, run.timeline.moments[-1])

    def advance(self, step: bool) -> bool:
        timeline, time = self.run.timeline, self.shown.time if self.sought is None else self.sought
        moment, self.sought = timeline.at(time), None
        at_end = moment is timeline.moments[-1]
        self.show(timeline.at(moment.time + self.run.env.ctrl_dt) if step else moment)
        return not (step and at_end)


class Reviewing(LookingBack):
    """Plays one attempt. A scrub leaves it for the timeline."""

    mode = "reviewing"

    def __init__(self, run: Run, moments: Iterator[Moment]):
        super().__init__(run)
        self._moments = moments

    def advance(self, step: bool) -> bool:
        if moment := next(self._moments, None):
            self.show(replace(moment, time=round(moment.tick * self.run.env.ctrl_dt, 9)))
        return moment is not None


class Replaying(Past):
    """`controllers` are those that may be loaded: a recording's word is not enough to run code."""

    mode = "replaying"

    def __init__(self, run: Run, recording: Recording, controllers: Sequence[str]):
        super().__init__(run, next(recording.moments()))
        self.recording, self._controllers, self.sought = recording, controllers, 0.0
        self._fit = Fitter(run.env, recording.header)
        self._playing: Iterator[Moment] = iter(())
        self._unplotted: list[Moment] = []
        self._jumped = False

    def advance(self, step: bool) -> bool:
        sought, self.sought, moment = self.sought, None, None
        if sought is not None:
            sought = min(sought, self.recording.seconds)
            self._playing = self.recording.moments(max(sought - _LEAD_IN, 0))
            self._unplotted, self._jumped = [], True
        for moment in self._playing:
            self._jumped |= moment.time < self.shown.time
            if sought is None:
                self.run.told += moment.marks
            if moment.stepped:
                self._unplotted.append(moment)
            if moment.stepped if sought is None else moment.time >= sought - 1e-9:
                break
        if moment is None:
            self._playing = self.recording.moments()  # resuming starts it again
        else:
            followed = "controller" not in self.chosen and moment.controller in self._controllers
            if followed and moment.controller != self.run.env.controller:
                self.run.set_controller(moment.controller)
            self.show(self._fit(moment))
        return moment is not None

    def as_it_was(self, frame: Frame) -> Frame:
        recorded = {
            what: getattr(self.shown, what) for what in {"decider", "controller"} - self.chosen
        }
        span, marks = (0.0, self.recording.seconds), self.recording.marks
        return replace(super().as_it_was(frame), timeline=span, marks=marks, **recorded)

    def samples(self) -> Samples:
        """One more row for the plots, or else all rows anew after a jump."""
        moments, self._unplotted = self._unplotted, []
        jumped, self._jumped = self._jumped, False
        if not moments:
            return None, None
        table = self.run.table
        values = table.with_differences(np.array([*map(Columns(table.signals), moments)]))
        if jumped:
            return None, (np.array([moment.time for moment in moments]), values)
        return values[-1], None
