"""An env with a clock and a past: every step and every edit becomes a moment."""

from dataclasses import replace
from typing import Any

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.views import Reason, Views
from motrix_workbench.envs import Env
from motrix_workbench.loop.events import EventLog
from motrix_workbench.loop.mirror import Mirror
from motrix_workbench.loop.signals import LOOP, SignalTable
from motrix_workbench.loop.timeline import Timeline
from motrix_workbench.recording.moment import Beginning, Event, Moment, Outcome
from motrix_workbench.recording.writer import Recorder
from motrix_workbench.settings import Value

_MAX_UNKEPT = 200  # events of one pause


class Run:
    """Of a one-world env at an episode's start. Call `edited` after changing the env yourself."""

    def __init__(self, env: Env, events: EventLog, mirror: Mirror | None = None):
        self.env, self.events = env, events
        self.table, self.timeline = SignalTable(env, mirror), Timeline()
        self._tables = {env.action_space.names: self.table}  # each is large, and moments keep it
        self.recorder: Recorder | None = None
        self.episode, self.episode_return = 1, 0.0
        self.decider = ""
        self.reason: Reason | None = None  # of the last step
        self.told: list[Event] = []  # for the panels' logs
        self._unkept: list[Event] = []  # they go with the next moment
        self._settings, self._episodes = env.settings.values(), 1
        self._branch = 0
        self._begins: Beginning | None = "reset"
        self._edited, self._recorded_from = True, 0.0

    @property
    def time(self) -> float:
        return self.events.time

    @property
    def diverged(self) -> bool:
        return self.reason is not None and self.reason.cause == "diverged"

    def edited(self, begins: Beginning | None = None) -> None:
        """`begins` says that the state does not follow from the one before."""
        self._edited, self._begins = True, begins or self._begins

    def configure(self, settings: dict[str, Value]) -> None:
        """With none, it takes note of those that were changed in the env itself."""
        if settings:
            self.env.configure(settings)
        self._settings = self.env.settings.values()
        self.edited()

    def set_controller(self, name: str) -> None:
        self.env.set_controller(name)
        self.env.refresh()
        if (names := self.env.action_space.names) not in self._tables:
            self._tables[names] = SignalTable(self.env, self.table.mirror)
        self.table = self._tables[names]
        self.configure({})

    def step(self, actions: Array) -> None:
        """Follow it with `keep`. If it raises, the env is back where it was."""
        self.keep_edits()
        try:
            state = self.env.step(actions)
        except BaseException:
            self.env.restore(self.timeline.moments[-1].snapshot)
            raise
        self.episode_return += float(state.task_reward[0])
        self.events.time = round(self.time + self.env.ctrl_dt, 9)

    def keep(
        self, loop: tuple[float, ...] | None = None, views: Views | None = None, **fields: Any
    ) -> Moment:
        """Keep the present, with those fields of `Moment` changed.

        `loop` has the figures of the tick that has just stepped to it, as `signals.LOOP`.
        """
        env, figures = self.env, loop or (np.nan,) * len(LOOP.labels)
        if fields.get("begins", self._begins):
            self._branch += 1
        moment = Moment(
            time=self.time,
            tick=round(self.time / env.ctrl_dt),
            stepped=loop is not None,
            begins=self._begins,
            done=bool(env.state.done[0]),
            snapshot=env.snapshot(),
            settings=self._settings,
            controller=env.controller,
            decider=self.decider,
            reason=self.reason,
            episode=self.episode,
            branch=self._branch,
            episode_return=self.episode_return,
            signals=self.table.signals,
            values=self.table.sample(env.state, views or Views(), figures),
            events=tuple(self._unkept[-_MAX_UNKEPT:]),
        )
        moment = replace(moment, **fields)
        self._edited, self._begins, self._unkept = False, None, []
        self._add(moment)
        return moment

    def judge(self, branch: int, outcome: Outcome) -> None:
        """Note a new verdict on the attempt that ended in that branch. It leaves the env alone."""
        last = replace(self.timeline.moments[-1], stepped=False, begins=None, events=())
        self._add(replace(last, outcome=outcome, judged=branch))

    def keep_edits(self) -> None:
        if self._edited:
            self.keep()

    def tell(self, event: Event) -> None:
        self.told.append(event)
        self._unkept.append(event)
        if event.kind == "mark":
            self.timeline.mark(event)

    def reset(self) -> None:
        self.env.reset()
        self._episodes += 1
        self.episode, self.episode_return, self.reason = self._episodes, 0.0, None
        self.keep(begins="reset")

    def show(self, moment: Moment) -> None:
        """Put the env as it was, with the settings that it had then."""
        if moment.settings is not self._settings:
            self.env.settings.update(moment.settings)
            self._settings = moment.settings
        self.env.restore(moment.snapshot)
        self.events.time, self.reason = moment.time, moment.reason
        self.episode, self.episode_return = moment.episode, moment.episode_return
        self.edited()

    def go_on(self) -> None:
        """From what is shown. After a replay, the timeline starts here."""
        self.timeline.abandon_after(self.time)
        self._episodes = max(self._episodes, self.episode)
        self._begins = None if self.timeline.moments else "midway"
        if self.recorder and self.time < self._recorded_from:
            self.record_to(self.recorder)
        self._branch += 1
        self.configure({})
        self.keep()

    def record_to(self, recorder: Recorder) -> None:
        """The recording reaches back to the present attempt's start, so that it is whole."""
        if not self.timeline.moments:
            self.keep()
        moments = self.timeline.present_attempt()
        self.recorder, self._recorded_from = recorder, moments[0].time
        recorder.write(*moments)

    def _add(self, moment: Moment) -> None:
        self.timeline.append(moment)
        if self.recorder:
            self.recorder.write(moment)
