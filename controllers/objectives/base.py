from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.problem import Problem


class Objective:
    """Override either method. Each runs once a solve, on the whole batch, and keeps no state."""

    def rows(self, problem: Problem) -> tuple[Array, Array] | None:
        """A matrix, (batch, k, n), and a velocity, (batch, k), that matrix q̇ should equal.

        They compete with the tools in least squares, so scale both by a weight. A tool's turning
        has weight 1, in rad/s; at 0.02 an objective hardly disturbs the tools.
        """
        return None

    def spare(self, problem: Problem) -> Array | None:
        """A joint velocity, (batch, n), that is followed as far as it disturbs no rows."""
        return None
