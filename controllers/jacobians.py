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
_NEXT, _LAST = [1, 2, 0, 4, 5, 3], [2, 0, 1, 5, 3, 4]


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
    linear, angular = jacobian[..., :3, :], jacobian[..., 3:, :]
    before = _before(jacobian.shape[-1])
    crossed = _cross(jacobian, weights)
    by_later = (crossed[..., :3, :] + crossed[..., 3:, :]) @ before.T
    by_earlier = _cross(weights[..., :3, :], angular) @ (1 - before.T)
    return (angular * by_later + linear * by_earlier).sum(axis=-2)


def _cross(a: Array, b: Array) -> Array:
    """Of each column's linear parts, and of its angular parts if it has them."""
    after, last = _NEXT[: a.shape[-2]], _LAST[: a.shape[-2]]
    return a.take(after, -2) * b.take(last, -2) - a.take(last, -2) * b.take(after, -2)
