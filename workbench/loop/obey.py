"""What each command does to a session."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from motrix_workbench import presets
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.loop import commands as c

if TYPE_CHECKING:
    from motrix_workbench.loop.session import Session

_SHOVED_MASS = 5.0  # kg; an object is shoved in proportion to its mass


def obey(session: "Session", command: c.Command) -> None:
    """Raises, and changes nothing, if the command cannot be obeyed."""
    driver, rewind, recordings = session.driver, session.rewind, session.recordings
    c.validate(command, len(session.env.arms))
    match command:
        case c.Pause(paused):
            session.paused = not session.paused if paused is None else paused
        case c.Step():
            session.paused = session.single_step = True
        case c.Reset():
            session.reset()
        case c.Set(name, value):
            session.set(name, value)
        case c.SavePreset():
            path = presets.save(session.settings, driver.person.pad_bindings)
            session.events.add("info", f"Saved the preset: --config {path}")
        case c.SetController(name):
            swappable = [other for other in session.controllers if other != "joint"]
            session.set_controller(name or _after(session.env.controller, swappable))
        case c.SetDecider(name):
            usable = [other for other in driver.names if other not in driver.unavailable]
            driver.select(name or _after(driver.loading or driver.name, usable))
            session.tuning.cancel()
        case c.Watch(panel, topics):
            session.inspector.watch(panel, topics)
        case c.MoveGoal() | c.Swivel() | c.Shove() | c.RunTrial() if rewind.shown:
            raise InputError("the past cannot be changed; go on from here first")
        case c.MoveGoal() | c.Swivel() | c.Shove():
            _edit_env(session, command)
        case c.RunTrial(kind):
            session.jumped()
            session.tuning.start(kind)
            session.paused = False
        case c.SaveTrialStart():
            session.tuning.save_start()
        case c.Scrub(time):
            rewind.scrub(time)
            session.paused |= time is not None
            session.tuning.cancel()
        case c.GoOn():
            rewind.go_on()
            session.jumped()
            session.paused = False
        case c.SaveTimeline():
            recordings.save_timeline()
        case c.Record(on):
            recordings.switch(on)
        case c.EndEpisode(outcome):
            rewind.leave()
            recordings.mark(outcome)
            session.reset()
        case c.MoveJoint():
            if session.env.action_space.kind != "joint":
                session.set_controller("joint")
            if driver.name != "teleop":
                driver.select("teleop")
            driver.person.handle(command)
        case c.Input():
            driver.person.handle(command)


def _edit_env(session: "Session", command: c.MoveGoal | c.Swivel | c.Shove) -> None:
    env = session.env
    match command:
        case c.MoveGoal(pos):
            if "goal_pos" not in env.memory:
                raise InputError(f"{env.name} has no goal that can be moved")
            env.memory["goal_pos"] = np.array([pos], np.float32)
        case c.Swivel(amount, arm):
            if not session.inspector.null_spaces[arm].swivel(amount):
                raise InputError("this arm has no spare joint, so it has no null space")
        case c.Shove(body):
            if body not in (None, *env.scene.free_bodies):
                raise unknown("object", body, env.scene.free_bodies)
            share = env.scene.mass(body) / _SHOVED_MASS if body else 1
            env.shove(body, share * np.array(session.shove.force))
            session.events.add("mark", f"Shoved {body or 'the tool'}")
    env.refresh()
    session.run.edited()
    session.touch()


def _after(name: str, names: Sequence[str]) -> str:
    return names[(names.index(name) + 1) % len(names)] if name in names else names[0]
