"""Colour, depth and segmentation, by casting one ray through each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots import frames
from motrix_workbench.robots.camera import Camera, facing
from motrix_workbench.robots.visual import Visual
from motrix_workbench.sim.rendering import rays
from motrix_workbench.sim.rendering.faces import Faces
from motrix_workbench.sim.rendering.placement import world_pose

_BLOCK = 2**16  # pixels rendered at once: more would leave the processor's cache
_SUN = facing(np.array([0.7, -0.5, 2.4])).astype(np.float32)  # its z points at the sun
_AMBIENT, _SKYLIGHT, _HEADLIGHT, _SUNLIGHT = 0.38, 0.07, 0.25, 0.38
_BACKDROP = np.array([58, 64, 76], np.uint8)
_SHADOW_GAP = 0.001  # m by which a ray to the sun starts off its surface, lest it hit that


@dataclass(frozen=True)
class Picture:
    """What one camera sees in each env."""

    image: Array  # uint8 RGB, (envs, height, width, 3)
    depth: Array  # float32 m along the view, (envs, height, width); 50 where there is nothing
    segmentation: Array  # int16, (envs, height, width): a link's index, then the world, or -1


class Renderer:
    """Draws the visible ones of `visuals`. `links` names the rows of the link poses."""

    def __init__(
        self, visuals: Sequence[Visual], links: Sequence[str], *, shadows: bool = True
    ) -> None:
        self._links, self._shadows = links, shadows
        self._faces = Faces(visuals, links)

    def render(self, camera: Camera, link_poses: Array, size: tuple[int, int]) -> Picture:
        """`link_poses` are (envs, links, 7) in the world, and `size` is (height, width)."""
        shape = (len(link_poses), *size)
        picture = Picture(
            np.empty((*shape, 3), np.uint8), np.empty(shape, np.float32), np.empty(shape, np.int16)
        )
        (focal, _, middle_x), (_, _, middle_y), _ = camera.intrinsics(size).tolist()
        x = (np.arange(size[1], dtype=np.float32) - middle_x) / focal
        y = (np.arange(size[0], dtype=np.float32) - middle_y) / focal
        eye = world_pose(camera, self._links, link_poses)
        world = np.broadcast_to(frames.IDENTITY, (len(link_poses), 1, 7))
        poses = np.concatenate([link_poses, world], axis=1)
        to_camera = rotations.to_matrix(eye[:, None, 3:]).swapaxes(2, 3)
        turns = (to_camera @ rotations.to_matrix(poses[..., 3:])).astype(np.float32)
        places = np.matvec(to_camera, poses[..., :3] - eye[:, None, :3]).astype(np.float32)

        env_count, row_count = max(_BLOCK // (len(x) * len(y)), 1), max(_BLOCK // len(x), 1)
        for first_env in range(0, len(link_poses), env_count):
            envs = slice(first_env, first_env + env_count)
            for first_row in range(0, len(y), row_count):
                rows = slice(first_row, first_row + row_count)
                block = self._render(_View(turns[envs], places[envs], x, y[rows], focal))
                for name, pixels in vars(block).items():
                    getattr(picture, name)[envs, rows] = pixels
        return picture

    def _render(self, view: "_View") -> Picture:
        faces = self._faces
        hits = rays.trace(faces.solids + faces.planes, view.turns, view.places, view.x, view.y)
        image, empty = self._shade(view, hits), hits.face == 0
        image[empty] = _BACKDROP
        if faces.glass:  # only its nearest layer shows, and depth and segmentation pass through
            glass = rays.trace(faces.glass, view.turns, view.places, view.x, view.y)
            alpha = (faces.rgba[3].take(glass.face) * (glass.depth < hits.depth))[..., None]
            image = alpha * self._shade(view, glass) + (1 - alpha) * image
        return Picture(image, hits.depth, np.where(empty, -1, faces.frame.take(hits.face)))

    def _shade(self, view: "_View", hits: rays.Hits) -> Array:
        faces, face = self._faces, hits.face.astype(np.intp)
        envs, frame_count = view.turns.shape[:2]
        frame = faces.frame.take(face) + frame_count * np.arange(envs)[:, None, None]
        turn = view.turns.reshape(-1, 3, 3).transpose(1, 2, 0).take(frame, axis=2)
        normal = _combined(turn, _blended(faces.normal, face, hits))
        normal /= np.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2) + 1e-12
        along_ray = normal[0] * view.x + normal[1] * view.y[:, None] + normal[2]
        normal *= np.copysign(np.float32(1), -along_ray)  # a face has two sides
        along_ray = np.abs(along_ray)

        world = view.turns[:, -1].transpose(1, 2, 0)[..., None, None]
        up = _combined(world.swapaxes(0, 1)[2:], normal)[0]
        to_sun = _SUN.T @ view.turns[:, -1].swapaxes(1, 2)
        sun = np.maximum(_combined(to_sun.transpose(1, 2, 0)[2:, :, :, None, None], normal)[0], 0)
        if self._shadows:
            sun *= self._sunlit(view, hits.depth, normal, to_sun, (sun > 0) & (face > 0))
        head = along_ray / np.sqrt(view.x**2 + (view.y**2 + 1)[:, None])
        light = _AMBIENT + _SKYLIGHT * up + _HEADLIGHT * head + _SUNLIGHT * sun

        area = faces.uv_per_area.take(face) * (hits.depth / view.focal) ** 2 / (along_ray + 1e-3)
        u, v = _blended(faces.uv, face, hits)
        texels = faces.atlas.sample(faces.texture.take(face), u, v, area)
        image = np.empty((*face.shape, 3), np.uint8)
        for channel, tint in enumerate(faces.rgba[:3]):
            image[..., channel] = np.minimum(tint.take(face) * light * texels[..., channel], 255)
        return image

    def _sunlit(
        self, view: "_View", depth: Array, normal: Array, to_sun: Array, lit: Array
    ) -> Array:
        points = _SHADOW_GAP * normal
        points[0] += depth * view.x
        points[1] += depth * view.y[:, None]
        points[2] += depth
        points = _combined(to_sun.transpose(1, 2, 0)[..., None], points.reshape(3, len(lit), -1))
        turns, places = to_sun[:, None] @ view.turns, np.matvec(to_sun[:, None], view.places)
        rays.shaded(self._faces.solids, turns, places, points, lit.reshape(len(lit), -1))
        return lit


@dataclass(frozen=True)
class _View:
    """Some rows of some envs, with the links and then the world in the camera's frame."""

    turns: Array  # (envs, frames, 3, 3)
    places: Array  # (envs, frames, 3)
    x: Array  # of each column's rays, where they are 1 m ahead
    y: Array  # of each row's
    focal: float  # in pixels


def _blended(slopes: Array, face: Array, hits: rays.Hits) -> Array:
    """A value of the faces' corners, at the points that were hit."""
    first, to_second, to_third = slopes.take(face, axis=2)
    return first + hits.u * to_second + hits.v * to_third


def _combined(matrix: Array, vector: Array) -> Array:
    """A matrix, (rows, 3, ...), times a vector, (3, ...), for each pixel."""
    return matrix[:, 0] * vector[0] + matrix[:, 1] * vector[1] + matrix[:, 2] * vector[2]
