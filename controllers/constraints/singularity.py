import numpy as np

from motrix_workbench.controllers import jacobians
from motrix_workbench.controllers.arrays import envs_with, rows_of, vecdot
from motrix_workbench.controllers.command import Limit
from motrix_workbench.controllers.constraints.base import Constraint, Rows
from motrix_workbench.controllers.problem import Problem
from motrix_workbench.controllers.state import ArmLimits

# Dexterity lost in a radian. It may be twice that, and then braking only begins later and harder.
_STEEPEST = 0.2


class Singularity(Constraint):
    """Each tool's dexterity falls ever more slowly, and stops at `singularity_margin`."""

    name, limit = "singularity", Limit.SINGULARITY

    def __init__(self, limits: ArmLimits):
        self.size = limits.tools

    def rows(self, problem: Problem) -> Rows | None:
        gains, wanted = problem.gains, problem.wanted
        # Only those that could reach the margin soon are worth the cost of a gradient.
        soon = np.sqrt(vecdot(wanted, wanted)) * (_STEEPEST / problem.approach)
        near = problem.dexterity - gains.margin < soon[:, None]
        if not np.count_nonzero(near):
            return None
        envs = envs_with(near)
        dexterity, margin = rows_of(problem.dexterity, envs), rows_of(gains.margin, envs)
        jacobian, inverse = rows_of(problem.jacobian, envs), rows_of(problem.firm_inverse, envs)
        scale = rows_of(gains.firm_scale, envs)[..., None]

        # For a tool's rows R of (J Jᵀ)⁻¹, d dexterity = dexterity³ Σ (Rᵀ R J) ⊙ dJ.
        own = (inverse * scale.mT).reshape(len(envs), self.size, 6, -1)
        weights = own.mT @ (own @ jacobian[:, None])
        if not gains.all_light:
            weights *= rows_of(gains.lightness, envs)[:, None, None] ** 4
        shape = (len(envs), -1, self.size, 6, jacobian.shape[2])
        slope = jacobians.gradient(jacobian.reshape(shape), weights.reshape(shape)).sum(axis=2)

        # Deep inside, every direction looks alike, and damping alone must find the way out.
        depth = np.maximum(1 - 2 * dexterity / (margin + 1e-9), 0)
        allowed = problem.approach * np.maximum(dexterity - margin, 0) + depth**2
        low = np.where(margin > 0, -allowed, -np.inf)
        return Rows(matrix=slope * dexterity[..., None] ** 3, low=low, envs=envs)
