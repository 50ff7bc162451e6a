"""Gauss-Newton steps towards the values with which the segments are followed best."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
from scipy.optimize import lsq_linear

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.fitting.moves import Moves
from motrix_workbench.diagnostics.fitting.segments import SIM_DT, Segments
from motrix_workbench.diagnostics.fitting.sensitivity import Sensitivity
from motrix_workbench.diagnostics.fitting.spread import Spread, spread_of
from motrix_workbench.diagnostics.fitting.unknowns import Unknowns
from motrix_workbench.errors import SimulationError

_LONGEST_STEP = 1.5  # in coordinates
_STIFFER = (1, 3, 1 / 3, 1 / 10, 1 / 30, 1 / 100)  # than the file's servos, in the first scan
_BACK = (0, 0.5, 1)  # of the way to the file's stiffness
_SLUGGISH = 0.06  # s by which a well damped servo lags
# Unloaded servos of any strength move alike, so one that is further off must gain this share.
_PER_FACTOR_OF_E = 0.1
_SPOILT = 2.0  # times a joint's squared errors, which no other joint's gain makes up for
_CURB = 0.1  # the share of a joint's promised gain that a whole move of its stiffness must bring
_ENOUGH = 0.17  # the least gain of cost, for each unknown, that is worth a step
_MUCH = 0.01  # a share of the squared errors that is always worth one
_PATIENCE, _PLENTY = 3, 0.1  # idle steps, which count once less than that share is promised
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
    plain_errors: Array  # (segments, samples, fitted joints), with 0 for what is not compared
    dof_pos: Array
    dof_vel: Array

    @cached_property
    def slopes(self) -> Array:
        """Of the errors: (segments, samples, fitted joints, unknowns)."""
        search = self.search
        slopes = search.sensitivity(self.coordinates, self.dof_pos, self.dof_vel)[:, :, search.rows]
        return np.nan_to_num(slopes * search.compared[..., None], posinf=0, neginf=0)

    @property
    def doubted(self) -> bool:
        return bool(self.coordinates[self.search.unknowns.doubts].any())

    @cached_property
    def errors(self) -> Array:
        """Less what the doubts explain."""
        if not self.doubted:
            return self.plain_errors
        return self.plain_errors + self.slopes @ (self.coordinates * self.search.unknowns.doubts)

    @cached_property
    def spread(self) -> Spread:
        return spread_of(self.errors, self.search.samples, self.search.floor)

    @property
    def squares(self) -> Array:
        """(fitted joints,), in which rare large errors count less."""
        return self.spread.squares

    @cached_property
    def independent(self) -> Array:
        """(fitted joints,): how many of the samples count, as an error is much like the last."""
        errors, floor = self.errors, self.search.floor
        products = (errors[:, 1:] * errors[:, :-1]).sum(axis=(0, 1))
        alike = ((products + floor) / ((errors**2).sum(axis=(0, 1)) + floor)).clip(0, 0.9)
        return self.search.samples * (1 - alike) / (1 + alike)

    def cost(self, independent: Array) -> float:
        """Twice the negative log of its probability, with each joint's own size of error."""
        unlikely = np.sum((self.coordinates / self.search.unknowns.expected) ** 2)
        return float(np.nan_to_num(independent @ np.log(self.squares) + unlikely, nan=np.inf))

    @cached_property
    def linearised(self) -> Linearised:
        segments, *_, unknowns = self.slopes.shape
        weights = np.sqrt(self.independent * self.spread.weights)
        slopes = (self.slopes * weights[..., None]).reshape(segments, -1, unknowns)
        errors = (self.errors * weights).reshape(segments, 1, -1)
        return Linearised(slopes.mT @ slopes, (errors @ slopes)[:, 0])


class Search:
    """Fits the errors of `joints`, which are the log's and the arms'.

    One that has not `moved` still gives way under load, so it is fitted roughly, for the others.
    """

    def __init__(
        self, segments: Segments, unknowns: Unknowns, joints: Sequence[str], moved: Sequence[str]
    ):
        self.segments, self.unknowns = segments, unknowns
        self.owned = np.array(joints)[:, None] == unknowns.joints  # (joints, unknowns)
        self._is_delay = unknowns.kinds == "delay"
        self._is_stiffness = unknowns.kinds == "servo_stiffness"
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
        unknowns, half = self.unknowns, len(_STIFFER)
        stiffness, damping = self._is_stiffness, unknowns.kinds == "damping"
        values, factors = np.tile(unknowns.stated, (2 * half, 1)), np.tile(_STIFFER, 2)[:, None]
        values[:, stiffness] *= factors
        values[:half, damping] *= np.sqrt(factors[:half])  # as calm as the file's
        values[half:, damping] = values[half:, stiffness] * _SLUGGISH
        tried = unknowns.coordinates(values) * self.owned.any(axis=0)
        scores, stiffer = self._scores(tried)
        # A file is wrong about all of its servos in much the same way.
        common = stiffer[(scores + _PER_FACTOR_OF_E * np.abs(stiffer)).sum(axis=1).argmin()]
        return self._each_joints_best(tried, scores + _PER_FACTOR_OF_E * np.abs(stiffer - common))

    def nearer_the_file(self, at: Array) -> Array:
        """Coordinates with the same ratios, and each stiffness as near the file's as it may be.

        A servo that is too weak to reach its force limit has no slope that leads back.
        """
        moves = Moves(self.unknowns, at, self.owned.any(axis=0))
        tried = np.array([moves.to(-np.expm1(way * at * self._is_stiffness)) for way in _BACK])
        scores, stiffer = self._scores(tried)
        return self._each_joints_best(tried, scores + _PER_FACTOR_OF_E * np.abs(stiffer))

    def _scores(self, tried: Array) -> tuple[Array, Array]:
        """(candidates, joints): the log of the squares, and the coordinate of the stiffness."""
        squares = np.array([point.squares for point in self.points(tried)])
        return np.nan_to_num(np.log(squares), nan=np.inf), tried * self._is_stiffness @ self.owned.T

    def _each_joints_best(self, tried: Array, scores: Array) -> Array:
        of_joints = (tried[scores.argmin(axis=0)] * self.owned).sum(axis=0)
        return np.where(self.owned.any(axis=0), of_joints, tried[0])

    def descent(self, point: Point, free: Array) -> Iterator[Point]:
        """The best point so far, after each step in the `free` unknowns that is worth a try."""
        reach: Array = np.full(len(free), _LONGEST_STEP)
        idle = 0  # steps in a row that gained next to nothing
        for step in count():
            moves = Moves(self.unknowns, point.coordinates, free)
            move, promised = self._step(point, moves, free, reach)
            # The less that the errors are noise, the less of a promise is kept.
            counted = point.independent.sum()
            worth = min(_ENOUGH * free.sum() * self.samples.sum() / counted, _MUCH * counted)
            if promised < worth or idle == _PATIENCE:
                break
            delay = self._settled_delay(point, moves.to(move), free) if step else None
            if delay is not None:
                free, rounding = free & ~self._is_delay, delay - point.coordinates
                moves = Moves(self.unknowns, point.coordinates, free)
                move, _ = self._step(
                    point, moves, free, reach, np.where(self._is_delay, rounding, 0)
                )
            try:
                found = self.point(moves.to(move))
            except SimulationError:
                found = point
            gain = point.cost(point.independent) - found.cost(point.independent)
            idle = idle + 1 if gain < worth and promised < _PLENTY * counted else 0
            if gain > 0 and (found.squares < _SPOILT * point.squares).all():
                point, reach = found, np.minimum(2 * reach, _LONGEST_STEP)
            else:
                reach = self._shortened(reach, moves.lengths(move), point, found)
                if delay is not None:  # the delay is rounded all the same
                    point = self.point(np.where(self._is_delay, delay, point.coordinates))
            yield point

    def outlook(self, point: Point, free: Array, independent: Array) -> float:
        """The cost that is within reach from a point."""
        moves = Moves(self.unknowns, point.coordinates, free)
        return point.cost(independent) - self._step(point, moves, free, np.full(len(free), 0.5))[1]

    def _settled_delay(self, point: Point, following: Array, free: Array) -> Array | None:
        """Coordinates of the nearest whole number of time steps, once the delay hardly moves.

        Between two of them, a servo at its force limit makes the errors jump.
        """
        now, then = (
            self.unknowns.values(at)[self._is_delay] for at in (point.coordinates, following)
        )
        if (
            self.segments.scene.sim_dt > SIM_DT
            or not free[self._is_delay]
            or abs(then - now) > SIM_DT / 4
        ):
            return None
        return self.unknowns.coordinates(SIM_DT * np.round(then / SIM_DT))

    def _shortened(self, reach: Array, lengths: Array, point: Point, failed: Point) -> Array:
        """Joints hardly depend on each other, so those that got better keep more of their reach."""
        better = failed.squares < point.squares
        taken = (self.owned * lengths).max(axis=1) / np.where(better, 1, 4)
        shared = lengths / (1.5 if better.mean() > 0.5 else 4)
        shorter = np.where(self.owned.any(axis=0), taken @ self.owned, shared)
        return np.clip(shorter, 1e-4, reach)

    def _step(
        self, point: Point, moves: Moves, free: Array, reach: Array, given: Array | float = 0.0
    ) -> tuple[Array, float]:
        """The best move within that reach and within bounds, and the gain that it promises.

        `given` is the move of those that are not free.
        """
        at, near, prior = point.coordinates, point.linearised, self.unknowns.expected**-2
        whole, move = near.curvature.sum(axis=0) + np.diag(prior), np.zeros(len(at)) + given
        along = moves.slopes[:, free]
        curvature = along.T @ whole @ along
        slope = (near.slope.sum(axis=0) + prior * at + whole @ move) @ along
        lower, upper = (bound[free] for bound in moves.bounds(reach))

        def best(curbs: Array | float) -> tuple[Array, float]:
            root = np.linalg.cholesky(curvature + curbs * np.eye(len(slope)))
            step = lsq_linear(root.T, -np.linalg.solve(root, slope), (lower, upper), "bvls").x
            return step, float(-step @ (2 * slope + curvature @ step))

        # While much is wrong, what shows only faintly would make up for it.
        promised = best(0.0)[1]
        move[free], _ = best(_CURB * promised / len(self.rows) * self._is_stiffness[free])
        return move, promised
