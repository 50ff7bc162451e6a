from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.command import Limit
from motrix_workbench.controllers.problem import Problem


@dataclass(kw_only=True, slots=True)
class Rows:
    """low ≤ matrix q̇ ≤ high. Where all envs have the same numbers, a batch of 1 will do.

    A row that standing still would meet is always met, to 2e-5 in its own unit. One that demands
    motion is met if all rows can be; if not, it at least keeps things from getting worse.
    """

    matrix: Array | None = None  # (batch, size, n); None for a constraint that is `on_joints`
    low: Array | float = -np.inf  # (batch, size)
    high: Array | float = np.inf
    envs: Array | None = None  # rising indices: the arrays hold these envs only; others are free


class Constraint:
    """Linear bounds on the joints' velocity. Set the attributes, and override `rows`."""

    name: str  # its key in `Status.binding`
    size: int  # rows for each env. What a row stands for may change from step to step.
    limit = Limit.OTHER
    on_joints = False  # True if it bounds each joint's own velocity, and so needs no matrix
    tool: int | None = None  # among several tools, the one that all of its rows are about
    slides = False  # True if the tool slides along it. If not, it keeps its direction and slows.

    def rows(self, problem: Problem) -> Rows | None:
        """Runs once a solve, and keeps no state. None says that nothing can bind in any env."""
        raise NotImplementedError
