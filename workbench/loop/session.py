"""One interactive run: it takes commands and gives frames. Something else keeps the time."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from traceback import walk_tb

from motrix_workbench import plugins
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.tunable import tunable
from motrix_workbench.diagnostics.inspector import Inspector
from motrix_workbench.diagnostics.jacobian_check import JacobianFile
from motrix_workbench.diagnostics.log import Log
from motrix_workbench.diagnostics.reason import MOVING, idle_text, while_paused
from motrix_workbench.diagnostics.views import Reason, Views
from motrix_workbench.envs import Env
from motrix_workbench.errors import SimulationError, WorkbenchError, exit_as_error, summary
from motrix_workbench.loop import commands as c
from motrix_workbench.loop import report
from motrix_workbench.loop.comparing import Comparing
from motrix_workbench.loop.controls import Controls
from motrix_workbench.loop.deciders import Deciders
from motrix_workbench.loop.events import EventLog
from motrix_workbench.loop.frames import Frame
from motrix_workbench.loop.mirror import Mirror
from motrix_workbench.loop.modes import refused_actions
from motrix_workbench.loop.rewind import Replaying, Reviewing
from motrix_workbench.loop.run import Run
from motrix_workbench.recording.moment import Event
from motrix_workbench.settings import Settings, Value

_PAUSED = Reason("paused", "Paused: press space to resume")
_LOOKING_BACK = Reason("paused", "Looking back: go on from here, or resume to return to now")
_NO_REASON = Reason("paused", "Replaying: no status line was recorded here")
_HURRY = 0.3  # of the period: once a tick has used this, the costly views give way
_BESIDE_A_PLANNER = 0.0035  # s of spare time in each tick: one step of a slow view
_HANDS_OFF = 5.0  # s, at least, from a person's last touch to an automatic reset


@dataclass(kw_only=True)
class LoopSettings:
    speed: float = tunable(1.0, "Simulated seconds in each real one", 0.05, 10)
    auto_reset: bool = tunable(True, "A policy or planner starts anew when its episode ends")
    patience: float = tunable(1.0, "Your code is stopped if one call takes longer", 0.5, 600, "s")


class Session:
    def __init__(
        self,
        env: Env,
        deciders: Deciders,
        events: EventLog,
        settings: Settings,
        *,
        controllers: Sequence[str],
        jacobian: JacobianFile | None = None,
        mirror: Mirror | None = None,
    ):
        self.env, self.deciders, self.events, self.settings = env, deciders, events, settings
        self._loop: LoopSettings = settings.add("loop", LoopSettings())
        self.run, self.inspector = Run(env, events, mirror), Inspector(env, settings, jacobian)
        self.mirror = mirror
        self.controls = Controls(self.run, deciders, settings, self.inspector, controllers)
        self.recordings = self.controls.recordings
        settings.include(env.settings)
        self._files = plugins.FileWatch(controllers)
        self.layout = report.layout(env, deciders, self.run.table, settings, tuple(controllers))

        # What surrounds the parts of a tick that call the engine most.
        self.engine_work: Callable[[], AbstractContextManager[None]] = nullcontext
        self._news = True  # something but a step has happened since the last frame
        self._pace: deque[float] = deque(maxlen=50)  # when the last ticks ran
        self._tick_seconds, self._pad_shown = 0.0, deciders.person.pad()
        self._settings_shown: dict[str, Value] | None = None
        self._marks_shown: tuple[Event, ...] | None = None

    @property
    def period(self) -> float:
        return self.env.ctrl_dt / self._loop.speed

    @property
    def paused(self) -> bool:
        return self.controls.paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self.controls.paused = paused

    def compare(self, log: Log) -> None:
        """Play a real arm's log in place of the run, for good."""
        self.events.drain()  # of a run that never ran
        self.controls.past = comparing = Comparing(self.run, log)
        table = comparing.table
        self.layout = replace(
            comparing.pruned(self.layout), signals=table.signals, plots=table.plots()
        )

    def handle(self, command: c.Command) -> None:
        """A command that cannot be obeyed is logged, and changes nothing."""
        try:
            self.controls.obey(command)
        except (Exception, SystemExit) as error:
            self.events.failure("Refused", error)
        # A pad repeats itself, and frames while paused are for real changes.
        self._news |= not isinstance(command, c.Pad | c.Keys)
        if isinstance(command, c.Set):  # even if it was refused: the pane shows what was typed
            self._settings_shown = None

    @exit_as_error()
    def tick(self, lateness: float = 0.0) -> Frame | None:
        """One control step. While paused, a frame only if there is something new to show."""
        started, controls = time.perf_counter(), self.controls
        self._poll()
        running, controls.single_step = controls.single_step or not self.paused, False
        if (past := controls.past) and (running or past.sought is not None):
            self._pace.append(started)
            self._news = True
            if past.advance(running):
                return self.frame()
            self.paused, running = True, past.mode == "looking_back"  # a step goes on past now
            controls.return_to_now()
        if controls.past or not running:
            self._pace.clear()
            pad, self._pad_shown = self._pad_shown, self.deciders.person.pad()
            changed = self._news or self.events.pending or pad != self._pad_shown
            return self.frame() if changed else None

        if self._episode_is_over():
            with self.engine_work():
                controls.reset()
        deciding, tuning = time.perf_counter(), controls.tuning
        # One that looks ahead works elsewhere. Any other may start threads, which need all cores.
        with self.engine_work() if self.deciders.looks_ahead else nullcontext():
            actions = tuning.actions() if tuning.running else self.deciders.act(self.env.state.obs)
        decision = time.perf_counter() - deciding
        with self.engine_work():
            if not self._step(actions):
                return self.frame()
            self._pace.append(started)
            timing = (1000 * self._tick_seconds, 1000 * lateness, 1000 * decision)
            spent = lateness + time.perf_counter() - started
            hurried = lateness > 0 and spent > _HURRY * self.period
            frame = self.frame(
                (self.deciders.takeover, self.env.state.success[0], *timing), hurried
            )
        self._tick_seconds = time.perf_counter() - started
        return frame

    def use_spare_time(self, until: float) -> None:
        if self.deciders.looks_ahead and not self.paused:  # a planner has more need of the core
            until = min(until, time.perf_counter() + _BESIDE_A_PLANNER)
        with self.engine_work():
            self._news |= self.inspector.work(until)
            if self.controls.past:
                self._news |= self.controls.past.work(until)

    def frame(self, loop: tuple[float, ...] | None = None, hurried: bool = False) -> Frame:
        """`loop` has the figures of a tick that has just run."""
        env, run, deciders, controls = self.env, self.run, self.deciders, self.controls
        if (cameras := tuple(run.env.cameras.available.values())) != self.layout.cameras:
            self.layout = replace(self.layout, cameras=cameras)
        table = controls.past.table if controls.past else run.table
        if table.signals is not self.layout.signals:
            self.layout = replace(self.layout, signals=table.signals, plots=table.plots())
        if self.mirror and controls.past:
            self.mirror.poll(controls.past.shown)
        link_poses = env.sim.link_poses()[0]
        views = self._views(link_poses, hurried)
        controls.pass_on_events()
        values, past = controls.past.samples() if controls.past else (None, None)
        if loop:
            values = run.keep(loop, views, driver=deciders.person.source).values
        events, run.told = tuple(run.told), []
        goal, turn = map(env.state.obs.privileged.get, ("goal_pos", "goal_quat_xyzw"))
        frame = Frame(
            time=run.time,
            values=values,
            past=past,
            link_poses=link_poses,
            arms=report.arm_frames(env, deciders),
            goal_pos=None if goal is None else goal[0],
            goal_quat_xyzw=None if turn is None else turn[0],
            decider=deciders.name,
            controller=env.controller,
            drive=env.plant.drive,
            loading=deciders.loading,
            looks_ahead=deciders.looks_ahead,
            driver=deciders.person.source,
            takeover=deciders.takeover,
            mode=controls.mode,
            paused=self.paused,
            refused=refused_actions(controls.mode, run.recorder is not None),
            real_time_factor=self._real_time_factor(),
            episode=run.episode,
            episode_time=float(env.memory["steps"][0] * env.ctrl_dt),
            reward=float(env.state.reward[0]),
            episode_return=run.episode_return,
            success=bool(env.state.success[0]),
            reason=self._reason(),
            warning=self.recordings.warning or deciders.warning,
            pad=deciders.person.pad(),
            poses=controls.poses.named,
            timeline=run.timeline.span(),
            recording=self.recordings.path,
            attempts=self.recordings.attempts,
            writing=self.recordings.writing,
            views=views,
            events=events,
            settings=self._changed_settings(),
            marks=run.timeline.marks,
        )
        if controls.past:
            frame = controls.past.as_it_was(frame)
        if self.mirror:
            frame = self.mirror.judged(frame)
        marks, self._marks_shown, self._news = self._marks_shown, frame.marks, False
        return replace(frame, marks=None) if marks is frame.marks else frame

    def close(self) -> None:
        """Waits until every recording is written."""
        try:
            self.recordings.close()
        finally:
            self.deciders.close()
            if self.mirror:
                self.mirror.close()

    def _poll(self) -> None:
        deciders = self.deciders
        for command in deciders.person.poll(other_decider=deciders.name != "teleop"):
            self.handle(command)
        deciders.poll()
        if deciders.name != self.run.decider:
            self.run.decider = deciders.name
            self.controls.touch()
        if self.env.controller in self._files.changed():
            self.handle(c.SetController(self.env.controller))
        self.recordings.poll()
        if self.mirror:
            past = self.controls.past
            self._news |= self.mirror.poll(past.shown if past else None)

    def _step(self, actions: Array) -> bool:
        env, deciders, controls, tuning = (
            self.env,
            self.deciders,
            self.controls,
            self.controls.tuning,
        )
        try:
            self.run.step(actions)
        except (Exception, SystemExit) as error:
            tuning.cancel()
            callers = (frame.f_locals.get("self") for frame, _ in walk_tb(error.__traceback__))
            in_task = any(caller is env.task for caller in callers)
            if in_task or env.controller in env.controllers or isinstance(error, SimulationError):
                self.events.failure("Paused", error)
                self.paused = True
                cause = error if isinstance(error, WorkbenchError) else summary(error)
                self.run.reason = Reason("diverged", f"Paused, since {cause}. Reset to recover")
            else:
                self.events.failure(f"The controller {env.controller} failed", error)
                controls.set_controller(next(iter(env.controllers)))
            return False
        controls.explainer.update(tuning.requests if tuning.running else deciders.requests)
        tuning.measure()
        idle = idle_text(deciders.name, deciders.takeover)
        self.run.reason = deciders.hindrance() or controls.explainer.reason(idle)
        if deciders.person.source:
            controls.touch()
        return True

    def _episode_is_over(self) -> bool:
        if not (self._loop.auto_reset and self.deciders.automatic and self.env.state.done[0]):
            return False
        patience = max(_HANDS_OFF, min(self.env.task.episode_seconds, 60))
        return self.run.time > self.controls.touched + patience and not self.controls.tuning.running

    def _reason(self) -> Reason:
        reason, past = self.run.reason, self.controls.past
        if isinstance(past, Replaying | Reviewing):
            return reason or _NO_REASON
        if past:
            return while_paused(reason or MOVING, _LOOKING_BACK)
        return while_paused(reason or MOVING, _PAUSED) if self.paused else reason or MOVING

    def _changed_settings(self) -> dict[str, Value] | None:
        if self._news and (values := self.settings.values()) != self._settings_shown:
            self._settings_shown = values
            return values
        return None

    def _views(self, link_poses: Array, hurried: bool) -> Views:
        views = self.inspector.views(link_poses, self.deciders.twists, self.paused, hurried)
        if self.mirror:
            views = self.mirror.amended(views, str(self.settings["view.frame"]))
        plan = self.deciders.plan(self.env.state.obs) if "plan" in self.inspector.topics else None
        return replace(views, plan=plan, trials=self.controls.tuning.results)

    def _real_time_factor(self) -> float:
        if self.paused or len(self._pace) < 2:
            return 0.0
        return (len(self._pace) - 1) * self.env.ctrl_dt / (self._pace[-1] - self._pace[0])
