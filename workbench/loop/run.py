"""An env with a clock and a past: every step and every edit becomes a moment."""

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.views import Views
from motrix_workbench.envs import Env
from motrix_workbench.loop.events import EventLog
from motrix_workbench.loop.signals import LOOP, SignalTable
from motrix_workbench.loop.timeline import Timeline
from motrix_workbench.recording.moment import Moment
from motrix_workbench.recording.writer import Recorder


class Run:
    """Of a one-world env. Call `edited` after changing the env in any way but by `step`."""

    def __init__(self, env: Env, events: EventLog):
        self.env, self.events = env, events
        self.table, self.timeline = SignalTable(env), Timeline()
        self.recorder: Recorder | None = None
        self.episode, self.episode_return = 1, 0.0
        self.decider = ""
        self._settings, self._space = env.settings.values(), env.action_space
        self._edited = True

    @property
    def time(self) -> float:
        return self.events.time

    def edited(self, *, settings: bool = False) -> None:
        self._edited = True
        if settings:
            self._settings = self.env.settings.values()
        if self.env.action_space.names != self._space.names:
            self.table, self._space = SignalTable(self.env), self.env.action_space

    def step(self, actions: Array) -> None:
        """Follow it with `keep`. If it raises, the env is back where it was."""
        if self._edited:
            self.keep(self.now())
        try:
            state = self.env.step(actions)
        except BaseException:
            self.env.restore(self.timeline.moments[-1].snapshot)
            raise
        self.episode_return += float(state.task_reward[0])
        self.events.time = round(self.time + self.env.ctrl_dt, 9)

    def now(
        self,
        views: Views | None = None,
        loop: tuple[float, ...] | None = None,
        driver: str | None = None,
    ) -> Moment:
        """The present. With `loop`, the figures of the tick that has just stepped to it."""
        env = self.env
        return Moment(
            time=self.time,
            stepped=loop is not None,
            snapshot=env.snapshot(),
            settings=self._settings,
            controller=env.controller,
            decider=self.decider,
            driver=driver,
            episode=self.episode,
            episode_return=self.episode_return,
            signals=self.table.signals,
            values=self.table.sample(
                env.state, views or Views(), loop or (np.nan,) * len(LOOP.labels)
            ),
        )

    def keep(self, moment: Moment) -> None:
        self._edited = False
        self.timeline.append(moment)
        if self.recorder:
            self.recorder.write(moment)

    def reset(self) -> None:
        self.env.reset()
        self.episode, self.episode_return = self.episode + 1, 0.0
        self.edited()

    def show(self, moment: Moment) -> None:
        """Put the env as it was, with the settings that it had then."""
        if moment.settings is not self._settings:
            known = self.env.settings.tunables
            self.env.settings.update({k: v for k, v in moment.settings.items() if k in known})
            self._settings = moment.settings
        self.env.restore(moment.snapshot)
        self.events.time, self.episode_return = moment.time, moment.episode_return
        self.edited()

    def branch(self) -> None:
        """Go on from what is shown. It is a new episode, so that a recording keeps both."""
        self.timeline.drop_after(self.time)
        self.episode += 1
        self.edited(settings=True)

    def start_recording(self, recorder: Recorder) -> None:
        self.recorder = recorder
        recorder.write(self.now())
