"""What follows a hang. Whichever part hung, it is named, and only a person moves the arm."""

from dataclasses import replace
from types import FrameType

import numpy as np

from motrix_workbench.envs import Task
from motrix_workbench.errors import Hang
from motrix_workbench.loop.commands import Record, SetDecider
from motrix_workbench.loop.frames import Frame
from motrix_workbench.loop.session import Session


class Recovery:
    """The session replaces a decider or a controller by itself, but cannot do without a task."""

    def __init__(self, session: Session):
        self._session = session
        self._hang: Hang | None = None
        self._warning, self._resume = "", False

    def interrupting(self, hang: Hang, stack: list[FrameType]) -> None:
        """A part of the task is set aside at once: undoing the step would call it again."""
        self._hang, task = hang, self._session.env.task
        for frame in stack:
            if frame.f_locals.get("self") is task and self._set_aside(name := frame.f_code.co_name):
                self._warning = f"The task runs without {name} until you save its file: {hang}"
                self._resume = not self._session.paused

    def amended(self, frame: Frame | None) -> Frame | None:
        """Call it after each tick."""
        session = self._session
        if hang := self._hang:
            told = [*session.events.pending, *(frame.events if frame else ())]
            if not any(str(hang) in event.text for event in told):
                session.events.failure("A call was stopped", hang)
            if session.deciders.automatic:
                session.handle(SetDecider("hold"))
            if self._resume:
                session.paused = False
            self._hang, self._resume = None, False
        if not self._warning:
            return frame
        if session.recordings.path:
            session.handle(Record(False))
            session.events.add("error", "RECORDING STOPPED: the task's rewards would be wrong")
        return frame and replace(frame, warning=self._warning)

    def _set_aside(self, name: str) -> bool:
        env = self._session.env
        task, last = env.task, dict(env.state.obs.privileged)
        if name in task.rewards:
            nothing = np.zeros(env.num_envs, np.float32)
            task.rewards[name] = replace(task.rewards[name], function=lambda *_: nothing)
        elif name == "observe":
            setattr(task, name, lambda arms, *_: {k: last[k] for k in last if k not in arms})
        elif name in ("reset", "achieved", "failed"):
            setattr(task, name, getattr(Task, name).__get__(task))
        else:
            return False
        return True
