"""The results of the diagnostics, as panels receive them. Vectors are in the world frame."""

import math
from dataclasses import dataclass
from typing import Literal

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.sim.nearest import Gap

Severity = Literal["good", "calm", "warn", "bad"]

# Every other cause is something in the arm's way, and so a warning.
_SEVERITIES: dict[str, Severity] = {
    "none": "good",
    "no_input": "calm",
    "off_target": "calm",
    "paused": "calm",
    "diverged": "bad",
    "stuck": "bad",
    "ended": "bad",
    "stale": "bad",
    "decider_failed": "bad",
    "lost_policy": "bad",
}


@dataclass(frozen=True)
class Reason:
    """The status line."""

    cause: str  # the name of a function in causes.py, or the loop's own word
    text: str  # one plain line
    point: Array | None = None  # where to mark the culprit
    arm: int = 0
    joint: int | None = None

    @property
    def severity(self) -> Severity:
        return _SEVERITIES.get(self.cause, "warn")


@dataclass(frozen=True)
class Ellipsoid:
    axes: Array  # (3, 3) rotation matrix; its columns are the principal axes
    radii: Array  # (3,)


@dataclass(frozen=True, kw_only=True)
class JacobianView:
    """Of the Jacobian in use, which is the controller's."""

    tool_pos: Array
    joint_origins: Array  # (n, 3)
    joint_axes: Array  # (n, 3)
    world: Array  # (6, n): the columns to draw at the tool
    matrix: Array  # (6, n) in the frame of the `view.frame` setting
    singular_values: Array
    condition: float
    manipulability: float
    damping: float
    translation: Ellipsoid  # m/s for a unit of joint speed
    rotation: Ellipsoid  # rad/s
    force: Ellipsoid  # N for a unit of joint torque; at most 20 times its shortest radius
    weakest: Array  # (6,) unit twist
    commanded_twist: Array
    achieved_twist: Array


@dataclass(frozen=True, kw_only=True)
class JacobianCheck:
    subject: str  # whose Jacobian this is
    difference: Array  # (6, n): minus finite differences
    error: float  # the largest cell of that
    passed: bool
    verdict: str  # one line, which names the mistake if it is a usual one


@dataclass(frozen=True, kw_only=True)
class Contacts:
    points: Array  # (contacts, 3)
    forces: Array  # (contacts, 3) in N


@dataclass(frozen=True, kw_only=True)
class Reachability:
    """A square in the xy plane of `pose`, placed by the `slice.*` settings."""

    pose: Array
    size: float  # m, each side
    # (rows along y, columns along x), both ascending: the least singular value with the tool
    # there, or NaN where it cannot go
    quality: Array
    progress: float  # 1 when finished


@dataclass(frozen=True, kw_only=True)
class PlanView:
    candidates: Array  # (some samples, steps, 3) tool paths
    best: Array  # (steps, 3)
    age: float  # s since the state that the plan started from
    rate: float  # plans a second
    samples: int  # candidates tried; 0 for a policy's chunk


@dataclass(frozen=True, kw_only=True)
class Trial:
    kind: Literal["step", "circle"]
    label: str  # the controller, its gains, and all that differs from the other trial shown
    time: Array  # s from the trial's start
    curve: Array  # mm: distance moved for a step, tracking error for a circle
    figures: dict[str, float]  # by a name that ends in the unit, such as "rise time [ms]"


@dataclass(frozen=True)
class Miss:
    """How far the simulation is from the measured arm, in one joint or at one tool."""

    name: str
    kind: Literal["joint", "finger", "position", "orientation"]  # the last two are a tool's
    unit: str  # rad or m
    rms: float
    worst: float
    worst_at: float  # s


def overall(misses: tuple[Miss, ...]) -> float | None:
    """The RMS over the arms' hinges, in rad."""
    squares = [miss.rms**2 for miss in misses if (miss.kind, miss.unit) == ("joint", "rad")]
    return math.sqrt(sum(squares) / len(squares)) if squares else None


@dataclass(frozen=True, kw_only=True)
class FitView:
    progress: float
    outcome: str = ""  # empty while it runs
    findings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ComparisonView:
    misses: tuple[Miss, ...]  # over as much of the log as has been simulated
    at_first: tuple[Miss, ...]  # before any setting was changed; empty until one is
    progress: float  # 1 when finished
    notes: tuple[str, ...]  # on how the log was read
    fit: FitView | None = None  # once one was asked for


@dataclass(frozen=True, kw_only=True)
class Views:
    """Each is None unless its topic is watched. An unchanged view is the same object again."""

    jacobian: tuple[JacobianView, ...] | None = None  # one for each arm
    check: JacobianCheck | None = None
    null_space: Array | None = None  # link poses of a ghost, moved through the null space
    belief: Array | None = None  # link poses of a ghost, where the controller believes it is
    contacts: Contacts | None = None
    gaps: tuple[Gap, ...] | None = None  # the nearest of each pair of things that avoidance sees
    reachability: Reachability | None = None
    plan: PlanView | None = None  # watching it starts the planner, as a preview if need be
    trials: tuple[Trial, ...] | None = None  # always there: the last two of a kind, newest last
    measured: Array | None = None  # link poses of a real arm's ghost, whenever there is one
    comparison: ComparisonView | None = None  # whenever a log is open
