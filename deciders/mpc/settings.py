from dataclasses import dataclass

from motrix_workbench.controllers.tunable import tunable


@dataclass(kw_only=True)
class MpcSettings:
    horizon: float = tunable(0.42, "How far ahead a plan looks", 0.2, 2, "s")
    samples: int = tunable(32, "Candidates tried for each plan", 8, 1024)
    noise: float = tunable(0.5, "How far candidates stray, as a share of the top speed", 0.01, 2)
    knots: int = tunable(3, "Points of the spline that a plan is", 2, 8)
    temperature: float = tunable(
        0.1, "Near 0 follows the best candidate; more blends more", 0.01, 2
    )
    speed: float = tunable(0.4, "The tool's top speed, as a share of the action's bounds", 0.05, 1)
    lockstep: bool = tunable(False, "Wait for each plan, however slow, instead of keeping time")
