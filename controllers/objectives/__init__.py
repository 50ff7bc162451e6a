"""What the solver tries to do. Add your own to `Solver.objectives`."""

from motrix_workbench.controllers.objectives.base import Objective
from motrix_workbench.controllers.objectives.bend import Bend
from motrix_workbench.controllers.objectives.posture import Posture
from motrix_workbench.controllers.objectives.tools import Tools

__all__ = ["Bend", "Objective", "Posture", "Tools"]
