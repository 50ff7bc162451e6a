import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.command import Limit
from motrix_workbench.controllers.constraints.base import Constraint, Rows
from motrix_workbench.controllers.problem import Problem
from motrix_workbench.controllers.tunable import per_env

_ZERO = np.zeros((), np.float32)


class JointPosition(Constraint):
    """A joint nears the end of its range ever more slowly, and stops just short of it.

    Args:
        lower, upper: (n,).
        unused: The share of a range, of up to 2 rad or m, that is left at each end.
        pace: Of the approach, as a share of the solver's.
    """

    name, limit, on_joints = "position", Limit.JOINT_POSITION, True

    def __init__(self, lower: Array, upper: Array, unused: float = 0.01, pace: float = 1.0):
        margin = unused * np.minimum(upper - lower, 2.0)
        self.size, self._pace = len(margin), pace
        self._lower, self._upper = per_env(*lower + margin), per_env(*upper - margin)

    def rows(self, problem: Problem) -> Rows:
        return self._bounds(problem.joint_pos, problem)

    def _bounds(self, joint_pos: Array, problem: Problem) -> Rows:
        approach = np.array(self._pace * problem.approach, np.float32)
        return Rows(
            low=np.minimum(approach * (self._lower - joint_pos), _ZERO),
            high=np.maximum(approach * (self._upper - joint_pos), _ZERO),
        )
