"""How a tool's Jacobian changes as the joints move, from the Jacobian alone.

Columns run from root to tip, and are zero for joints that do not carry the tool. With a column's
linear part v and angular part ω, column j changes with joint k by (ωₖ × vⱼ, ωₖ × ωⱼ) if k comes
before j, and by (ωⱼ × vₖ, 0) if not.
"""

from functools import cache

import numpy as np

from motrix_workbench.controllers.arrays import Array, product, times_constant

_CROSS = np.cross(np.eye(3)[:, None], np.eye(3))  # (a × b)ₖ = Σ aᵢ bⱼ _CROSS[i, j, k]
# From the products of a twist's six numbers with a spin's three to (2 spin × v, spin × ω).
_SPUN = np.einsum("ab,jik->aijbk", np.diag([2, 1]), _CROSS).reshape(18, 6).astype(np.float32)
# From the products of a column's numbers with its weights' (g, h) to (g × ω, v × g + ω × h).
_CROSSED = np.zeros((6, 6, 6))
_CROSSED[3:, :3, :3] = -_CROSS
_CROSSED[:3, :3, 3:] = _CROSSED[3:, 3:, 3:] = _CROSS
_OF_COLUMN, _OF_WEIGHTS = np.nonzero(_CROSSED.any(axis=2))
_SUMMED = _CROSSED[_OF_COLUMN, _OF_WEIGHTS].T.copy()


@cache
def _before(size: int, itself: float = 0.0) -> Array:
    """x @ this sums, for each joint, over the joints before it."""
    return (np.tri(size, k=-1).T + itself * np.eye(size)).astype(np.float32)


def drift(jacobian: Array, joint_vel: Array) -> Array:
    """J̇ q̇, the tools' acceleration at constant joint speeds: (batch, 6 × tools)."""
    parts, tools = jacobian * joint_vel[:, None], []
    for first in range(0, jacobian.shape[1], 6):
        twists = parts[:, first : first + 6]
        spins = times_constant(twists[:, 3:], _before(joint_vel.shape[1], 0.5))
        tools.append(times_constant(product(twists, spins.mT).reshape(-1, 18), _SPUN))
    return tools[0] if len(tools) == 1 else np.concatenate(tools, axis=1)


def gradient(jacobian: Array, weights: Array) -> Array:
    """The gradient of Σ weights ⊙ J by the joints, (..., n). Both are (..., 6, n) and broadcast."""
    crossed = _SUMMED @ (jacobian.take(_OF_COLUMN, -2) * weights.take(_OF_WEIGHTS, -2))
    later = crossed @ _before(jacobian.shape[-1]).T
    # A joint's linear part meets the columns up to its own, and its angular part the later ones.
    later[..., :3, :] = crossed[..., :3, :].sum(axis=-1, keepdims=True) - later[..., :3, :]
    return np.einsum("...ij,...ij->...j", jacobian, later)
