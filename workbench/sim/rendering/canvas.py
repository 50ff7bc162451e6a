"""The nearest surface at each pixel, before it is lit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.sim.rendering import rays
from motrix_workbench.sim.rendering.faces import Faces
from motrix_workbench.sim.rendering.rays import FAR, NEAR, Part, View

_BACKDROP = (150.0, 168.0, 200.0)  # only ambient light falls on it


@dataclass(frozen=True)
class Canvas:
    """Arrays end in (envs, height, width). Painting keeps whatever is nearer to the camera."""

    depth: Array
    frame: Array  # -1 where there is nothing
    normal: Array  # (3, ...) in the camera's frame, on the side that it sees
    colour: Array  # (4, ...): RGB from 0 to 255, and alpha from 0 to 1

    @classmethod
    def blank(cls, view: View) -> "Canvas":
        shape = (len(view.turns), len(view.y), len(view.x))
        colour = np.empty((4, *shape), np.float32)
        colour.T[:] = (*_BACKDROP, 0)
        depth, frame = np.full(shape, FAR, np.float32), np.full(shape, -1, np.int16)
        return cls(depth, frame, np.zeros((3, *shape), np.float32), colour)

    def repeated(self, envs: int) -> "Canvas":
        return Canvas(*(np.repeat(array, envs, axis=-3) for array in vars(self).values()))

    def paint(self, faces: Faces, parts: Sequence[Part], view: View) -> None:
        """Only the pixels that a part covers are worked on."""
        pixels, face, u, v = rays.trace(parts, view, self.depth)
        env, row, column = np.unravel_index(pixels, self.depth.shape)
        frame = faces.frame.take(face)
        turns = view.turns.reshape(-1, 3, 3).transpose(1, 2, 0)
        turn = turns.take(env * view.turns.shape[1] + frame, axis=2)
        normal = rays.turned(turn, _blended(faces.normal.take(face, axis=2), u, v))
        normal /= np.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2) + 1e-12
        slope = normal[0] * view.x.take(column) + normal[1] * view.y.take(row) + normal[2]
        normal *= np.copysign(np.float32(1), -slope)

        colour, texture = faces.rgba.take(face, axis=1), faces.texture.take(face)
        if texture.any():
            area = faces.uv_per_area.take(face) * _footprint(view, self.depth.take(pixels), slope)
            uv = _blended(faces.uv.take(face, axis=2), u, v)
            colour[:3] *= faces.atlas.sample(texture, uv, area)
        else:
            colour[:3] *= 255
        self.frame.put(pixels, frame)
        for channel, values in zip([*self.normal, *self.colour], [*normal, *colour], strict=True):
            channel.reshape(-1)[pixels] = values

    def paint_plane(self, faces: Faces, plane: Part, view: View) -> None:
        """A floor fills most of a picture, and a formula finds it far sooner than rays do."""
        turn, face = view.turns[:, plane.frame].astype(float), plane.first_face
        first, second, third = np.matvec(turn, plane.first_triangle[:, None])
        corner = first + view.places[:, plane.frame]
        side, other_side = second - first, third - first
        across = np.cross([other_side, corner, side], [corner, side, other_side])
        across /= np.linalg.norm(across[2], axis=1, keepdims=True)
        height = np.vecdot(across[2], corner).astype(np.float32)[:, None, None]
        a, b, c = across.astype(np.float32).transpose(2, 0, 1)[..., None, None]
        u, v, slope = (a * view.x + c) + b * view.y[:, None]
        inverse = 1 / np.where(np.abs(slope) < 1e-6, 1e-6, slope)
        depth, u, v = height * inverse, u * inverse, v * inverse
        hit = (depth > NEAR) & (depth < self.depth) & (u >= 0) & (u <= 1) & (v >= 0) & (v <= 1)

        area = faces.uv_per_area[face] * _footprint(view, depth, slope)
        uv = _blended(faces.uv[:, :, face, None, None, None], u * hit, v * hit)
        tint = faces.rgba[:, face, None, None, None]
        texels = faces.atlas.sample(faces.texture[face], uv, area)
        np.multiply(texels, tint[:3], out=self.colour[:3], where=hit)
        np.copyto(self.normal, np.stack([a[2], b[2], c[2]]) * -np.sign(height), where=hit)
        np.copyto(self.depth, depth, where=hit)
        np.copyto(self.frame, plane.frame, where=hit)


def _blended(slopes: Array, u: Array, v: Array) -> Array:
    """A value of a face's corners, at a point of the face."""
    first, to_second, to_third = slopes
    return first + u * to_second + v * to_third


def _footprint(view: View, depth: Array, slope: Array) -> Array:
    """The m² of a surface in one pixel. `slope` is its normal's dot product with (x, y, 1)."""
    return (depth / view.focal) ** 2 / (np.abs(slope) + 1e-3)
