"""Poses, as a position and an xyzw quaternion in one array of seven."""

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array

IDENTITY = np.array([0.0, 0, 0, 0, 0, 0, 1])


def pose(position: Array, quat_xyzw: Array) -> Array:
    return np.concatenate([position, quat_xyzw], axis=-1, dtype=float)


def from_mjcf(position: Array, quat_wxyz: Array) -> Array:
    return pose(position, np.roll(quat_wxyz, -1))


def split(frame: Array) -> tuple[Array, Array]:
    """The position and the quaternion, as the engine takes them."""
    return frame[:3].astype(np.float32), frame[3:].astype(np.float32)


def to_parent(frame: Array, points: Array) -> Array:
    return frame[..., :3] + rotations.rotate(frame[..., 3:], points)


def to_local(frame: Array, points: Array) -> Array:
    return rotations.rotate(rotations.conjugate(frame[..., 3:]), points - frame[..., :3])


def compose(outer: Array, inner: Array) -> Array:
    return pose(to_parent(outer, inner[:3]), rotations.multiply(outer[3:], inner[3:]))


def relative(frame: Array, other: Array) -> Array:
    """`other` as seen from `frame`."""
    turn = rotations.multiply(rotations.conjugate(frame[3:]), other[3:])
    return pose(to_local(frame, other[:3]), turn)


def matrix(frame: Array) -> Array:
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = rotations.to_matrix(frame[3:]), frame[:3]
    return result


def quat_from_matrix(rotation: Array) -> Array:
    trace = np.trace(rotation)
    outer = np.empty((4, 4))  # 4 q qᵀ, whose largest row is the most accurate multiple of q
    outer[:3, :3] = rotation + rotation.T + (1 - trace) * np.eye(3)
    outer[3, :3] = outer[:3, 3] = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]]
    outer[3, 3] = 1 + trace
    return unit(outer[np.argmax(np.diag(outer))])


def unit(vector: Array) -> Array:
    return vector / (rotations.norm(vector) + 1e-12)


def nearest_axis(vector: Array) -> Array:
    """The signed coordinate axis that is closest to a direction."""
    index = np.argmax(np.abs(vector))
    return np.eye(3)[index] * (1 if vector[index] >= 0 else -1)
