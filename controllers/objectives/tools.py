from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.objectives.base import Objective
from motrix_workbench.controllers.problem import Problem


class Tools(Objective):
    """J q̇ = twist for every tool. Each axis has its weight, and lengths are divided by the reach.

    It is a solver's first objective.
    """

    def rows(self, problem: Problem) -> tuple[Array, Array]:
        scale = problem.gains.scale
        return problem.jacobian * scale[..., None], problem.twist * scale
