"""A MotrixLab env's observations, reward and verdicts, as a task of ours."""

from typing import ClassVar

from motrix_workbench.bridges.motrixlab.plant import OUTPUT
from motrix_workbench.bridges.motrixlab.survey import Survey
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import Task, Term, reward
from motrix_workbench.envs.observations import FlatLayout
from motrix_workbench.envs.task import Terms


class HostedTask(Task):
    """A subclass for each env holds what was found out about it."""

    survey: ClassVar[Survey]
    hold_seconds = 0.0

    def observe(self, arms: Terms, dof_pos: Array, dof_vel: Array) -> Terms:
        survey = self.survey
        terms = {f"value_{k}": self._output("value")[:, at] for k, at in survey.value.items()}
        return terms | {f"metric_{k}": self._output(f"metric/{k}")[:, None] for k in survey.metrics}

    def flat_layout(self, terms: dict[str, Term]) -> FlatLayout:
        widths = {name: at.stop - at.start for name, at in self.survey.policy.items()}
        return FlatLayout({k: Term.of(list(map(str, range(n)))) for k, n in widths.items()})

    def flat_groups(self) -> tuple[Array, Array]:
        return self._output("policy"), self._output("value" if self.survey.value else "policy")

    def achieved(self, truth: Terms) -> Array:
        flag = truth.get("metric_success", truth.get("metric_is_success"))
        return super().achieved(truth) if flag is None else flag[:, 0] > 0.5

    def failed(self, truth: Terms) -> Array:
        return self._output("terminated") > 0

    def timed_out(self) -> Array:
        return self._output("truncated") > 0

    def earned(self, truth: Terms, seconds: float) -> tuple[Terms, Array, Array]:
        """Its terms need not add up to its reward."""
        share = seconds / self.env.ctrl_dt
        terms = {name: share * self._output(f"reward/{name}") for name in self.survey.rewards}
        total = seconds * self.rewards["own"].function(self, truth)
        return terms, total, total

    @reward(1.0)
    def own(self, truth: Terms) -> Array:
        return self._output("reward") / self.env.ctrl_dt

    def _output(self, name: str) -> Array:
        return self.env.memory[OUTPUT + name]
