"""Runs each trial from one saved state, so that two sets of gains can be compared."""

from dataclasses import replace
from typing import Literal

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.request import Request
from motrix_workbench.diagnostics.trials import TrialRun, TrialSettings
from motrix_workbench.diagnostics.views import Trial
from motrix_workbench.errors import InputError
from motrix_workbench.loop.run import Run
from motrix_workbench.settings import Settings

Conditions = dict[str, object]  # all that may shape a trial's curve, by name

_MOTION = {"step": ("axis", "step"), "circle": ("axis", "radius", "frequency")}


class Tuning:
    def __init__(self, run: Run, settings: Settings):
        self.results: tuple[Trial, ...] | None = None
        self.running: TrialRun | None = None
        self._run, self._start, self._starts = run, dict[str, Array](), 0
        self._settings: TrialSettings = settings.add("trial", TrialSettings())
        self._conditions: Conditions = {}  # of the running trial
        self._last: dict[str, tuple[Trial, Conditions]] = {}  # by kind

    @property
    def requests(self) -> list[Request]:
        """What the running trial last asked of each arm."""
        assert self.running
        others = [Request(np.zeros((1, 6))) for _ in self._run.env.arms[1:]]
        return [Request(self.running.twist), *others]

    def save_start(self) -> None:
        self._start, self._starts = self._run.env.snapshot(), self._starts + 1
        self._run.events.add("info", "Trials start from this state")

    def start(self, kind: Literal["step", "circle"]) -> None:
        env = self._run.env
        if env.action_space.kind != "twist":
            raise InputError("a trial needs a task-space controller, such as ik or osc")
        if not self._start:
            self.save_start()
        env.restore(self._start)
        for arm in env.arms:  # the saved target is of the tool offset and the faults of that time
            arm.anchor()
        env.refresh()
        self.running = TrialRun(env, kind, self._settings)
        motion = {f"trial.{name}": getattr(self._settings, name) for name in _MOTION[kind]}
        self._conditions = self._env_settings() | motion | {"start": self._starts}
        self._run.edited()
        self._run.events.add("mark", f"Trial: {kind}")

    def actions(self) -> Array:
        assert self.running
        return self.running.actions()

    def measure(self) -> None:
        if not (self.running and (trial := self.running.measure())):
            return
        conditions = self._conditions | {"from rest": self.running.from_rest}
        self.running, now = None, self._env_settings()
        if changed := [name for name in now if now[name] != conditions.get(name)]:
            text = f"The trial does not count: {', '.join(changed)} changed while it ran"
            self._run.events.add("info", text)
            return
        shown = [self._last[trial.kind]] if trial.kind in self._last else []
        shown.append((trial, conditions))
        self._last[trial.kind], first = shown[-1], shown[0][1]
        differing = [name for name in first if conditions.get(name, first[name]) != first[name]]
        self.results = tuple(replace(t, label=_label(under, differing)) for t, under in shown)
        figures = ", ".join(f"{name} {value:.3g}" for name, value in trial.figures.items())
        self._run.events.add("info", f"{self.results[-1].label}: {figures}")

    def cancel(self) -> None:
        self.running = None

    def _env_settings(self) -> Conditions:
        """Without those of the controllers that are not in use."""
        env = self._run.env
        unused = {*env.controllers} - {env.controller} if env.controller in env.controllers else ()
        values = env.settings.values()
        used = {name: values[name] for name in values if name.partition(".")[0] not in unused}
        return {"controller": env.controller, **used}


def _label(conditions: Conditions, differing: list[str]) -> str:
    """The controller with its main gains, and whatever else sets this trial apart."""
    controller = str(conditions["controller"])
    gains = {
        "ik": ["ik.gain", "ik.servo_bandwidth"],
        "osc": [f"osc.stiffness.{conditions['trial.axis']}", "osc.damping_ratio"],
    }
    parts = [controller]
    for name in dict.fromkeys([*gains.get(controller, []), *differing]):
        if name not in ("controller", "from rest"):
            value = conditions[name]
            shown = f"{value:g}" if isinstance(value, float) else value
            parts.append(f"{name.removeprefix(f'{controller}.')} {shown}")
    if not conditions["from rest"]:
        parts.append("never at rest")
    return ", ".join(parts)
