from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.objectives.base import Objective
from motrix_workbench.controllers.problem import Problem


class Posture(Objective):
    """q̇ = posture_gain (posture − q), with the joints that the tools leave spare."""

    def spare(self, problem: Problem) -> Array:
        return problem.gains.posture_gain * (problem.posture - problem.joint_pos)
