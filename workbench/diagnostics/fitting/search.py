"""Gauss-Newton steps towards the values with which the segments are followed best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import lsq_linear

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.fitting.segments import Segments
from motrix_workbench.diagnostics.fitting.sensitivity import Sensitivity
from motrix_workbench.diagnostics.fitting.unknowns import Unknowns
from motrix_workbench.errors import SimulationError

SIM_DT = 0.002  # s, at which the values are meant to hold
_LONGEST_STEP = 1.5  # in coordinates
_STIFFER = (1, 3, 1 / 3, 1 / 10, 1 / 30, 1 / 100)  # than the file's servos, in the first scan
_SLUGGISH = 0.06  # s by which a well damped servo lags
_PER_FACTOR_OF_E = 0.1  # by which the scan's squares must be smaller
_ENOUGH = 0.17  # the least gain of cost, for each unknown, that is worth a step
_MUCH = 0.06  # a share of the squared errors that is always worth one
_ROUGH_ERROR = 2e-3  # rad or m
_FINEST_ERROR = 1e-5  # rad or m; below it, the engine's rounding would be fitted


@dataclass(frozen=True)
class Linearised:
    """The weighted squares near a point, of each segment: `curvature` is JᵀJ and `slope` is Jᵀe."""

    curvature: Array  # (segments, unknowns, unknowns)
    slope: Array  # (segments, unknowns)


@dataclass(frozen=True)
class Point:
    """A candidate that was simulated."""

    search: "Search"
    coordinates: Array
    errors: Array  # (segments, samples, fitted joints), with 0 for what is not compared
    dof_pos: Array
    dof_vel: Array

    @cached_property
    def squares(self) -> Array:
        """(fitted joints,)"""
        return (self.errors**2).sum(axis=(0, 1), dtype=float) + self.search.floor

    @cached_property
    def independent(self) -> Array:
        """(fitted joints,): how many of the samples count, as an error is much like the last."""
        products = (self.errors[:, 1:] * self.errors[:, :-1]).sum(axis=(0, 1))
        alike = ((products + self.search.floor) / self.squares).clip(0, 0.9)
        return self.search.samples * (1 - alike) / (1 + alike)

    def cost(self, independent: Array) -> float:
        """Twice the negative log of its probability, with each joint's own size of error."""
        unlikely = np.sum((self.coordinates / self.search.unknowns.expected) ** 2)
        return float(np.nan_to_num(independent @ np.log(self.squares) + unlikely, nan=np.inf))

    @cached_property
    def linearised(self) -> Linearised:
        search, weights = self.search, np.sqrt(self.independent / self.squares)
        slopes = search.sensitivity(self.coordinates, self.dof_pos, self.dof_vel)
        slopes = slopes[:, :, search.rows] * (weights * search.compared)[..., None]
        slopes = slopes.reshape(len(slopes), -1, slopes.shape[-1])
        errors = (self.errors * weights).reshape(len(slopes), 1, -1)
        slopes = np.nan_to_num(slopes, posinf=0, neginf=0).astype(float)
        return Linearised(slopes.mT @ slopes, (errors @ slopes)[:, 0])


class Search:
    """Fits the errors of `joints`, which are the log's and the arms'.

    One that has not `moved` still gives way under load, so it is fitted roughly, for the others.
    """

    def __init__(
        self, segments: Segments, unknowns: Unknowns, joints: Sequence[str], moved: Sequence[str]
    ):
        self.segments, self.unknowns = segments, unknowns
        self._owned = np.array(joints)[:, None] == unknowns.joints  # (joints, unknowns)
        self._is_delay = unknowns.kinds == "delay"
        self.sensitivity = Sensitivity(segments, unknowns)
        self.rows = [segments.scene.joints.names.index(name) for name in joints]
        self._columns = [segments.joints.names.index(name) for name in joints]
        self.compared = np.isfinite(segments.measured[..., self._columns])
        self.samples = self.compared.sum(axis=(0, 1))
        finest = np.where(np.isin(joints, moved), _FINEST_ERROR, _ROUGH_ERROR)
        self.floor = np.maximum(self.samples, 1) * finest**2

    def points(self, coordinates: Array) -> list[Point]:
        """Simulate (candidates, unknowns)."""
        rollout = self.segments.run(self.unknowns.candidates(coordinates))
        errors = np.where(self.compared, self.segments.errors(rollout)[..., self._columns], 0)
        return [
            Point(self, row, errors[i], rollout.dof_pos[:, i], rollout.dof_vel[:, i])
            for i, row in enumerate(coordinates)
        ]

    def point(self, coordinates: Array) -> Point:
        return self.points(coordinates[None])[0]

    def scan(self) -> Array:
        """Coordinates to start from. A servo that is far too stiff has no slope to follow."""
        unknowns, count = self.unknowns, len(_STIFFER)
        stiffness, damping = unknowns.kinds == "servo_stiffness", unknowns.kinds == "damping"
        values, factors = np.tile(unknowns.stated, (2 * count, 1)), np.tile(_STIFFER, 2)[:, None]
        values[:, stiffness] *= factors
        values[:count, damping] *= np.sqrt(factors[:count])  # as calm as the file's
        values[count:, damping] = values[count:, stiffness] * _SLUGGISH
        tried = unknowns.coordinates(values) * self._owned.any(axis=0)
        squares = np.array([point.squares for point in self.points(tried)])
        # Without a load, servos of any strength move alike; the nearest to the file is taken.
        scores = np.log(squares) + _PER_FACTOR_OF_E * np.abs(np.log(factors))
        best = np.nan_to_num(scores, nan=np.inf).argmin(axis=0)
        return (tried[best] * self._owned).sum(axis=0)

    def descend(self, point: Point, free: Array, steps: int, stepped: Callable[[], None]) -> Point:
        """Change the `free` unknowns, in at most so many steps."""
        reach: Array = np.full(len(free), _LONGEST_STEP)
        for step in range(steps):
            move, promised = self._step(point, free, reach)
            # The less that the errors are noise, the less of a promise is kept.
            counted = point.independent.sum()
            if promised < min(_ENOUGH * free.sum() * self.samples.sum() / counted, _MUCH * counted):
                break
            delay = self._settled_delay(point, move, free) if step else None
            if delay is not None:
                free, rounding = free & ~self._is_delay, delay - point.coordinates
                move, _ = self._step(point, free, reach, np.where(self._is_delay, rounding, 0))
            try:
                found = self.point(point.coordinates + move)
            except SimulationError:
                found = point
            stepped()
            gain = point.cost(point.independent) - found.cost(point.independent)
            if gain > 0:
                point, reach = found, np.minimum(2 * reach, _LONGEST_STEP)
            else:
                reach = self._shortened(reach, move, point, found)
                if delay is not None:  # the delay is rounded all the same
                    point = self.point(np.where(self._is_delay, delay, point.coordinates))
        return point

    def outlook(self, point: Point, free: Array, independent: Array) -> float:
        """The cost that is within reach from a point."""
        return point.cost(independent) - self._step(point, free, np.full(len(free), 0.5))[1]

    def _settled_delay(self, point: Point, move: Array, free: Array) -> Array | None:
        """Coordinates of the nearest whole number of time steps, once the delay hardly moves.

        Between two of them, a servo at its force limit makes the errors jump.
        """
        now, then = (self.unknowns.values(point.coordinates + m)[self._is_delay] for m in (0, move))
        sim_dt = self.segments.scene.sim_dt
        if sim_dt > SIM_DT or not free[self._is_delay] or abs(then - now) > sim_dt / 4:
            return None
        return self.unknowns.coordinates(sim_dt * np.round(then / sim_dt))

    def _shortened(self, reach: Array, move: Array, point: Point, failed: Point) -> Array:
        """Joints hardly depend on each other, so those that got better keep more of their reach."""
        taken = (self._owned * np.abs(move)).max(axis=1)
        taken /= np.where(failed.squares < point.squares, 1.5, 4)
        shorter = np.where(self._owned.any(axis=0), taken @ self._owned, np.abs(move) / 4)
        return np.clip(shorter, 1e-4, reach)

    def _step(
        self, point: Point, free: Array, reach: Array, given: Array | float = 0.0
    ) -> tuple[Array, float]:
        """The best move within that reach and within bounds, and the gain that it promises.

        `given` is the move of those that are not free.
        """
        unknowns, at, near = self.unknowns, point.coordinates, point.linearised
        prior = unknowns.expected**-2
        whole, move = near.curvature.sum(axis=0) + np.diag(prior), np.zeros(len(at)) + given
        curvature = whole[np.ix_(free, free)]
        slope = (near.slope.sum(axis=0) + prior * at + whole @ move)[free]
        lower = np.maximum(unknowns.lower - at, -reach)[free]
        upper = np.minimum(unknowns.upper - at, reach)[free]
        root = np.linalg.cholesky(curvature)
        step = lsq_linear(root.T, -np.linalg.solve(root, slope), (lower, upper), "bvls").x
        move[free] = step
        return move, float(-step @ (2 * slope + curvature @ step))
