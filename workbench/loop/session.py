"""One interactive run: it takes commands and gives frames. Something else keeps the time."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from motrix_workbench import plugins, presets
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.tunable import tunable
from motrix_workbench.diagnostics.inspector import Inspector
from motrix_workbench.diagnostics.jacobian_check import JacobianFunction
from motrix_workbench.diagnostics.reason import Explainer
from motrix_workbench.diagnostics.views import Reason, Views
from motrix_workbench.envs import Env
from motrix_workbench.errors import InputError, SimulationError, unknown
from motrix_workbench.loop import commands as c
from motrix_workbench.loop import report
from motrix_workbench.loop.driver import Driver
from motrix_workbench.loop.events import EventLog
from motrix_workbench.loop.frames import Frame
from motrix_workbench.loop.recordings import Recordings
from motrix_workbench.loop.rewind import Rewind
from motrix_workbench.loop.run import Run
from motrix_workbench.loop.tuning import Tuning
from motrix_workbench.settings import Settings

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
        (0.0, 60.0, 0.0),
        "Of a shove, in the world frame; an object gets it for each 5 kg",
        -200,
        200,
        "N",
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
        self._shove: ShoveSettings = settings.add("shove", ShoveSettings())
        self.run = Run(env, events)
        self.rewind, self.recordings = Rewind(self.run), Recordings(self.run)
        self._tuning, self._inspector = (
            Tuning(self.run, settings),
            Inspector(env, settings, jacobian),
        )
        settings.include(env.settings)
        self._explainers = [Explainer(env, arm) for arm in range(len(env.arms))]
        self._controllers, self._files = tuple(controllers), plugins.FileWatch(controllers)
        self.layout = report.layout(env, driver, self.run.table, settings, self._controllers)

        self.paused = False
        self._single_step = False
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
            self._obey(command)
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

        running, self._single_step = self._single_step or not self.paused, False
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
            self._reset()
        deciding = time.perf_counter()
        actions = self._tuning.actions() if self._tuning.running else driver.act(self.env.state.obs)
        decision = time.perf_counter() - deciding
        if not self._step(actions):
            return self.frame()
        self._pace.append(started)
        timing = (1000 * self._tick_seconds, 1000 * lateness, 1000 * decision)
        frame = self.frame((driver.takeover, self.env.state.success[0], *timing))
        self._tick_seconds = time.perf_counter() - started
        return frame

    def use_spare_time(self, until: float) -> None:
        self._news |= self._inspector.work(until)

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
        ticks, goal = len(self._pace) - 1, env.state.obs.privileged.get("goal_pos")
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
            real_time_factor=ticks * env.ctrl_dt / (self._pace[-1] - self._pace[0])
            if ticks > 0 and not self.paused
            else 0.0,
            episode=shown.episode if shown else run.episode,
            episode_time=float(env.memory["steps"][0] * env.ctrl_dt),
            reward=float(env.state.reward[0]),
            episode_return=run.episode_return,
            success=bool(env.state.success[0]),
            reason=self.rewind.reason() or reason,
            warning=self.recordings.warning or driver.warning,
            pad=driver.person.pad(),
            timeline=self.rewind.span(),
            scrubbing=shown is not None,
            recording=self.recordings.path,
            views=views,
            events=events,
            settings=self.settings.values() if changed else None,
        )

    def close(self) -> None:
        self.recordings.close()
        self.driver.close()

    def _views(self, link_poses: Array) -> Views:
        views = self._inspector.views(link_poses, self.driver.twists, self.paused)
        plan = self.driver.plan(self.env.state.obs) if "plan" in self._inspector.topics else None
        return replace(views, plan=plan, trials=self._tuning.results)

    def _step(self, actions: Array) -> bool:
        try:
            self.run.step(actions)
        except Exception as error:
            self._tuning.cancel()
            if self.env.controller not in self.env.controllers and not isinstance(
                error, SimulationError
            ):
                self.events.failure(f"The controller {self.env.controller} failed", error)
                self._set_controller(next(iter(self.env.controllers)))
            else:
                self.events.failure("Paused", error)
                self.paused = True
                self._reason = Reason("diverged", f"Paused, since {error}. Reset to recover")
            return False
        self._tuning.measure()
        driver = self.driver
        if driver.person.source:
            self._touched = self.run.time
        idle = f"No input: {driver.name} asks for no motion"
        if driver.name == "teleop":
            idle = "No input: drag the gizmo, or use the pad or the keys"
        twists = [actions[0, :6]] * len(driver.twists) if self._tuning.running else driver.twists
        reasons = [
            e.explain(twist, idle) for e, twist in zip(self._explainers, twists, strict=True)
        ]
        worst = max(reasons, key=lambda reason: {"no_input": 0, "none": 1}.get(reason.cause, 2))
        self._reason = driver.hindrance() or worst
        return True

    def _episode_is_over(self) -> bool:
        if not (self._loop.auto_reset and self.driver.automatic and self.env.state.done[0]):
            return False
        patience = max(_HANDS_OFF, min(self.env.task.episode_seconds, 60))
        return self.run.time > self._touched + patience and not self._tuning.running

    def _reset(self) -> None:
        self.rewind.leave()
        self.run.reset()
        self.events.add("mark", f"Episode {self.run.episode}")
        self._jumped()
        self._touched = -np.inf
        for null_space in self._inspector.null_spaces:
            null_space.amount = 0
        if self._reason.cause == "diverged":
            self.paused, self._reason = False, _PAUSED

    def _jumped(self) -> None:
        self._tuning.cancel()
        self.driver.restart()
        self._touched, self._settings_changed = self.run.time, True

    def _set_controller(self, name: str) -> None:
        if name not in self._controllers:
            raise unknown("controller", name, self._controllers)
        self.env.set_controller(name)
        self.env.refresh()
        self.run.edited(settings=True)
        self._tuning.cancel()
        self.events.add("mark", f"Controller: {name}")

    def _obey(self, command: c.Command) -> None:
        env, run, driver = self.env, self.run, self.driver
        c.validate(command, len(env.arms))
        if self.rewind.shown and isinstance(command, c.MoveGoal | c.Swivel | c.Shove | c.RunTrial):
            raise InputError("the past cannot be changed; go on from here first")
        match command:
            case c.Pause(paused):
                self.paused = not self.paused if paused is None else paused
            case c.Step():
                self.paused = self._single_step = True
            case c.Reset():
                self._reset()
            case c.Set(name, value):
                if name in env.settings.tunables:
                    env.configure({name: value})
                    run.edited(settings=True)
                else:
                    self.settings[name] = value
                self._settings_changed, self._touched = True, run.time
                self.events.add(
                    "mark" if name in env.settings.tunables else "info",
                    f"{name} = {self.settings[name]:{'g' if isinstance(value, float) else ''}}",
                )
            case c.SavePreset():
                path = presets.save(self.settings, driver.person.pad_bindings)
                self.events.add("info", f"Saved the preset: --config {path}")
            case c.SetController(name):
                swappable = [other for other in self._controllers if other != "joint"]
                self._set_controller(name or _after(env.controller, swappable))
            case c.SetDecider(name):
                usable = [other for other in driver.names if other not in driver.unavailable]
                driver.select(name or _after(driver.loading or driver.name, usable))
                self._tuning.cancel()
            case c.Watch(panel, topics):
                self._inspector.watch(panel, topics)
            case c.MoveGoal(pos):
                if env.task.goal_radius is None:
                    raise InputError(f"{env.name} has no goal")
                env.memory["goal_pos"] = np.array([pos], np.float32)
                self._edited()
            case c.Swivel(amount, arm):
                if not self._inspector.null_spaces[arm].swivel(amount):
                    raise InputError("this arm has no spare joint, so it has no null space")
                self._edited()
            case c.Shove(body):
                if body not in (None, *env.scene.free_bodies):
                    raise unknown("object", body, env.scene.free_bodies)
                env.shove(
                    body,
                    np.array(self._shove.force) * (1 if body is None else env.scene.mass(body) / 5),
                )
                self.events.add("mark", f"Shoved {body or 'the tool'}")
                self._edited()
            case c.RunTrial(kind):
                self._jumped()
                self._tuning.start(kind)
                self.paused = False
            case c.SaveTrialStart():
                self._tuning.save_start()
            case c.Scrub(moment):
                self.rewind.scrub(moment)
                self.paused |= moment is not None
                self._tuning.cancel()
            case c.GoOn():
                self.rewind.go_on()
                self._jumped()
                self.paused, self._reason = False, _PAUSED
            case c.SaveTimeline():
                self.recordings.save_timeline()
            case c.Record(on):
                self.recordings.switch(on)
            case c.EndEpisode(outcome):
                self.rewind.leave()
                self.recordings.mark(outcome)
                self._reset()
            case c.Input():
                if isinstance(command, c.MoveJoint) and env.action_space.kind != "joint":
                    self._set_controller("joint")
                if isinstance(command, c.MoveJoint) and driver.name != "teleop":
                    driver.select("teleop")
                driver.person.handle(command)

    def _edited(self) -> None:
        self.env.refresh()
        self.run.edited()
        self._touched = self.run.time


def _after(name: str, names: Sequence[str]) -> str:
    return names[(names.index(name) + 1) % len(names)] if name in names else names[0]
