"""What distance queries answer. Reading it needs no MuJoCo."""

from dataclasses import dataclass

from motrix_workbench.controllers.arrays import Array

POINTS = 12  # that are given for each arm


@dataclass(frozen=True, slots=True)
class Nearest:
    """Where an arm is about to meet something. Arrays are (batch, POINTS, ...), nearest first."""

    distance: Array  # m; negative in an overlap, and inf for an unused place
    speed: Array  # m/s at which it grows now
    point: Array  # (3,) half way between the two surfaces
    normal: Array  # (3,) the way in which this arm's part gets clear
    rows: Array  # (dofs,): the distance grows at rows @ dof_vel[Distances.dofs]
    pair: Array  # the place in `Distances.pairs`; any for an unused one
    clearance: Array  # (batch, 1): the least distance of pairs that may not touch, up to the sight


@dataclass(frozen=True)
class Gap:
    """Between two shapes of one world."""

    first: str
    second: str
    distance: float
    ends: Array  # (2, 3) on the first and on the second
