"""What `bench` found, in words that its table and its page share."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from motrix_workbench.deciders.evaluation import Score
from motrix_workbench.deciders.sweeps import Point
from motrix_workbench.panels.assignments import spelled_value


class Failure(NamedTuple):
    episode: int
    cause: str
    command: str  # opens that episode in the workbench


@dataclass(frozen=True, kw_only=True)
class Result:
    """Of one decider and one controller, at one point of a sweep."""

    env: str
    robot: str
    seed: int
    version: str
    decider: str
    controller: str
    settings: Point  # those that are swept, and any others that are not at their default
    score: Score
    failures: list[Failure]

    @property
    def pairing(self) -> str:
        return f"{self.decider}, {self.controller}"

    @property
    def causes(self) -> dict[str, int]:
        """How many episodes failed of each, the commonest first."""
        return dict(Counter(failure.cause for failure in self.failures).most_common())

    def point(self, swept: Iterable[str]) -> Point:
        return {name: self.settings[name] for name in swept}

    def cells(self, swept: Iterable[str]) -> dict[str, str]:
        """A row of the table, by heading."""
        score, (low, high) = self.score, self.score.success_interval
        rate = f"{score.success_rate:.0%} ({low:.0%} to {high:.0%}) of {score.episodes}"
        time = "-" if score.time_to_success_s is None else f"{score.time_to_success_s:.2f} s"
        return {
            "decider": self.decider,
            "controller": self.controller,
            **{name: spelled_value(value) for name, value in self.point(swept).items()},
            "success (95% interval)": rate,
            "return": f"{score.mean_return:.3f}",
            "time to success": time,
            "collisions": str(score.collisions),
            "peak force": f"{score.peak_force_n:.0f} N",
            "effort": f"{score.effort_nm:.2f} N m",
            "decision": f"{score.decision_ms:.3g} ms",
            "failures": ", ".join(f"{cause_words(c)}: {n}" for c, n in self.causes.items()),
        }


def cause_words(cause: str) -> str:
    return "nothing in the way" if cause == "none" else cause.replace("_", " ")
