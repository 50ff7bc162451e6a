"""One control step's problem, as objectives and constraints see it."""

from dataclasses import dataclass, field

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.state import ArmLimits
from motrix_workbench.controllers.tunable import per_env, tunable

HEAVY = 30.0
_APPROACH = 10.0  # 1/s


@dataclass(kw_only=True)
class SolverSettings:
    weights: tuple[float, ...] = tunable(
        (1.0,) * 6, "How much this axis counts; under half of the largest, it yields to the others"
    )
    max_damping: float = tunable(0.04, "Damping λ at a singularity", 0.005, 0.5)
    singularity_margin: float = tunable(
        0.03, "Stop where the least singular value falls to this; 0 never stops", 0, 0.15
    )
    posture_gain: float = tunable(2.0, "How fast spare joints go to the posture", 0, 10, "1/s")
    # What it costs to move each joint, from 1. At HEAVY it waits for the others. Empty is all 1.
    joint_weights: tuple[float, ...] = ()


def default_weights(jacobian: Array) -> tuple[float, ...]:
    """For joints with this Jacobian, (6 × tools, n): if they are too few, position comes first."""
    if jacobian.shape[1] >= len(jacobian):
        return (1.0,) * 6
    movable = np.abs(jacobian.reshape(-1, 6, jacobian.shape[1])).max(axis=(0, 2)) > 1e-4
    return tuple((movable * np.repeat([1.0, 0.02], 3)).tolist())


def firm_rows(weights: tuple[float, ...]) -> Array:
    """Which of the six axes must be met, in the first env. The others yield to them."""
    first = per_env(*weights)[0]
    return first >= first.max() / 2


def approach_rate(dt: float) -> float:
    """In 1/s. Whatever must not be passed is approached at this times its distance."""
    return min(_APPROACH, 0.5 / dt)


class Gains:
    """The settings as arrays, each with a row for each env or one row for all."""

    def __init__(self, settings: SolverSettings, limits: ArmLimits):
        weights = np.tile(per_env(*settings.weights), limits.tools)
        largest = weights.max(axis=1, keepdims=True)
        lengths = np.tile(np.repeat(np.array([limits.reach, 1], np.float32), 3), limits.tools)
        self.scale = np.asfortranarray(weights / np.where(largest > 0, largest, 1) / lengths)
        self.firm = np.asfortranarray(weights >= largest / 2, np.float32)
        self.firm_scale = self.firm * self.scale
        self.yielding = 1 - self.firm
        self.every_axis_firm = self.firm.min(axis=1, keepdims=True)
        self.all_firm = bool(self.firm.all())  # in every env, too
        self.lightness = 1 / per_env(*settings.joint_weights or [1.0])
        self.all_light = bool((self.lightness == 1).all())
        self.max_damping = per_env(settings.max_damping)
        self.margin = per_env(settings.singularity_margin)
        # Damping sets in beyond the margin, since it bends the path.
        self.onset = np.maximum(0.8 * self.margin, 0.5 * self.max_damping)
        self.posture_gain = per_env(*[settings.posture_gain] * len(limits.speed))
        self.top_speed = float(np.linalg.norm(limits.speed))
        self.by_tool = np.eye(limits.tools, dtype=np.float32).repeat(6, axis=0)  # sums their axes


@dataclass(slots=True)
class Problem:
    """Arrays have the batch first, and must not be written to. n is the number of joints."""

    limits: ArmLimits
    gains: Gains
    dt: float
    approach: float  # 1/s: a limit is approached at this times its distance
    joint_pos: Array  # (batch, n)
    jacobian: Array  # (batch, 6 × tools, n)
    twist: Array  # (batch, 6 × tools), as asked for
    posture: Array  # (batch, n)

    # Known from `Objective.spare` on:
    # (Σ σ⁻²)^-½ over the firm rows, a smooth stand-in for the least singular value. (batch, tools)
    # A joint's column counts there with its weight⁻², so that a heavy base does not hide that its
    # arm is stretched.
    dexterity: Array = field(init=False)
    firm_inverse: Array = field(init=False)  # (J Jᵀ)⁻¹ of those rows and columns
    damped: Array = field(init=False)  # the indices of the envs in which damping has set in

    # Known from `Constraint.rows` on:
    wanted: Array = field(init=False)  # (batch, n): the joint velocity if nothing binds
