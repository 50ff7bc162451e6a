"""One interactive run: it takes commands and gives frames. Something else keeps the time."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from motrix_workbench import plugins
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.tunable import tunable
from motrix_workbench.diagnostics.inspector import Inspector
from motrix_workbench.diagnostics.jacobian_check import JacobianFunction
from motrix_workbench.diagnostics.reason import MOVING, Explainer, explain
from motrix_workbench.diagnostics.views import Reason, Views
from motrix_workbench.envs import Env
from motrix_workbench.errors import SimulationError, unknown
from motrix_workbench.loop import commands as c
from motrix_workbench.loop import report
from motrix_workbench.loop.driver import Driver
from motrix_workbench.loop.events import EventLog
from motrix_workbench.loop.frames import Frame
from motrix_workbench.loop.obey import obey
from motrix_workbench.loop.recordings import Recordings
from motrix_workbench.loop.rewind import Rewind
from motrix_workbench.loop.run import Run
from motrix_workbench.loop.tuning import Tuning
from motrix_workbench.recording.moment import Event
from motrix_workbench.settings import Settings, Value

_PAUSED = Reason("paused", "Paused: press space to resume")
_SCRUBBING = Reason("paused", "Looking back: go on from here, or resume to return to now")
_HANDS_OFF = 5.0  # s, at least, from a person's last touch to an automatic reset


@dataclass(kw_only=True)
class LoopSettings:
    speed: float = tunable(1.0, "Simulated seconds in each real one", 0.05, 10)
    auto_reset: bool = tunable(True, "A policy or planner starts anew when its episode ends")


@dataclass(kw_only=True)
class ShoveSettings:
    force: tuple[float, ...] = tunable(
        (0.0, 60.0, 0.0), "In the world frame; an object gets it for each 5 kg", -200, 200, "N"
    )


class Session:
    def __init__(
        self,
        env: Env,
        driver: Driver,
        events: EventLog,
        settings: Settings,
        *,
        controllers: Sequence[str],
        jacobian: JacobianFunction | None = None,
    ):
        self.env, self.driver, self.events, self.settings = env, driver, events, settings
        self._loop: LoopSettings = settings.add("loop", LoopSettings())
        self.shove: ShoveSettings = settings.add("shove", ShoveSettings())
        self.run = Run(env, events)
        self.rewind, self.recordings = Rewind(self.run), Recordings(self.run)
        self.tuning = Tuning(self.run, settings)
        self.inspector = Inspector(env, settings, jacobian)
        settings.include(env.settings)
        self._explainers = [Explainer(env, arm) for arm in range(len(env.arms))]
        self.controllers, self._files = tuple(controllers), plugins.FileWatch(controllers)
        self.layout = report.layout(env, driver, self.run.table, settings, self.controllers)

        self.paused = False
        self.single_step = False
        self._marks: tuple[Event, ...] = ()
        self._news = self._settings_changed = True
        self._reason, self._touched = Reason("no_input", "Starting"), -np.inf
        self._pace: deque[float] = deque(maxlen=50)  # when the last ticks ran
        self._tick_seconds, self._pad_shown = 0.0, driver.person.pad()

    @property
    def period(self) -> float:
        return self.env.ctrl_dt / self._loop.speed

    def handle(self, command: c.Command) -> None:
        """A command that cannot be obeyed is logged, and changes nothing."""
        try:
            obey(self, command)
        except Exception as error:
            self.events.failure("Refused", error)
        # A pad repeats itself, and frames while paused are for real changes.
        self._news |= not isinstance(command, c.Pad | c.Keys)

    def tick(self, lateness: float = 0.0) -> Frame | None:
        """One control step. While paused, a frame only if there is something new to show."""
        started, driver = time.perf_counter(), self.driver
        for command in driver.person.poll(other_decider=driver.name != "teleop"):
            self.handle(command)
        driver.poll()
        if driver.name != self.run.decider:
            self.run.decider, self._touched = driver.name, self.run.time
        if self.env.controller in self._files.changed():
            self.handle(c.SetController(self.env.controller))
        self.recordings.poll()

        running, self.single_step = self.single_step or not self.paused, False
        if self.rewind.advance(running):
            self._settings_changed |= self.rewind.changed_settings
            self.paused |= self.rewind.at_end
            self._pace.append(started)
            return self.frame()
        if not running:
            self._pace.clear()
            pad, self._pad_shown = self._pad_shown, driver.person.pad()
            changed = self._news or self.events.pending or pad != self._pad_shown
            return self.frame() if changed else None

        if self._episode_is_over():
            self.reset()
        deciding = time.perf_counter()
        actions = self.tuning.actions() if self.tuning.running else driver.act(self.env.state.obs)
        decision = time.perf_counter() - deciding
        if not self._step(actions):
            return self.frame()
        self._pace.append(started)
        timing = (1000 * self._tick_seconds, 1000 * lateness, 1000 * decision)
        frame = self.frame((driver.takeover, self.env.state.success[0], *timing))
        self._tick_seconds = time.perf_counter() - started
        return frame

    def use_spare_time(self, until: float) -> None:
        self._news |= self.inspector.work(until)

    def frame(self, loop: tuple[float, ...] | None = None) -> Frame:
        """`loop` has the figures of a tick that has just run."""
        env, run, driver, shown = self.env, self.run, self.driver, self.rewind.shown
        if run.table.signals is not self.layout.signals:
            self.layout = replace(self.layout, signals=run.table.signals, plots=run.table.plots())
        link_poses = env.sim.link_poses()[0]
        views = self._views(link_poses)
        values, past = self.rewind.samples()
        events = self.events.drain()
        if loop:
            moment = run.now(views, loop, driver.person.source)
            run.keep(replace(moment, events=self.recordings.untold(events)))
            values = moment.values
        else:
            self.recordings.tell_later(events)
        reason = self._reason
        if self.paused and reason.cause != "diverged":
            reason = _SCRUBBING if shown else _PAUSED
        changed, self._news, self._settings_changed = self._settings_changed, False, False
        goal = env.state.obs.privileged.get("goal_pos")
        return Frame(
            time=run.time,
            values=values,
            past=past,
            link_poses=link_poses,
            arms=report.arm_frames(env, driver),
            goal_pos=None if goal is None else goal[0],
            decider=driver.name,
            controller=env.controller,
            loading=driver.loading,
            driver=driver.person.source,
            takeover=driver.takeover,
            paused=self.paused,
            real_time_factor=self._real_time_factor(),
            episode=shown.episode if shown else run.episode,
            episode_time=float(env.memory["steps"][0] * env.ctrl_dt),
            reward=float(env.state.reward[0]),
            episode_return=run.episode_return,
            success=bool(env.state.success[0]),
            reason=self.rewind.reason() or reason,
            warning=self.recordings.warning or driver.warning,
            pad=driver.person.pad(),
            timeline=self.rewind.span(),
            mode="looking_back" if shown else "paused" if self.paused else "live",
            refused={},
            writing=self.recordings.writing,
            marks=self._marks_after(events),
            recording=self.recordings.path,
            views=views,
            events=events,
            settings=self.settings.values() if changed else None,
        )

    def reset(self) -> None:
        self.rewind.leave()
        self.run.reset()
        self.events.add("mark", f"Episode {self.run.episode}")
        self.paused &= self._reason.cause != "diverged"
        self.jumped()
        self._touched = -np.inf
        for null_space in self.inspector.null_spaces:
            null_space.amount = 0

    def set(self, name: str, value: Value) -> None:
        if of_env := name in self.env.settings.tunables:
            self.env.configure({name: value})
            self.run.edited(settings=True)
        else:
            self.settings[name] = value
        self._settings_changed = True
        self.touch()
        shown = f"{value:g}" if isinstance(value, float) else value
        self.events.add("mark" if of_env else "info", f"{name} = {shown}")

    def set_controller(self, name: str) -> None:
        if name not in self.controllers:
            raise unknown("controller", name, self.controllers)
        self.env.set_controller(name)
        self.env.refresh()
        self.run.edited(settings=True)
        self.tuning.cancel()
        self.events.add("mark", f"Controller: {name}")

    def jumped(self) -> None:
        """The env is in another state, and what was under way no longer applies."""
        self.tuning.cancel()
        self.driver.restart()
        for explainer in self._explainers:
            explainer.restart()
        self._reason, self._settings_changed = MOVING, True
        self.touch()

    def touch(self) -> None:
        """A person has a hand in this episode, so it must not end by itself just now."""
        self._touched = self.run.time

    def close(self) -> None:
        self.recordings.close()
        self.driver.close()

    def _views(self, link_poses: Array) -> Views:
        views = self.inspector.views(link_poses, self.driver.twists, self.paused)
        plan = self.driver.plan(self.env.state.obs) if "plan" in self.inspector.topics else None
        return replace(views, plan=plan, trials=self.tuning.results)

    def _marks_after(self, events: tuple[Event, ...]) -> tuple[Event, ...] | None:
        if not (new := [event for event in events if event.kind == "mark"]):
            return None
        end = self.rewind.span()[1]
        self._marks = (*(mark for mark in self._marks[-200:] if mark.time <= end), *new)
        return self._marks

    def _real_time_factor(self) -> float:
        if self.paused or len(self._pace) < 2:
            return 0.0
        return (len(self._pace) - 1) * self.env.ctrl_dt / (self._pace[-1] - self._pace[0])

    def _step(self, actions: Array) -> bool:
        env, driver = self.env, self.driver
        try:
            self.run.step(actions)
        except Exception as error:
            self.tuning.cancel()
            if env.controller in env.controllers or isinstance(error, SimulationError):
                self.events.failure("Paused", error)
                self.paused = True
                self._reason = Reason("diverged", f"Paused, since {error}. Reset to recover")
            else:
                self.events.failure(f"The controller {env.controller} failed", error)
                self.set_controller(next(iter(env.controllers)))
            return False
        twists = [actions[0, :6], *driver.twists[1:]] if self.tuning.running else driver.twists
        self.tuning.measure()
        self._reason = driver.hindrance() or explain(self._explainers, twists, driver.name)
        if driver.person.source:
            self.touch()
        return True

    def _episode_is_over(self) -> bool:
        if not (self._loop.auto_reset and self.driver.automatic and self.env.state.done[0]):
            return False
        patience = max(_HANDS_OFF, min(self.env.task.episode_seconds, 60))
        return self.run.time > self._touched + patience and not self.tuning.running
