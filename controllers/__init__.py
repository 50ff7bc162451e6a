"""Control laws in pure, batched numpy: arrays in, arrays out. They know no env and no engine."""

from motrix_workbench.controllers.branches import Branches
from motrix_workbench.controllers.command import JointCommand, Limit, Status, velocity_servo
from motrix_workbench.controllers.constraints import Constraint, Rows
from motrix_workbench.controllers.ik import DifferentialIk, IkSettings
from motrix_workbench.controllers.objectives import Objective
from motrix_workbench.controllers.osc import OperationalSpaceControl, OscSettings
from motrix_workbench.controllers.problem import Problem, SolverSettings
from motrix_workbench.controllers.solver import Solver
from motrix_workbench.controllers.state import ArmLimits, ArmState, Target
from motrix_workbench.controllers.tracker import LeashSettings, at_rest, track

__all__ = [
    "ArmLimits",
    "ArmState",
    "Branches",
    "Constraint",
    "DifferentialIk",
    "IkSettings",
    "JointCommand",
    "LeashSettings",
    "Limit",
    "Objective",
    "OperationalSpaceControl",
    "OscSettings",
    "Problem",
    "Rows",
    "Solver",
    "SolverSettings",
    "Status",
    "Target",
    "at_rest",
    "track",
    "velocity_servo",
]
