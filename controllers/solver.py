"""Joint velocities for a tool twist, within the joints' limits. IK and OSC both rest on this."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from motrix_workbench.controllers import singularity
from motrix_workbench.controllers.arrays import (
    Array,
    batch_last,
    diagonal,
    gram,
    identity,
    inverse,
    times,
    transposed_times,
)
from motrix_workbench.controllers.command import Limit, Status
from motrix_workbench.controllers.state import ArmLimits
from motrix_workbench.controllers.tunable import tunable

_MIN_DAMPING = 2e-3  # keeps a rank-deficient system solvable in float32
_APPROACH = 10.0  # 1/s: a limit or a singularity is approached at this times its distance
_LIMIT_MARGIN = 0.01  # of a joint's range, left unused at each end
_GLANCING = 0.01  # clearance lost for each radian moved, below which motion is along the margin
_STEEPEST = 0.5  # about the most clearance that the fastest joint loses in a radian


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


def default_weights(jacobian: Array) -> tuple[float, ...]:
    """Weights for an arm with this (6, n) Jacobian: with too few joints, position comes first."""
    if jacobian.shape[1] >= 6:
        return (1.0,) * 6
    movable = np.abs(jacobian).max(axis=1) > 1e-4
    return tuple((movable * np.repeat([1.0, 0.02], 3)).tolist())


@lru_cache(maxsize=16)
def firm_rows(weights: tuple[float, ...]) -> Array:
    return np.array(weights) >= max(weights) / 2


@lru_cache(maxsize=16)
def _rows(weights: tuple[float, ...], reach: float) -> tuple[Array, Array | None]:
    """The scale of each row, and the rows that must be met if that is not all of them."""
    relative = np.array(weights) / (max(weights) or 1)
    firm = np.flatnonzero(firm_rows(weights))
    scale = (relative / np.repeat([reach, 1], 3)).astype(np.float32)
    return scale[:, None], firm if len(firm) < 6 else None


class Solver:
    """q̇ = q̇₀ + Jᵀ (J Jᵀ + λ² I)⁻¹ (v − J q̇₀), where q̇₀ leads to the posture.

    λ is next to zero until a singularity is near. A joint at a limit is held there and the others
    take over. What they cannot do is slowed as a whole, which keeps the motion's direction.
    """

    def __init__(self, limits: ArmLimits, dt: float, settings: SolverSettings | None = None):
        self.settings = settings or SolverSettings()
        self._dt, self._reach = dt, limits.reach
        margin = _LIMIT_MARGIN * np.minimum(limits.upper - limits.lower, 2.0)
        self._lower = batch_last((limits.lower + margin)[None])
        self._upper = batch_last((limits.upper - margin)[None])
        self._speed = batch_last(limits.speed[None])
        self._approach = min(_APPROACH, 0.5 / dt)

    def solve(
        self, joint_pos: Array, jacobian: Array, twist: Array, posture: Array
    ) -> tuple[Array, Status]:
        """Shapes: (batch, n), (batch, 6, n), (batch, 6) and (batch, n). Returns (batch, n)."""
        scale, firm = _rows(self.settings.weights, self._reach)
        q, unscaled = batch_last(joint_pos), batch_last(jacobian)
        J, task = unscaled * scale[:, None], batch_last(twist) * scale
        prior = self.settings.posture_gain * (batch_last(posture) - q)
        status = Status.free(len(joint_pos), _MIN_DAMPING)

        system = gram(J)
        diagonal(system)[:] += _MIN_DAMPING**2
        solver = inverse(system)
        firm_solver = solver if firm is None else inverse(system[np.ix_(firm, firm)])
        clearance = singularity.clearance(firm_solver)
        # Damping sets in beyond the stop, since it bends the path.
        onset = max(0.8 * self.settings.singularity_margin, 0.5 * self.settings.max_damping)
        if len(deep := (clearance < onset).nonzero()[0]):
            solver = solver.copy()  # the brake needs it undamped
            # It also grows with the step: a linear model is wrong for a long step near a fold.
            damping = self.settings.max_damping**2 + self._step(task[:, deep])
            damping *= 1 - (clearance[deep] / onset) ** 2
            solver[..., deep] = inverse(system[..., deep] + damping * identity(6))
            status.damping[deep] = np.sqrt(damping + _MIN_DAMPING**2)

        velocity = prior + transposed_times(J, times(solver, task - times(J, prior)))

        pace = np.ones_like(clearance)
        fast = (np.abs(velocity) > self._speed).any(axis=0).nonzero()[0]
        if len(fast):
            shared = self._share_speed(velocity[:, fast], J[..., fast], solver[..., fast])
            velocity[:, fast], pace[fast] = self._slow_down(shared, fast, status)

        low = np.minimum(self._approach * (self._lower - q), 0)
        high = np.maximum(self._approach * (self._upper - q), 0)
        blocked = ((velocity < low) | (velocity > high)).any(axis=0).nonzero()[0]
        if len(blocked):
            at = (..., blocked)
            wanted, bounds = velocity[at], (low[at], high[at])
            shares = (wanted.clip(*bounds) + 1e-12) / (wanted + 1e-12)
            share = shares.min(axis=0)
            pinned, able = self._pin(wanted, J[at], (task * pace)[at], (prior * pace)[at], bounds)
            velocity[at] = (
                able * self._slow_down(pinned, blocked, status)[0] + (1 - able) * share * wanted
            )
            status.brake[blocked] = able + (1 - able) * share
            status.report(blocked, Limit.JOINT_POSITION, shares.argmin(axis=0))

        # Only those that could reach the stop soon are worth the cost of dJ/dt.
        within_reach = _STEEPEST / self._approach * np.abs(velocity).max(axis=0)
        near = (clearance < self.settings.singularity_margin + within_reach).nonzero()[0]
        if len(near):
            firm_solver = firm_solver.take(near, -1)
            rows, moving = slice(None) if firm is None else firm, velocity.take(near, -1)
            unscaled = unscaled.take(near, -1)
            rate = singularity.jacobian_rate(unscaled, moving)
            J, rate = unscaled[rows] * scale[rows, None], rate[rows] * scale[rows, None]
            closing = -singularity.clearance_rate(firm_solver, J, rate)
            brake = self._brake(clearance[near], closing, moving)
            status.brake[near] *= brake
            velocity[:, near] = moving * brake
            inside = clearance[near] < self.settings.singularity_margin / 2
            status.report(near[(brake < 1) | inside], Limit.SINGULARITY)
        return velocity.T.copy(), status  # in C order, which is the only one that engines take

    def _step(self, task: Array) -> Array:
        return 0.5 * self._dt * np.sqrt((task * task).sum(axis=0))

    def _brake(self, clearance: Array, closing: Array, velocity: Array) -> Array:
        margin = self.settings.singularity_margin
        allowed = self._approach * np.maximum(clearance - margin, 0)
        # Deep inside, every direction looks alike; damping alone must find the way out.
        released = 2 - 4 * clearance / margin if margin else 1
        # Motion along the margin fades out gradually, or it would stutter.
        glancing = 1 - closing / (_GLANCING * np.abs(velocity).max(axis=0) + 1e-6)
        braked = np.maximum(allowed / np.maximum(closing, 1e-9), glancing)
        return np.maximum(braked, released).clip(0, 1)

    def _share_speed(self, velocity: Array, J: Array, solver: Array) -> Array:
        """Relieve the fastest joint by a null-space motion, where that helps."""
        load = np.abs(velocity) / self._speed
        worst = identity(len(load))[..., 0][:, load.argmax(axis=0)]
        null = worst - transposed_times(J, times(solver, times(J, worst)))
        excess = ((velocity - velocity.clip(-self._speed, self._speed)) * worst).sum(axis=0)
        leverage = (null * worst).sum(axis=0)
        shared = velocity - null * np.where(leverage > 0.02, excess / np.maximum(leverage, 0.02), 0)
        better = (np.abs(shared) / self._speed).max(axis=0) < load.max(axis=0)
        return np.where(better, shared, velocity)

    def _slow_down(self, velocity: Array, envs: Array, status: Status) -> tuple[Array, Array]:
        load = np.abs(velocity) / self._speed
        status.report(envs, Limit.JOINT_SPEED, load.argmax(axis=0))
        pace = 1 / np.maximum(load.max(axis=0), 1)
        return velocity * pace, pace

    def _pin(
        self, velocity: Array, J: Array, task: Array, prior: Array, bounds: tuple[Array, Array]
    ) -> tuple[Array, Array]:
        """Hold each joint that would pass a limit, and solve again with the rest.

        Also says, from 0 to 1, whether the rest are able to do the task. If not, their best
        effort would give up position for orientation or the reverse, and it is better to stop.
        """
        allowed, free = velocity.clip(*bounds), np.ones(velocity.shape, bool)
        damping = 0.25 * self.settings.max_damping**2 + self._step(task)
        while (newly := free & (allowed != velocity)).any():
            free &= ~newly
            prior = np.where(newly, allowed, prior)
            rest = J * free
            solver = inverse(gram(rest) + damping * identity(6))
            velocity = prior + transposed_times(rest, times(solver, task - times(J, prior)))
            allowed = velocity.clip(*bounds)
        # λ² / (σ² + λ²) along what is left undone: near 1 if that direction is lost.
        undone = (task - times(J, allowed)) * firm_rows(self.settings.weights)[:, None]
        lost = damping * (undone * times(solver, undone)).sum(0) / ((undone**2).sum(0) + 1e-18)
        return allowed, ((0.8 - lost) / 0.3).clip(0, 1)
