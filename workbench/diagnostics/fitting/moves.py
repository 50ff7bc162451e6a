"""Steps in which the errors are nearly linear, so that long ones hold."""

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.fitting.unknowns import Unknowns

_TORQUES = ("damping", "friction", "armature")
_MOST_STIFFENING = 0.7  # a factor of 2, as slopes cannot foresee a force limit
# A share of the force limit. A joint that is made stronger still gains a little, but nearly stalls.
_MOST_FRICTION = 1 / 3


class Moves:
    """From one point. A servo lags by each torque over its stiffness, so a move changes those
    ratios, and the stiffness's inverse, in proportion. A move of the stiffness alone keeps the
    ratios: it follows the narrow valley in which an unloaded joint's values lie.

    Attributes:
        slopes: (coordinates, moves), for short moves.
    """

    def __init__(self, unknowns: Unknowns, at: Array, free: Array):
        self._unknowns, self._at, self._free = unknowns, at, free
        self._values, self._units = unknowns.values(at), unknowns.slopes(at)
        self._stiffness = unknowns.kinds == "servo_stiffness"
        same_joint = unknowns.joints[:, None] == unknowns.joints
        self._ratios = (
            np.outer(free & np.isin(unknowns.kinds, _TORQUES), self._stiffness) & same_joint
        )
        self.slopes = np.eye(len(at)) + self._ratios * (self._values / self._units)[:, None]

    def bounds(self, reach: Array) -> tuple[Array, Array]:
        """Of moves that change no coordinate by more than `reach`, but for the stiffness's part."""
        unknowns = self._unknowns
        down = np.minimum(np.maximum(unknowns.lower - self._at, -reach), -1e-9)
        up = np.maximum(np.minimum(unknowns.upper - self._at, reach), 1e-9)
        friction = self._values[unknowns.kinds == "friction"]
        room = np.log(_MOST_FRICTION * unknowns.force_limit / (friction + 1e-12))
        up[self._stiffness] = np.minimum(up[self._stiffness], room.clip(1e-9, _MOST_STIFFENING))
        cases = [unknowns.doubts, self._stiffness]
        lower, upper = (np.select(cases, [x, -np.expm1(-x)], np.expm1(x)) for x in (down, up))
        return lower, upper

    def lengths(self, move: Array) -> Array:
        """The reach that it takes."""
        signed = np.where(self._stiffness, -move, move)
        return np.abs(np.log1p(signed, out=move.copy(), where=~self._unknowns.doubts))

    def to(self, move: Array) -> Array:
        """The coordinates where it ends."""
        changed = self._values + np.where(self._stiffness, 0, self._units * move)
        changed /= 1 - self._ratios @ move - self._stiffness * move
        ends = self._unknowns.coordinates(changed.clip(0))
        return np.where(self._unknowns.doubts | ~self._free, self._at + move, ends)
