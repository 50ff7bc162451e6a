from collections.abc import Callable

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.command import Limit
from motrix_workbench.controllers.constraints.base import Rows
from motrix_workbench.controllers.constraints.position import JointPosition
from motrix_workbench.controllers.problem import Problem
from motrix_workbench.controllers.state import PassiveJoints


class ClosedLoop(JointPosition):
    """The passive joints of closed loops stop short of their limits too.

    The loops themselves need no rows: the solver moves only motors, which cannot open them.

    Args:
        lower, upper: (passive,).
        look: Gives those joints as they are now.
    """

    name, limit, on_joints = "closed loop", Limit.CLOSED_LOOP, False

    def __init__(self, lower: Array, upper: Array, look: Callable[[], PassiveJoints]):
        super().__init__(lower, upper)
        self._look = look

    def rows(self, problem: Problem) -> Rows:
        passive = self._look()
        rows = self._bounds(passive.pos, problem)
        rows.matrix = passive.coupling
        return rows
