"""Runs each trial from one saved state, so that two sets of gains can be compared."""

from typing import Literal

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.trials import TrialRun, TrialSettings
from motrix_workbench.diagnostics.views import Trial
from motrix_workbench.errors import InputError
from motrix_workbench.loop.run import Run
from motrix_workbench.settings import Settings


class Tuning:
    def __init__(self, run: Run, settings: Settings):
        self.results: tuple[Trial, ...] | None = None
        self.running: TrialRun | None = None
        self._run, self._start = run, dict[str, Array]()
        self._settings: TrialSettings = settings.add("trial", TrialSettings())

    def save_start(self) -> None:
        self._start = self._run.env.snapshot()
        self._run.events.add("info", "Trials start from this state")

    def start(self, kind: Literal["step", "circle"]) -> None:
        env = self._run.env
        if env.action_space.kind != "twist":
            raise InputError("a trial needs a task-space controller, such as ik or osc")
        if not self._start:
            self.save_start()
        env.restore(self._start)
        self.running = TrialRun(env, kind, self._settings)
        self._run.edited()
        self._run.events.add("mark", f"Trial: {kind}")

    def actions(self) -> Array:
        assert self.running
        return self.running.actions()

    def measure(self) -> None:
        if self.running and (trial := self.running.measure()):
            alike = [earlier for earlier in self.results or () if earlier.kind == trial.kind]
            self.results, self.running = (*alike[-1:], trial), None
            figures = ", ".join(f"{name} {value:.3g}" for name, value in trial.figures.items())
            self._run.events.add("info", f"{trial.label}: {figures}")

    def cancel(self) -> None:
        self.running = None
