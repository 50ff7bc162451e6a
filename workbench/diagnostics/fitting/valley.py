"""The strength of joints that carry no load: all of a joint's torques, times one factor.

Only its force limit shows that. Slopes cannot find it: the errors are flat while the servo stays
below the limit, and may jump with each time step that it spends there. So strengths are tried.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.fitting.moves import Moves
from motrix_workbench.diagnostics.fitting.search import Point
from motrix_workbench.diagnostics.fitting.spread import spread_of
from motrix_workbench.errors import SimulationError

_WIDE = 1.0  # the log of the factor by which strengths go beyond the one found, and the file's
_AT_ONCE, _CLOSE = 7, 21  # strengths in a batch, and in a closer look
# Shares of a joint's squared errors above the least: worth a closer look, and as good as the best.
_PROMISING, _AS_GOOD = 0.5, 0.15
_BEYOND = 3.0  # the log of the factor that stands for no end


class Valley:
    """Around a point, for the joints whose stiffness is among the `faint` unknowns.

    Attributes:
        best: Coordinates.
        low, high: They span all that follow the logs about as well.
    """

    def __init__(self, point: Point, free: Array, faint: Array, stepped: Callable[[], None]):
        self._point, self._stepped, at = point, stepped, point.coordinates
        self._moves = Moves(point.search.unknowns, at, free)
        self._joints = np.flatnonzero(point.search.owned @ faint)
        owned = point.search.owned[self._joints]
        self._strengths, self._ratios = owned & faint, owned & free & ~faint

        # Each is (joints, candidates, ...). Slopes tell how the ratios go, unless the errors jump.
        to_file = -(self._strengths @ at)
        wide = np.linspace(to_file.clip(max=0) - _WIDE, to_file.clip(0) + _WIDE, _AT_ONCE).T
        along = -np.expm1(-wide)[..., None] * self._course()[:, None]
        looks = [*self._look(wide, 0 * along, 0.25), *self._look(wide, along, 0.75)]
        strengths, shifts, costs = map(np.hstack, zip(*looks, strict=True))

        self.best, self.low, self.high = at.copy(), at.copy(), at.copy()
        ends = self._coordinates(strengths, shifts)
        for own, strength, cost in zip(owned, strengths, costs, strict=True):
            good = cost < cost.min() + _AS_GOOD
            beyond = _BEYOND * (self._moves.slopes @ faint)[own]
            weakest, strongest = (good[strength == end].any() for end in np.sort(strength)[[0, -1]])
            self.best[own] = ends[cost.argmin(), own]
            self.low[own] = ends[good][:, own].min(axis=0) - weakest * beyond
            self.high[own] = ends[good][:, own].max(axis=0) + strongest * beyond

    def _look(self, wide: Array, guesses: Array, offset: float) -> Iterator[tuple[Array, ...]]:
        """Strengths, shifts and costs: of the `wide`, and then among those that are promising."""
        shifts, costs = self._try(wide, guesses)
        yield wide, shifts, costs
        promising = costs < costs.min(axis=1, keepdims=True) + _PROMISING
        if promising.sum() > len(wide):
            places = (np.arange(_CLOSE) + offset) / _CLOSE
            closer = (_closer(*each, places) for each in zip(wide, shifts, promising, strict=True))
            strengths, guesses = map(np.array, zip(*closer, strict=True))
            yield strengths, *self._try(strengths, guesses)

    def _coordinates(self, strengths: Array, shifts: Array) -> Array:
        """(candidates, unknowns). A shift is a move of a joint's ratios."""
        moves = -np.expm1(-strengths.T) @ self._strengths + shifts.sum(axis=0)
        return np.array([self._moves.to(move) for move in moves])

    def _course(self) -> Array:
        """(joints, unknowns): the shifts that go with a whole move of each strength, by slopes."""
        shifts, pulls = np.zeros(self._ratios.shape), self._strengths @ self._moves.slopes.T
        for row, joint in enumerate(self._joints):
            misses = (self._point.slopes[:, :, joint] @ pulls[row]).reshape(1, -1)
            shifts[row] = self._made_up_for(row, misses)[0][0]
        return shifts

    def _try(self, strengths: Array, shifts: Array) -> tuple[Array, Array]:
        """Better shifts, and the costs that they would leave."""
        point, search = self._point, self._point.search
        tried, better, costs = self._coordinates(strengths, shifts), shifts.copy(), []
        errors = self._errors(tried)
        for row, joint in enumerate(self._joints):
            doubted = point.slopes[:, :, joint] @ (tried * search.unknowns.doubts).T
            misses = (errors[..., joint] + np.moveaxis(doubted, -1, 0)).reshape(len(tried), -1)
            more, left = self._made_up_for(row, misses)
            better[row] += more
            each = np.full(len(tried), joint)
            squares = spread_of(left.T[None], search.samples[each], search.floor[each]).squares
            unlikely = (tried / search.unknowns.expected) ** 2 @ search.owned[joint]
            costs.append(np.log(squares) + unlikely / point.independent[joint])
        return better, np.array(costs)

    def _made_up_for(self, row: int, misses: Array) -> tuple[Array, Array]:
        """For a joint's errors, (candidates, samples): the best shifts, and the errors left."""
        point, joint, ratios = self._point, self._joints[row], self._ratios[row]
        slopes = point.slopes[:, :, joint, ratios].reshape(-1, ratios.sum())
        prior = point.squares[joint] / point.independent[joint] / point.search.unknowns.expected**2
        shifts = np.zeros((len(misses), len(ratios)))
        curvature = slopes.T @ slopes + np.diag(prior[ratios])
        shifts[:, ratios] = -np.linalg.solve(curvature, slopes.T @ misses.T).T
        return shifts, misses + shifts[:, ratios] @ slopes.T

    def _errors(self, tried: Array) -> Array:
        errors = np.ones((len(tried), *self._point.errors.shape))
        for start in range(0, len(tried), _AT_ONCE):
            batch = slice(start, start + _AT_ONCE)
            with suppress(SimulationError):
                errors[batch] = [x.plain_errors for x in self._point.search.points(tried[batch])]
            self._stepped()
        return np.nan_to_num(errors, nan=1).clip(-1, 1)


def _closer(wide: Array, shifts: Array, promising: Array, places: Array) -> tuple[Array, Array]:
    """Strengths among a joint's promising ones, and shifts like those of their neighbours."""
    margin = (wide[1] - wide[0]) / 2
    first, last = (wide[promising][[0, -1]] + [-margin, margin]).clip(wide[0], wide[-1])
    strengths = first + (last - first) * places
    return strengths, np.transpose([np.interp(strengths, wide, each) for each in shifts.T])
