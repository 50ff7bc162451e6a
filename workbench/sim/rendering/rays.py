"""What rays hit. Each rigid part has a tree of its own, so nothing is rebuilt when links move."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore import EmbreeDevice
from embreex.rtcore_scene import EmbreeScene

from motrix_workbench.controllers.arrays import Array

NEAR, FAR = 0.005, 50.0  # m along the view, between which things are seen

_MOST_BACKS = 8  # that one ray passes through
_CORNERS = np.array(list(product((0, 1), repeat=3)))
_EDGES = np.array([(a, b) for a, b in combinations(range(8), 2) if (a ^ b).bit_count() == 1])


@dataclass(frozen=True)
class View:
    """Some rows of a picture in some envs. A pixel's ray runs along (x, y, 1)."""

    turns: Array  # (envs, frames, 3, 3): the links and then the world, in the camera's frame
    places: Array  # (envs, frames, 3)
    x: Array  # of each column
    y: Array  # of each row
    focal: float  # in pixels


class Part:
    """Triangles, (faces, 3, 3), that move with one frame, and are numbered from `first_face`."""

    def __init__(self, frame: int, points: Array, first_face: int, device: EmbreeDevice) -> None:
        self.frame, self.first_face = frame, first_face
        self.first_triangle = points[0].copy()
        self.bounds = np.stack([points.min(axis=(0, 1)), points.max(axis=(0, 1))])
        self.corners = self.bounds[_CORNERS, np.arange(3)]
        self.tree = EmbreeScene(device)
        TriangleMesh(self.tree, np.ascontiguousarray(points, np.float32))

    def cast(self, origins: Array, directions: Array, lengths: Array) -> dict[str, Array]:
        """Embree's hits for rays (3, n). From within the part's box, backs of faces are passed
        through, so that a camera inside its housing sees out."""
        found = self.tree.run(origins.T, directions.T, lengths.copy(), output=True)
        low, high = self.bounds[..., None]
        again = np.flatnonzero(((origins > low) & (origins < high)).all(axis=0))
        for _ in range(_MOST_BACKS):
            again = again[found["primID"][again] >= 0]
            again = again[np.vecdot(found["Ng"][again], directions.T[again]) > 0]
            if not len(again):
                break
            start, onward = found["tfar"][again] + 1e-5, directions[:, again]
            left = np.maximum(lengths[again] - start, 0)
            beyond = self.tree.run(
                (origins[:, again] + start * onward).T, onward.T, left, output=True
            )
            beyond["tfar"] += start
            for name, values in beyond.items():
                found[name][again] = values
        return found


def trace(parts: Sequence[Part], view: View, depth: Array) -> tuple[Array, Array, Array, Array]:
    """Lower `depth`, (envs, height, width), where a part is nearer. Only rays in its box are cast.

    Returns those pixels' flat indices and faces, and the weights of each second and third corner.
    """
    turns, places, x, y = view.turns, view.places, view.x, view.y
    u, v = np.empty((2, *depth.shape), np.float32)
    face = np.zeros(depth.shape, np.int32)
    low, high = _screen_boxes(_corners(parts, turns, places))
    columns = np.searchsorted(x, [low[:, 0], high[:, 0]]).T
    rows = np.searchsorted(y, [low[:, 1], high[:, 1]]).T
    eyes = -np.einsum("efij,efi->jfe", turns, places)
    for part, (left, right), (top, bottom) in zip(parts, columns, rows, strict=True):
        if left >= right or top >= bottom:
            continue
        box = np.s_[:, top:bottom, left:right]
        across, down, ahead = turns[:, part.frame].transpose(1, 2, 0)[..., None, None]
        directions = (across * x[left:right] + ahead) + down * y[top:bottom, None]
        origins = eyes[:, part.frame, :, None, None] + NEAR * directions
        lengths = (depth[box] - NEAR).ravel()
        found = part.cast(origins.reshape(3, -1), directions.reshape(3, -1), lengths)
        found = {name: found[name].reshape(origins.shape[1:]) for name in ("tfar", "primID", *"uv")}
        hit = found["primID"] >= 0
        np.copyto(depth[box], found["tfar"] + NEAR, where=hit)
        np.copyto(face[box], found["primID"] + part.first_face, where=hit)
        np.copyto(u[box], found["u"], where=hit)
        np.copyto(v[box], found["v"], where=hit)
    pixels = np.flatnonzero(face > 0)
    return pixels, face.take(pixels).astype(np.intp), u.take(pixels), v.take(pixels)


def cast_shadows(
    parts: Sequence[Part],
    turns: Array,
    places: Array,
    points: Array,
    lit: Array,
) -> None:
    """Clear `lit`, (envs, pixels), where a part is above the point, (3, envs, pixels).

    The points and the frames are given along axes whose z points at the light.
    """
    corners = _corners(parts, turns, places)
    x, y, z = points
    env_starts = np.arange(len(lit) + 1) * lit.shape[1]
    lows, highs = (ends.T[..., None] for ends in (corners.min(axis=2), corners.max(axis=2)))
    for index, part in enumerate(parts):
        (left, near, _), (right, far, top) = lows[:, index], highs[:, index]
        below = lit & (x > left) & (x < right) & (y > near) & (y < far) & (z < top)
        pixels = np.flatnonzero(below)
        if len(pixels):
            counts = np.diff(np.searchsorted(pixels, env_starts))
            axes = np.repeat(turns[:, part.frame].transpose(1, 2, 0), counts, axis=2)
            offsets = points.reshape(3, -1).take(pixels, axis=1)
            offsets -= np.repeat(places[:, part.frame].T, counts, axis=1)
            origins = turned(axes.swapaxes(0, 1), offsets)
            lit.reshape(-1)[pixels] = part.tree.run(origins.T, axes[2].T, query="OCCLUDED") < 0


def turned(matrix: Array, vector: Array) -> Array:
    """A matrix, (rows, 3, ...), times a vector, (3, ...), for each pixel."""
    return matrix[:, 0] * vector[0] + matrix[:, 1] * vector[1] + matrix[:, 2] * vector[2]


def _corners(parts: Sequence[Part], turns: Array, places: Array) -> Array:
    """Of the parts' boxes, (envs, parts, 8, 3)."""
    frames = [part.frame for part in parts]
    corners = np.array([part.corners for part in parts], np.float32).reshape(-1, 8, 3)
    return corners @ turns[:, frames].swapaxes(2, 3) + places[:, frames, None]


def _screen_boxes(corners: Array) -> tuple[Array, Array]:
    """The least and the greatest (x, y) of each part in any env, (parts, 2) each."""
    start, end = corners[:, :, _EDGES[:, 0]], corners[:, :, _EDGES[:, 1]]
    crosses = (start[..., 2:] > NEAR) != (end[..., 2:] > NEAR)
    share = (NEAR - start[..., 2:]) / np.where(crosses, (end - start)[..., 2:], 1)
    points = np.concatenate([corners, start + share * (end - start)], axis=2)
    seen = np.concatenate([corners[..., 2:] > NEAR, crosses], axis=2)
    screen = points[..., :2] / np.maximum(points[..., 2:], NEAR)
    low = screen.min(axis=(0, 2), where=seen, initial=np.inf)
    return low, screen.max(axis=(0, 2), where=seen, initial=-np.inf)
