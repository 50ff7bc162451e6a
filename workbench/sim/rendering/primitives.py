"""Triangles for MJCF's primitive shapes, with exact normals."""

import numpy as np

from motrix_workbench.controllers.arrays import Array

_BEVEL = 0.3  # of the smallest half size, and at most
_LARGEST_BEVEL = 0.006  # m
_ENDLESS = 50.0  # m: the half size that stands for a plane without end
# Points on a quarter of the equator and of a meridian; "" is for the round shapes
_BEVELLED_GRIDS = {"box": (4, 4), "cylinder": (11, 4), "": (11, 9)}
_EXACT_GRIDS = {"box": (2, 2), "cylinder": (33, 2), "": (21, 17)}


def primitive(shape: str, size: Array, bevelled: bool = False) -> tuple[Array, Array, Array]:
    """Vertices, faces and normals. Each solid is a ball cut into octants and pulled apart."""
    if shape == "plane":
        x, y = np.where(size[:2] > 0, size[:2], _ENDLESS)
        corners = np.array([[-x, -y, 0], [x, -y, 0], [x, y, 0], [-x, y, 0]])
        return corners, np.array([[0, 1, 3], [2, 3, 1]]), np.tile([0.0, 0.0, 1.0], (4, 1))
    grids = _BEVELLED_GRIDS if bevelled else _EXACT_GRIDS
    normals, signs, faces = _cut_ball(*grids.get(shape, grids[""]))
    largest_bevel = _LARGEST_BEVEL if bevelled else 0.0
    if shape == "box":
        bevel = min(_BEVEL * size.min(), largest_bevel) / 2
        vertices = bevel * normals + (size - bevel) * signs
    elif shape == "cylinder":
        bevel = min(_BEVEL * size[:2].min(), largest_bevel)
        outward = normals[..., :2] / np.linalg.norm(normals[..., :2], axis=-1, keepdims=True)
        core = np.dstack([(size[0] - bevel) * outward, (size[1] - bevel) * signs[..., 2]])
        vertices = bevel * normals + core
    elif shape == "ellipsoid":
        vertices, normals = size * normals, normals / size
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    else:
        half_length = size[1] if shape == "capsule" else 0.0
        vertices = size[0] * normals + [0, 0, half_length] * signs
    vertices[[0, -1], :, :2] = 0  # the first and last rings close the flat ends
    vertices = vertices.reshape(-1, 3)
    edges = vertices[faces[:, 1:]] - vertices[faces[:, :1]]
    has_area = np.cross(edges[:, 0], edges[:, 1]).any(axis=1)
    return vertices, faces[has_area], normals.reshape(-1, 3)


def _cut_ball(around: int, up: int) -> tuple[Array, Array, Array]:
    """A (rings, meridians, 3) grid of unit vectors, doubled on the cuts; its octants; its faces."""
    quarter = np.pi / 2
    longitude = np.add.outer(np.arange(4), np.linspace(1e-6, 1 - 1e-6, around)).ravel() * quarter
    latitude = np.add.outer([-1, 0], np.linspace(1e-6, 1 - 1e-6, up)).ravel() * quarter
    longitude, latitude = np.meshgrid(longitude, np.pad(latitude, 1, mode="edge"))
    radius = np.cos(latitude)
    normals = np.dstack([radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)])
    index = np.arange(radius.size).reshape(radius.shape)
    beside = np.roll(index, -1, axis=1)
    corners = [index[:-1], beside[:-1], beside[1:], index[:-1], beside[1:], index[1:]]
    return normals, np.sign(normals), np.dstack(corners).reshape(-1, 3)
