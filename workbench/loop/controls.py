"""The mode that a run is in, and what each command does to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from motrix_workbench import presets
from motrix_workbench.controllers.tunable import tunable
from motrix_workbench.diagnostics.inspector import Inspector
from motrix_workbench.diagnostics.reason import Explainer
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.loop import commands as c
from motrix_workbench.loop.comparing import Comparing
from motrix_workbench.loop.deciders import Deciders
from motrix_workbench.loop.frames import Mode
from motrix_workbench.loop.modes import refusal
from motrix_workbench.loop.poses import Poses
from motrix_workbench.loop.recordings import Recordings
from motrix_workbench.loop.rewind import LookingBack, Past, Replaying, Reviewing
from motrix_workbench.loop.run import Run
from motrix_workbench.loop.tuning import Tuning
from motrix_workbench.recording.reader import Recording
from motrix_workbench.settings import Settings, Value

_OWN_ACTION = ("joint", "native")  # "Next controller" keeps the action, so it passes these by
_SHOVED_MASS = 5.0  # kg; an object is shoved in proportion to its mass


@dataclass(kw_only=True)
class ShoveSettings:
    force: tuple[float, ...] = tunable(
        (0.0, 60.0, 0.0), "In the world frame; an object gets it for each 5 kg", -200, 200, "N"
    )


class Controls:
    def __init__(
        self,
        run: Run,
        deciders: Deciders,
        settings: Settings,
        inspector: Inspector,
        controllers: Sequence[str],
    ):
        self.paused = self.single_step = False
        self.past: Past | None = None
        self.touched = -np.inf  # when a person last had a hand in this episode
        self.recordings, self.tuning = Recordings(run), Tuning(run, settings)
        self.explainer = Explainer(run.env)
        self._run, self._env, self._events, self._deciders = run, run.env, run.events, deciders
        self._settings, self._inspector, self._controllers = settings, inspector, controllers
        self._shove: ShoveSettings = settings.add("shove", ShoveSettings())
        self.poses = Poses(run.env)
        self._drags: dict[tuple[str, int], bool] = {}  # held, by source and arm: does it count?

    @property
    def mode(self) -> Mode:
        if self.past:
            return self.past.mode
        return "paused" if self.paused else "live"

    def obey(self, command: c.Command) -> None:
        """Raises, and changes nothing, if the command cannot be obeyed."""
        deciders, recordings = self._deciders, self.recordings
        c.validate(command, len(self._env.arms))
        if reason := refusal(command, self.mode, recordings.path is not None):
            raise InputError(reason)
        match command:
            case c.Pause(paused):
                self.paused = not self.paused if paused is None else paused
                if not self.paused and self.mode == "looking_back":
                    self.return_to_now()
            case c.Step():
                self.paused = self.single_step = True
            case c.Reset():
                self.reset()
            case c.Set(name, value):
                self._set(name, value)
            case c.AddCamera(camera):
                self._env.cameras.add(camera)
            case c.SavePreset():
                pad, cameras = deciders.person.pad_bindings, self._env.cameras.added.values()
                path = presets.save(
                    self._settings, pad, self._env.controller, self.poses.named, cameras
                )
                self._events.add("info", f"Saved the preset: --config {path}")
            case c.SetController(name):
                swappable = [other for other in self._controllers if other not in _OWN_ACTION]
                self.set_controller(
                    name or _after(self._env.controller, swappable or self._controllers)
                )
            case c.SetDecider(name):
                usable = [other for other in deciders.names if other not in deciders.unavailable]
                deciders.select(name or _after(deciders.loading or deciders.name, usable))
                self._switched("decider")
            case c.Watch(panel, topics):
                self._inspector.watch(panel, topics)
            case c.MoveGoal() | c.Swivel() | c.Shove():
                self._edit_env(command)
            case c.RunTrial(kind):
                self._jumped()
                self.tuning.start(kind)
                self._run.edited("midway")
                self.paused = False
            case c.SaveTrialStart():
                self.tuning.save_start()
            case c.Scrub(None):
                self.return_to_now()
            case c.Scrub(time):
                self._look_back().sought = time
            case c.GoOn():
                self._go_on()
            case c.Fit(payload) if isinstance(self.past, Comparing):
                self.past.fit(payload)
            case c.SaveTimeline():
                recordings.save_timeline()
            case c.Record(on):
                recordings.switch(on)
            case c.Judge(number, outcome):
                recordings.judge(number, outcome)
            case c.Review(number):
                self._enter(partial(Reviewing, moments=recordings.moments_of(number)))
                self.paused = False
            case c.EndEpisode(outcome):
                recordings.mark(outcome, deciders.automatic)
                self.reset()
            case c.NextArm():
                self._set("teleop.arm", (self._jogged_arm + 1) % len(self._env.arms) + 1)
            case c.NextFrame():
                frames = self._settings.tunables["teleop.frame"].range.choices
                self._set("teleop.frame", _after(str(self._settings["teleop.frame"]), frames))
            case c.SavePose(name, place):
                self.poses.save(name, place, self._jogged_arm)
            case c.ForgetPose(name):
                self.poses.forget(name)
            case c.GoTo():
                self._go_to(command)
            case c.Input():
                self._input(command)

    def replay(self, recording: Recording) -> None:
        """Play a recording in place of the run, until somebody goes on from it."""
        self._events.drain()  # of a run that never ran
        self.past = Replaying(self._run, recording, self._controllers)
        self.past.advance(step=False)
        for loss in recording.losses:
            self._events.add("error", loss)

    def return_to_now(self) -> None:
        if isinstance(past := self.past, LookingBack):
            self.pass_on_events()
            past.show(self._run.timeline.moments[-1])
            self._leave(past)

    def reset(self) -> None:
        self.return_to_now()
        self.paused &= not self._run.diverged
        self._run.reset()
        self._events.add("mark", f"Episode {self._run.episode}")
        self._jumped()
        self.touched = -np.inf
        for null_space in self._inspector.null_spaces:
            null_space.amount = 0

    def set_controller(self, name: str) -> None:
        if name not in self._controllers:
            raise unknown("controller", name, self._controllers)
        self._run.set_controller(name)
        self._switched("controller")
        self._events.add("mark", f"Controller: {name}")

    def touch(self) -> None:
        self.touched = self._run.time

    def pass_on_events(self) -> None:
        """A choice made in the past is marked at the time from which it holds."""
        for event in self._events.drain():
            if self.past and event.kind == "mark":
                self.past.marks.append(event)
                self._run.told.append(replace(event, kind="info"))
            else:
                self._run.tell(event)

    def _look_back(self) -> Past:
        if reason := self._env.unavailable.get("timeline"):
            raise InputError(reason)
        self.paused = True
        if self.past and self.mode != "reviewing":
            return self.past
        return self._enter(LookingBack)

    def _enter(self, mode: Callable[[Run], Past]) -> Past:
        self.pass_on_events()
        if not self.past:
            self._run.keep_edits()  # so that the timeline ends with the present
        past = mode(self._run)
        past.take_choices(self.past)
        self.past = past
        self.tuning.cancel()
        return past

    def _go_on(self) -> None:
        assert self.past
        if self.past.sought is not None:
            self.past.advance(step=False)
        self.pass_on_events()
        self._run.go_on()
        self._events.add("mark", f"Went on from {self._run.time:.2f} s")
        self._leave(self.past)
        self._jumped()
        self.paused = False

    def _leave(self, past: Past) -> None:
        self.past = None
        for mark in past.marks:
            self._events.add("mark", mark.text)

    def _jumped(self) -> None:
        """The env is in another state, and what was under way no longer applies."""
        self.tuning.cancel()
        self._deciders.restart()
        self.explainer.restart()
        self._run.reason = None
        self._drags = dict.fromkeys(self._drags, False)
        self.touch()

    def _switched(self, what: str) -> None:
        self.tuning.cancel()
        if self.past:
            self.past.chosen.add(what)

    def _set(self, name: str, value: Value) -> None:
        if of_env := name in self._env.settings.tunables:
            self._run.configure({name: value})
            if self.past:
                self.past.settings[name] = value
        else:
            self._settings[name] = value
        self.touch()
        shown = f"{value:g}" if isinstance(value, float) else value
        self._events.add("mark" if of_env else "info", f"{name} = {shown}")

    @property
    def _jogged_arm(self) -> int:
        return min(int(self._settings["teleop.arm"]), len(self._env.arms)) - 1

    def _go_to(self, command: c.GoTo) -> None:
        inputs, deciders = self.poses.inputs(command, self._jogged_arm), self._deciders
        for each in inputs:
            if other := deciders.person.obstacle(getattr(each, "arm", 0), command.source):
                raise InputError(f"{other} drives")
        if deciders.name != "teleop":
            deciders.select("teleop")
        self.tuning.cancel()
        for each in inputs:
            self._input(each)

    def _input(self, command: c.Input) -> None:
        match command:
            case c.Drag(source, held=held, arm=arm):
                counted = self._drags.pop((source, arm), None)
                counts = counted is not False and not self.past
                if held:
                    self._drags[source, arm] = counts
                if counted and not counts:
                    command = c.Leave(source)  # so that it does not stay held
                elif not counts:
                    return
            case c.Leave(source):
                self._drags = {
                    key: counts for key, counts in self._drags.items() if key[0] != source
                }
            case c.MoveJoint():
                if not self._env.in_joint_space:
                    self.set_controller("joint")
                if self._deciders.name != "teleop":
                    self._deciders.select("teleop")
        self._deciders.person.handle(command)

    def _edit_env(self, command: c.MoveGoal | c.Swivel | c.Shove) -> None:
        env = self._env
        match command:
            case c.MoveGoal(pos):
                if "goal_pos" not in env.memory:
                    raise InputError(f"{env.name} has no goal that can be moved")
                env.memory["goal_pos"] = np.array([pos], np.float32)
            case c.Swivel(amount, arm):
                if not self._inspector.null_spaces[arm].swivel(amount):
                    raise InputError("this arm has no spare joint, so it has no null space")
            case c.Shove(body):
                if body not in (None, *env.scene.free_bodies):
                    raise unknown("object", body, env.scene.free_bodies)
                share = env.scene.mass(body) / _SHOVED_MASS if body else 1
                env.shove(body, share * np.array(self._shove.force))
                self._events.add("mark", f"Shoved {body or 'the tool'}")
        env.refresh()
        self._run.edited()
        self.touch()


def _after(name: str, names: Sequence[str]) -> str:
    return names[(names.index(name) + 1) % len(names)] if name in names else names[0]
