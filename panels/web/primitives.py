"""Triangles for MJCF's primitive shapes, with exact normals and edges that catch the light."""

import numpy as np

from motrix_workbench.controllers.arrays import Array

_BEVEL = 0.3  # of the smallest half size, and at most
_LARGEST_BEVEL = 0.006  # m


def primitive(shape: str, size: Array) -> tuple[Array, Array, Array]:
    """Vertices, faces and normals. Each shape is a ball cut into octants and pulled apart."""
    normals, signs, faces = _cut_ball(*{"box": (4, 4), "cylinder": (11, 4)}.get(shape, (11, 9)))
    if shape == "box":
        bevel = min(_BEVEL * size.min() / 2, _LARGEST_BEVEL / 2)
        vertices = bevel * normals + (size - bevel) * signs
    elif shape == "cylinder":
        bevel = min(_BEVEL * size[:2].min(), _LARGEST_BEVEL)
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
    return vertices.reshape(-1, 3), faces, normals.reshape(-1, 3)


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
