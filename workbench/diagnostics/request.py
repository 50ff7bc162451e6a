"""What an arm was asked to do, which the diagnoses compare with what it did."""

from dataclasses import dataclass

from motrix_workbench.controllers import Status, Target
from motrix_workbench.controllers.arrays import Array


@dataclass(frozen=True)
class Request:
    """Of one arm, for one control step, in every env.

    Where the env's action is in joint space, the law that follows the twist runs outside the env.
    Its target and status are then given here, since the arm's own know only of the joints.
    """

    twist: Array  # (envs, 6)
    target: Target | None = None  # at the end of the step
    status: Status | None = None
