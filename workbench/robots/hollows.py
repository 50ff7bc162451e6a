"""Convex pieces that together fill a mesh, and leave its hollows free."""

import tempfile
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import mx
from motrix_workbench.robots.meshes import Triangles, hull

_FLAT = 2e-5  # m by which a point may miss a plane, and still lie in it
_MOST_FACES, _MOST_CUTS = 5000, 600


def exact_pieces(vertices: Array, faces: Array) -> list[Triangles]:
    """Cut space along the mesh's faces, the largest first, and keep the cells that lie inside.

    That suits what has flat sides, such as shelves and bins. It gives up, and returns nothing, on
    what has many curves or no inside.
    """
    if len(faces) > _MOST_FACES:
        return []
    bodies = trimesh.Trimesh(vertices, faces).split(only_watertight=False, repair=False)
    if len(bodies) > 1 and all(body.is_volume for body in bodies):  # each needs only its own cuts
        each = [exact_pieces(body.vertices, body.faces) for body in bodies]
        return [piece for pieces in each for piece in pieces] if all(each) else []
    whole = vertices[faces].astype(float)
    box = trimesh.bounds.corners([vertices.min(0) - 0.01, vertices.max(0) + 0.01])
    pending, pieces = [(box, whole)], list[Triangles]()
    for _ in range(2 * _MOST_CUTS):
        if not pending:
            return pieces
        cell, triangles = pending.pop()
        triangles = triangles[trimesh.triangles.area(triangles) > _FLAT**2]
        if not len(triangles):
            if abs(_winding(whole, cell.mean(0))) > 0.5:
                pieces.append(hull(cell))
            continue
        first, second, third = triangles[np.argmax(trimesh.triangles.area(triangles))]
        normal = trimesh.unitize(np.cross(second - first, third - first))
        others = triangles[np.abs((triangles - first) @ normal).max(axis=1) > _FLAT]
        for side in (normal, -normal):
            heights = (cell - first) @ side
            if heights.max() > 2 * _FLAT:
                pending.append((_clip(cell, heights), _above(others, first, side)))
    return []


def approximate_pieces(vertices: Array, faces: Array) -> list[Triangles]:
    """By the engine's CoACD, which takes seconds."""
    with tempfile.TemporaryDirectory() as folder:
        whole, pieces = Path(folder, "whole.obj"), Path(folder, "pieces.obj")
        trimesh.Trimesh(vertices, faces).export(whole)
        mx.coacd.decompose(str(whole), threshold=0.05, output=str(pieces))
        if not pieces.is_file():
            return [hull(vertices)]
        scene = trimesh.load_scene(pieces, split_objects=True, group_material=False)
    return [hull(piece.vertices) for piece in scene.geometry.values()]


def _clip(corners: Array, heights: Array) -> Array:
    """The corners of the part of a convex cell that is above a plane."""
    up, down = heights > _FLAT, heights < -_FLAT
    share = heights[up, None] / (heights[up, None] - heights[down])
    crossings = corners[up, None] + share[..., None] * (corners[down] - corners[up, None])
    points = np.vstack([corners[~down], crossings.reshape(-1, 3)])
    return points[ConvexHull(points).vertices]


def _above(triangles: Array, origin: Array, normal: Array) -> Array:
    triangles = triangles[((triangles - origin) @ normal).max(axis=1, initial=0) > _FLAT]
    corners = triangles.reshape(-1, 3)
    faces = np.arange(len(corners)).reshape(-1, 3)
    corners, faces, _ = trimesh.intersections.slice_faces_plane(corners, faces, normal, origin)
    return corners[faces].reshape(-1, 3, 3)


def _winding(triangles: Array, point: Array) -> float:
    """How often a surface wraps a point: the solid angles of its triangles, in whole spheres."""
    rays = trimesh.unitize((triangles - point).reshape(-1, 3)).reshape(-1, 3, 3)
    dots = np.einsum("fij,fij->f", rays, np.roll(rays, 1, axis=1))
    return float(np.arctan2(np.linalg.det(rays), 1 + dots).sum() / (2 * np.pi))
