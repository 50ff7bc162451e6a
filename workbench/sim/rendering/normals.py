"""Smooth shading that keeps sharp edges. Mesh files often have flat normals, or none."""

import numpy as np

from motrix_workbench.controllers.arrays import Array

_CREASE = np.cos(np.radians(35))  # faces that meet at more than this angle keep their edge
_MOST_NEIGHBOURS = 12  # keeps the work linear where a fan of faces meets in a point


def distinct(rows: Array) -> tuple[Array, Array]:
    """The index of one of each distinct row, and for every row its place among those."""
    rows = np.ascontiguousarray(rows + 0.0, np.float32)  # adding zero makes -0 equal to 0
    keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def creased_normals(corners: Array) -> Array:
    """A unit normal for each corner of triangles, (3 × faces, 3).

    trimesh's `smooth_shade` does the like, but needs SciPy and takes several times as long.
    """
    a, b, c = corners.astype(np.float32).reshape(-1, 3, 3).swapaxes(0, 1)
    _, vertex = distinct(corners)
    order = np.argsort(vertex, kind="stable")
    vertex, flat = vertex[order], _unit(np.cross(b - a, c - a))[order // 3]
    total = flat.copy()
    here: Array = np.arange(len(order))
    for step in range(1, _MOST_NEIGHBOURS):  # the corners at one vertex now stand side by side
        here = here[here + step < len(order)]
        here = here[vertex[here] == vertex[here + step]]
        pairs = here[np.einsum("ij,ij->i", flat[here], flat[here + step]) > _CREASE]
        total[pairs] += flat[pairs + step]
        total[pairs + step] += flat[pairs]
    normals = np.empty_like(total)
    normals[order] = _unit(total)
    return normals


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30)
