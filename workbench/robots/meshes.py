"""Mesh files, and the convex shapes that the engine collides."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.errors import ModelError
from motrix_workbench.robots.document import MAX_MESH_BYTES

Triangles = tuple[Array, Array]  # vertices and faces
HULL_TOLERANCE = 5e-5  # m


def fault(file: Path) -> str | None:
    """Why a file cannot be a mesh, as far as that shows without reading it."""
    size = file.stat().st_size
    if size > MAX_MESH_BYTES:
        return f"{file} is larger than the limit of {MAX_MESH_BYTES >> 20} MiB"
    if size < 200 and file.read_bytes().startswith(b"version "):
        return f"{file} is a Git LFS pointer; run `git lfs pull`"
    return None if size else f"{file} is empty"


def digest(files: Iterable[Path]) -> str:
    """Blind to the line ends of those that are text."""
    result = hashlib.sha256()
    for file in files:
        content = file.read_bytes()
        result.update(content if b"\0" in content else content.replace(b"\r\n", b"\n"))
    return result.hexdigest()


def read(source: Path | Triangles) -> Triangles:
    if not isinstance(source, Path):
        return source
    import trimesh

    try:
        mesh = trimesh.load_mesh(source, skip_materials=True)
    except Exception as error:  # each format's reader fails in its own way
        raise ModelError(f"cannot read the mesh {source}: {error}") from None
    if not len(mesh.faces):
        raise ModelError(f"the mesh {source} has no triangles")
    return np.asarray(mesh.vertices), np.asarray(mesh.faces)


def hull(vertices: Array) -> Triangles:
    """The convex hull to within `HULL_TOLERANCE`, from corners that are well apart.

    On thousands of corners that almost lie in one plane, the engine's own search may never end.
    """
    from scipy.spatial import ConvexHull

    points = np.asarray(vertices, float)
    points = points[ConvexHull(points, qhull_options="QJ").vertices]
    axes = np.linalg.svd(points - points.mean(0), full_matrices=False)[2]
    kept = np.zeros(len(points), bool)
    kept[np.argmax(points @ np.vstack([axes, -axes, axes + np.roll(axes, 1, 0)]).T, axis=0)] = True
    kept[:4] |= kept.sum() < 4
    left: Array = np.arange(len(points))
    while True:
        convex = ConvexHull(points[kept], qhull_options="QJ")
        # Each face gains the point that is farthest above it, of those that are most above it.
        heights = np.column_stack([points[left], np.ones(len(left))]) @ convex.equations.T
        face, height = heights.argmax(axis=1), heights.max(axis=1)
        outside = np.flatnonzero((height > HULL_TOLERANCE) & ~kept[left])
        if not len(outside):
            break
        order = outside[np.argsort(-height[outside])]
        kept[left[order[np.unique(face[order], return_index=True)[1]]]] = True
        left = left[outside]
    corners, faces = convex.points, convex.simplices
    normals = np.cross(*np.diff(corners[faces], axis=1).swapaxes(0, 1))
    inwards = np.einsum("fi,fi->f", normals, convex.equations[:, :3]) < 0
    return corners, np.where(inwards[:, None], faces[:, ::-1], faces)


def as_asset(triangles: Triangles) -> msd.MeshAsset:
    asset, data = msd.MeshAsset(), msd.MeshData()
    data.vertices = np.ascontiguousarray(triangles[0], np.float32)
    data.triangles = np.ascontiguousarray(triangles[1], np.uint32)
    asset.source = msd.MeshSource.buffer(data)
    return asset
