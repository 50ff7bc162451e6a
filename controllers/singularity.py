"""How near a singularity an arm is, and how fast a motion takes it there. Batch last."""

from functools import cache

import numpy as np

from motrix_workbench.controllers.arrays import Array, cross, product


@cache
def _strictly_lower(size: int) -> Array:
    return np.tri(size, k=-1, dtype=np.float32)


def jacobian_rate(jacobian: Array, joint_vel: Array) -> Array:
    """dJ/dt of a serial chain, (6, n, batch), from J alone."""
    linear, angular = jacobian[:3], jacobian[3:]
    before = _strictly_lower(len(joint_vel))  # a product is far faster than cumsum on this axis
    spin_before, speed_after = before @ (angular * joint_vel), (1 - before) @ (linear * joint_vel)
    return np.concatenate(
        [cross(spin_before, linear) + cross(angular, speed_after), cross(spin_before, angular)]
    )


def clearance(gram_inverse: Array) -> Array:
    """(Σ σ⁻²)^-½, from (J Jᵀ)⁻¹: a smooth stand-in for the least singular value, with no SVD."""
    return np.abs(np.einsum("iib->b", gram_inverse)) ** -0.5


def clearance_rate(gram_inverse: Array, jacobian: Array, rate: Array) -> Array:
    """d clearance / dt, given dJ/dt."""
    gradient = product(gram_inverse, product(gram_inverse, jacobian))
    return clearance(gram_inverse) ** 3 * np.einsum("ijb,ijb->b", gradient, rate)
