"""Linear algebra on many small matrices at once.

Public arrays have the batch first. Most functions here take it *last*, where each element-wise
operation runs over contiguous memory: several times faster than numpy's stacked routines.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Below this batch size the cost of each numpy call outweighs LAPACK's cost for each matrix.
_SMALL_BATCH = 64
_BLOCK = 512  # up to this one, the cost of each call outweighs what more calls could save

# glibc gives large freed blocks back to the system, until it has freed a larger one. Without this,
# a big batch's temporaries are paged in anew at every step, which takes as long as the arithmetic.
np.empty(30 * 2**20, np.uint8)


def batch_last(x: Array) -> Array:
    moved = x.T if x.ndim == 2 else x.transpose(1, 2, 0)
    if x.ndim == 2 or len(x) <= _BLOCK or moved.flags.c_contiguous:
        return np.ascontiguousarray(moved, np.float32)
    return copy_in_blocks(moved, np.empty(moved.shape, np.float32))


def copy_in_blocks(source: Array, result: Array) -> Array:
    """A copy that moves the batch last in memory is faster in pieces that fit the cache."""
    for start in range(0, source.shape[-1], _BLOCK):
        result[..., start : start + _BLOCK] = source[..., start : start + _BLOCK]
    return result


def batch_first(x: Array) -> Array:
    return x.T if x.ndim == 2 else x.transpose(2, 0, 1)


def matvec(matrix: Array, vector: Array) -> Array:
    """With the batch first. `np.matvec` is far slower when the batch lies last in memory."""
    return np.einsum("bij,bj->bi", matrix, vector)


@cache
def identity(size: int) -> Array:
    return np.eye(size, dtype=np.float32)[..., None]


def times(matrix: Array, vector: Array) -> Array:
    return np.einsum("ijb,jb->ib", matrix, vector)


def transposed_times(matrix: Array, vector: Array) -> Array:
    return np.einsum("ijb,ib->jb", matrix, vector)


def product(left: Array, right: Array) -> Array:
    return np.einsum("ijb,jkb->ikb", left, right)


def symmetric_product(left: Array, right: Array) -> Array:
    """For a product that is known to be symmetric, so that half of it need not be computed."""
    if left.shape[2] <= _BLOCK:
        return product(left, right)
    result = np.empty((len(left), len(left), left.shape[2]), left.dtype)
    for i, row in enumerate(left):
        result[:i, i] = np.einsum("jkb,jb->kb", right[:, : i + 1], row, out=result[i, : i + 1])[:i]
    return result


def gram(matrix: Array) -> Array:
    return symmetric_product(matrix, matrix.swapaxes(0, 1))


def diagonal(matrix: Array) -> Array:
    """A view that can be written to."""
    return np.einsum("iib->ib", matrix)


def cross(a: Array, b: Array) -> Array:
    """Cross product along the first axis."""
    result = np.empty_like(a)
    for i in range(3):
        np.subtract(a[i - 2] * b[i - 1], a[i - 1] * b[i - 2], out=result[i])
    return result


def inverse(matrix: Array) -> Array:
    """Invert symmetric positive definite matrices, (m, m, batch). They need no pivoting."""
    if matrix.shape[2] < _SMALL_BATCH:
        return np.linalg.inv(matrix.T).T
    result = np.empty_like(matrix)
    for k in range(len(matrix)):  # from the inverse of the first k rows and columns to the next
        solved = times(result[:k, :k], matrix[k, :k])
        result[k, k] = corner = 1 / (matrix[k, k] - np.einsum("ib,ib->b", matrix[k, :k], solved))
        result[k, :k] = result[:k, k] = edge = solved * -corner
        result[:k, :k] -= edge[:, None] * solved
    return result
