"""Linear algebra on many small matrices at once. Every array has the batch first.

A small batch costs what its numpy calls cost, so it goes to numpy's stacked routines. A large one
is laid out with the batch last *in memory*, where each element-wise operation runs over contiguous
numbers: several times faster. The two round differently, so call these on whole batches only. For
some of a batch's envs, `rows_of` and numpy's own routines give results that no neighbour changes.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_LARGE = 64  # envs
_BLOCK = 512  # up to this many, the cost of each call outweighs what more calls could save

# glibc gives large freed blocks back to the system, until it has freed a larger one. Without this,
# a big batch's temporaries are paged in anew at every step, which takes as long as the arithmetic.
np.empty(30 * 2**20, np.uint8)


def laid_out(x: Array) -> Array:
    """As float32, and in the order in memory that suits its batch's size."""
    if len(x) < _LARGE or x.strides[0] == x.itemsize:
        return np.asarray(x, np.float32)
    if x.ndim == 2:
        return np.asfortranarray(x, np.float32)
    moved = x.transpose(1, 2, 0)
    return batch_first(copy_in_blocks(moved, np.empty(moved.shape, np.float32)))


def copy_in_blocks(source: Array, result: Array) -> Array:
    """A copy that moves the batch last in memory is faster in pieces that fit the cache."""
    for start in range(0, source.shape[-1], _BLOCK):
        result[..., start : start + _BLOCK] = source[..., start : start + _BLOCK]
    return result


def batch_first(x: Array) -> Array:
    return x.transpose(2, 0, 1)


def rows_of(x: Array, envs: Array) -> Array:
    """Those envs' rows, in float64 and C order. A single row stands for every env."""
    if len(x) > 1:
        x = x[envs]
    elif len(envs) > 1:
        x = x.repeat(len(envs), axis=0)
    return x.astype(float, order="C")


def envs_with(flags: Array) -> Array:
    """The indices of the envs that have any of their flags, (batch, k), set."""
    return np.logical_or.reduce(flags, axis=1).nonzero()[0]


@cache
def identity(size: int) -> Array:
    return np.eye(size, dtype=np.float32)[None]


def matvec(matrix: Array, vector: Array) -> Array:
    if len(vector) < _LARGE:
        return np.matvec(matrix, vector)
    return np.einsum("bij,bj->bi", matrix, vector)


def vecmat(vector: Array, matrix: Array) -> Array:
    if len(vector) < _LARGE:
        return np.vecmat(vector, matrix)
    return np.einsum("bi,bij->bj", vector, matrix)


def vecdot(a: Array, b: Array) -> Array:
    if len(a) < _LARGE:
        return np.vecdot(a, b)
    return np.einsum("bi,bi->b", a, b)


def product(left: Array, right: Array) -> Array:
    if len(left) < _LARGE:
        return left @ right
    left, right = left.transpose(1, 2, 0), right.transpose(1, 2, 0)
    result = np.empty((len(left), *right.shape[1:]), left.dtype)
    for row, out in zip(left, result, strict=True):  # one einsum may choose a far slower order
        np.einsum("jkb,jb->kb", right, row, out=out)
    return batch_first(result)


def times_constant(x: Array, constant: Array) -> Array:
    """x @ constant, with one matrix for all envs."""
    if len(x) < _LARGE:
        return x.dot(constant)
    if x.ndim == 2:
        return (constant.T @ x.T).T
    return batch_first(constant.T @ x.transpose(1, 2, 0))


def symmetric_product(left: Array, right: Array) -> Array:
    """For a product that is known to be symmetric, so that half of it need not be computed."""
    if len(left) <= _BLOCK:
        return product(left, right)
    left, right = left.transpose(1, 2, 0), right.transpose(1, 2, 0)
    result = np.empty((len(left), len(left), left.shape[2]), left.dtype)
    for i, row in enumerate(left):
        result[:i, i] = np.einsum("jkb,jb->kb", right[:, : i + 1], row, out=result[i, : i + 1])[:i]
    return batch_first(result)


def inverse(matrix: Array) -> Array:
    """Of symmetric positive definite matrices, which need no pivoting."""
    if len(matrix) < _LARGE:
        return np.linalg.inv(matrix)
    # Factor it as Uᵀ D U first. Without that, float32 loses all accuracy near a singularity.
    matrix = matrix.transpose(1, 2, 0)
    DU, U, result = np.empty((3, *matrix.shape), matrix.dtype)
    for k in range(len(matrix)):
        earlier = np.einsum("jb,jib->ib", U[:k, k], DU[:k, k:])
        row = np.subtract(matrix[k, k:], earlier, out=DU[k, k:])
        np.divide(row, row[0], out=U[k, k:])
    for k in reversed(range(len(matrix))):
        rest = slice(k + 1, None)
        edge = np.einsum("jb,jib->ib", -U[k, rest], result[rest, rest], out=result[k, rest])
        result[rest, k] = edge
        result[k, k] = 1 / DU[k, k] - np.einsum("ib,ib->b", U[k, rest], edge)
    return batch_first(result)


def add_to_diagonal(matrix: Array, values: Array) -> None:
    """In place. `values` is (batch, m) or (1, m)."""
    diagonal = matrix.diagonal(0, 1, 2)
    diagonal.flags.writeable = True
    diagonal += values
