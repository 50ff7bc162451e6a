"""How well the logs pin each unknown down. All of it is in coordinates."""

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.fitting.moves import Moves
from motrix_workbench.diagnostics.fitting.search import Point

_DEVIATIONS = 3  # to each side of an interval
_LEAST_DEVIATION = 0.01  # for what all segments share, such as the time step
_PINNED = 0.03  # a deviation
_MOST_UP = 0.99  # of an inverse: a factor of 100
_FAINT = 0.013  # a deviation; gravity gives less
_LOOSE = 0.25  # a deviation whose interval is a factor of 2 to each side
# Of unknowns that can stand in for each other, the first of these keeps the file's value.
_KEPT_FIRST = "servo_share armature friction damping servo_stiffness payload delay".split()  # noqa: SIM905


class Uncertainty:
    """Around the best point for the `free` unknowns.

    Attributes:
        low, high: Each one's interval, whatever the others are.
        loose: Those whose interval is wide.
        pinned: Those whose interval is narrow, or leaves out the file's value.
        faint: The stiffnesses that no load pins down.
    """

    def __init__(self, point: Point, free: Array):
        self._near, self._at, self._free = point.linearised, point.coordinates, free
        self._unknowns = unknowns = point.search.unknowns
        self._curvature = self._near.curvature.sum(axis=0) + np.diag(unknowns.expected**-2)
        self._widest = _LOOSE * np.minimum(unknowns.expected, 1)
        deviations = self._deviations(free)
        # The search stops a little short of the best, and that is uncertain too.
        slope = self._near.slope.sum(axis=0) + self._at * unknowns.expected**-2
        short = np.zeros(len(free))
        short[free] = -np.linalg.solve(self._curvature[np.ix_(free, free)], slope[free])
        self.low = self._at + np.minimum(short, 0) - _DEVIATIONS * deviations
        self.high = self._at + np.maximum(short, 0) + _DEVIATIONS * deviations
        # What logs show is a stiffness's inverse, so its interval reaches further up.
        stiffness = unknowns.kinds == "servo_stiffness"
        up = (self.high - self._at).clip(0, _MOST_UP) * stiffness
        self.high += Moves(unknowns, self._at, free).slopes @ (-np.log1p(-up) - up)
        self.pinned = (deviations < _PINNED) | (self.low > 0) | (self.high < 0)
        self.faint = stiffness & (deviations > _FAINT)
        self.loose = free & ~unknowns.doubts & (deviations > self._widest)

    def widen(self, low: Array, high: Array) -> None:
        """To take in other values that follow the logs as well."""
        self.low, self.high = np.minimum(self.low, low), np.maximum(self.high, high)
        self.loose |= ~self._unknowns.doubts & (high - low > 2 * _DEVIATIONS * self._widest)

    def needless(self) -> Array:
        """The loose unknowns that can keep the file's value, so that the others need not be."""
        free, may_stay = self._free.copy(), self.loose & (self.low < 0) & (self.high > 0)
        for kind in _KEPT_FIRST:
            if (chosen := may_stay & (self._unknowns.kinds == kind)).any():
                free &= ~(chosen & (self._deviations(free) > self._widest))
        return self._free & ~free

    def without(self, kept: Array, free: Array) -> Array:
        """Coordinates with those at the file's values, and the `free` making up for it."""
        moved = np.where(kept, 0, self._at)
        pull = self._curvature[np.ix_(free, kept)] @ self._at[kept]
        moved[free] += np.linalg.solve(self._curvature[np.ix_(free, free)], pull)
        return moved.clip(self._unknowns.lower, self._unknowns.upper)

    def _deviations(self, free: Array) -> Array:
        """By the curvature, or by leaving out each segment in turn, whichever says more.

        The second holds also where the model is not the real arm's, and errors are not noise.
        """
        whole = self._curvature[np.ix_(free, free)]
        others = whole - self._near.curvature[:, free][:, :, free]
        shifts = np.linalg.solve(others, self._near.slope[:, free, None])[..., 0]
        scatter = shifts.var(axis=0) * len(shifts)
        deviations = np.zeros(len(free))
        variances = np.maximum(np.diag(np.linalg.inv(whole)), scatter)
        deviations[free] = np.sqrt(variances + _LEAST_DEVIATION**2)
        return deviations
