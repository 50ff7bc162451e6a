"""Rotation maths on xyzw quaternions. Leading axes broadcast."""

import numpy as np

from motrix_workbench.controllers.arrays import Array, matvec, times_constant, vecdot

IDENTITY_XYZW = np.array([0, 0, 0, 1], np.float32)

_CONJUGATE = np.array([-1, -1, -1, 1], np.float32)
# a ⊗ b = L(a) b, where L(a) = a[_LEFT_INDEX] * _LEFT_SIGN
_LEFT_INDEX = np.array([[3, 2, 1, 0], [2, 3, 0, 1], [1, 0, 3, 2], [0, 1, 2, 3]])
_LEFT_SIGN = np.array([[1, -1, 1, 1], [1, 1, -1, 1], [-1, 1, 1, 1], [-1, -1, -1, 1]], np.float32)
# a ⊗ conjugate(b) = U(b) a, where U(b) is b @ _UNDO as a 4 by 4 matrix
_UNDO = np.einsum(
    "ij,ijk,j->jik", _LEFT_SIGN, np.eye(4, dtype=np.float32)[_LEFT_INDEX], _CONJUGATE
).reshape(4, 16)
_TINY = np.array(1e-12, np.float32)


def norm(x: Array) -> Array:
    """Length along the last axis, which is kept."""
    return np.sqrt(dot(x, x))


def dot(a: Array, b: Array) -> Array:
    return np.einsum("...i,...i->...", a, b)[..., None]


def clip_norm(x: Array, limit: float | Array) -> Array:
    return x * np.minimum(1, limit / (norm(x) + 1e-12))


def multiply(a: Array, b: Array) -> Array:
    """The rotation b, then a."""
    return np.einsum("...ij,...j->...i", a[..., _LEFT_INDEX] * _LEFT_SIGN, b)


def conjugate(quat: Array) -> Array:
    return quat * _CONJUGATE


def from_rotvec(rotvec: Array) -> Array:
    angle = norm(rotvec) + 1e-12
    return np.concatenate([rotvec * (np.sin(angle / 2) / angle), np.cos(angle / 2)], axis=-1)


def to_rotvec(quat: Array) -> Array:
    """Axis times angle, the short way round."""
    axis, w = quat[..., :3], quat[..., 3:]
    sine = norm(axis) + 1e-12
    return axis * np.copysign(2 * np.arctan2(sine, np.abs(w)) / sine, w)


def to_matrix(quat: Array) -> Array:
    left = quat[..., _LEFT_INDEX] * _LEFT_SIGN
    # Right multiplication by the conjugate differs from L only in the sign of the last row
    # and column.
    right = left * (_CONJUGATE[:, None] * _CONJUGATE)
    return left[..., :3, :] @ right[..., :3]


def rotate(quat: Array, vector: Array) -> Array:
    return np.einsum("...ij,...j->...i", to_matrix(quat), vector)


def integrate(quat: Array, rotvec: Array) -> Array:
    """Turn by a rotation vector given in the world frame."""
    turned = multiply(from_rotvec(rotvec), quat)
    return turned / norm(turned)


def pose_error(to_pos: Array, to_xyzw: Array, from_pos: Array, from_xyzw: Array) -> Array:
    """The world-frame twist, linear then angular, that leads from one pose to the other in 1 s.

    Several tools may lie side by side: (batch, 3 × tools) and (batch, 4 × tools) give
    (batch, 6 × tools).
    """
    if to_pos.shape[-1] > 3:
        poses = (to_pos, to_xyzw, from_pos, from_xyzw)
        apart = (x.reshape(len(x), to_pos.shape[-1] // 3, -1) for x in poses)
        return pose_error(*apart).reshape(len(to_pos), -1)
    if to_xyzw.ndim != 2 or to_xyzw.shape != from_xyzw.shape:
        turn = to_rotvec(multiply(to_xyzw, conjugate(from_xyzw)))
        return np.concatenate([to_pos - from_pos, turn], axis=-1)
    # The same for a plain batch, as every control step has it, in half of the time.
    undo = times_constant(from_xyzw, _UNDO).reshape(-1, 4, 4)
    relative = matvec(undo, np.asfortranarray(to_xyzw))
    axis, w = relative[:, :3], relative[:, 3]
    sine = np.sqrt(vecdot(axis, axis)) + _TINY
    half = np.copysign(np.arctan2(sine, np.abs(w)) / sine, w)
    turn = axis * (half + half)[:, None]
    return np.concatenate([np.subtract(to_pos, from_pos, order="F"), turn], axis=1)


def twist_in_frame(frame_xyzw: Array, twist: Array) -> Array:
    """Express a world-frame twist, (..., 6), along the axes of a frame."""
    halves = twist.reshape(*twist.shape[:-1], 2, 3)
    return (halves @ to_matrix(frame_xyzw)).reshape(twist.shape)
