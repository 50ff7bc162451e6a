"""What the solver must keep to. Add your own to `Solver.constraints`."""

from motrix_workbench.controllers.constraints.base import Constraint, Rows
from motrix_workbench.controllers.constraints.closed_loop import ClosedLoop
from motrix_workbench.controllers.constraints.position import JointPosition
from motrix_workbench.controllers.constraints.singularity import Singularity
from motrix_workbench.controllers.constraints.speed import JointSpeed

__all__ = ["ClosedLoop", "Constraint", "JointPosition", "JointSpeed", "Rows", "Singularity"]
