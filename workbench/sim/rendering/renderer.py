"""Colour, depth and segmentation, by casting one ray through each pixel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots import frames
from motrix_workbench.robots.camera import Camera, facing
from motrix_workbench.robots.visual import Visual
from motrix_workbench.sim.rendering import rays
from motrix_workbench.sim.rendering.canvas import Canvas
from motrix_workbench.sim.rendering.faces import Faces
from motrix_workbench.sim.rendering.placement import world_pose
from motrix_workbench.sim.rendering.rays import View

_BLOCK = 2**16  # pixels rendered at once: more would leave the processor's cache
_KEPT_BLOCKS = 24  # of what never moves in a camera's view; each is up to 2 MB
_SUN = facing(np.array([0.7, -0.5, 2.4])).astype(np.float32)  # its z points at the sun
_AMBIENT, _SKYLIGHT, _HEADLIGHT, _SUNLIGHT = 0.38, 0.07, 0.25, 0.38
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
        self._still = lru_cache(_KEPT_BLOCKS)(self._paint_still)

    def render(self, camera: Camera, link_poses: Array, size: tuple[int, int]) -> Picture:
        """`link_poses` are (envs, links, 7) in the world, and `size` is (height, width)."""
        shape = (len(link_poses), *size)
        picture = Picture(
            np.empty((*shape, 3), np.uint8), np.empty(shape, np.float32), np.empty(shape, np.int16)
        )
        world = np.broadcast_to(frames.IDENTITY, (len(link_poses), 1, 7))
        poses = np.concatenate([link_poses, world], axis=1)
        turns, places = _seen_from(world_pose(camera, self._links, link_poses), poses)
        carrier, row_count = self._carrier(camera), max(_BLOCK // size[1], 1)
        env_count = max(row_count // size[0], 1)
        for first_row in range(0, size[0], row_count):
            rows = slice(first_row, first_row + row_count)
            still, lens = self._still(camera, tuple(size), rows.start, rows.stop)
            for first_env in range(0, len(link_poses), env_count):
                envs = slice(first_env, first_env + env_count)
                view = replace(lens, turns=turns[envs], places=places[envs])
                canvas = still.repeated(len(view.turns))
                self._paint(canvas, view, lambda frame: frame != carrier)
                np.copyto(
                    np.moveaxis(picture.image[envs, rows], 3, 0),
                    np.minimum(self._colours(canvas, view), 255),
                    casting="unsafe",
                )
                picture.depth[envs, rows] = canvas.depth
                picture.segmentation[envs, rows] = canvas.frame
        return picture

    def _carrier(self, camera: Camera) -> int | None:
        """The frame that the camera is fixed to, if there is one."""
        if camera.target is not None or not camera.turns:
            return None
        return [*self._links, None].index(camera.link)

    def _paint_still(
        self, camera: Camera, size: tuple[int, int], first_row: int, end_row: int
    ) -> tuple[Canvas, View]:
        """The shapes of the camera's carrier, which are the same in every picture."""
        (focal, _, middle_x), (_, _, middle_y), _ = camera.intrinsics(size).tolist()
        x = (np.arange(size[1], dtype=np.float32) - middle_x) / focal
        y = (np.arange(size[0], dtype=np.float32)[first_row:end_row] - middle_y) / focal
        poses = np.broadcast_to(frames.IDENTITY, (1, len(self._links) + 1, 7))
        view = View(*_seen_from(world_pose(camera, self._links, poses), poses), x, y, focal)
        canvas, carrier = Canvas.blank(view), self._carrier(camera)
        self._paint(canvas, view, lambda frame: frame == carrier)
        return canvas, view

    def _paint(self, canvas: Canvas, view: View, wanted: Callable[[int], bool]) -> None:
        faces = self._faces
        for plane in faces.planes:
            if wanted(plane.frame):
                canvas.paint_plane(faces, plane, view)
        canvas.paint(faces, [part for part in faces.solids if wanted(part.frame)], view)

    def _colours(self, canvas: Canvas, view: View) -> Array:
        """Of see-through shapes only the nearest shows; depth and segmentation pass through."""
        colours = canvas.colour[:3] * self._light(canvas, view)
        if self._faces.glass:
            glass = canvas.repeated(1)
            glass.colour[3] = 0
            glass.paint(self._faces, self._faces.glass, view)
            colours += glass.colour[3] * (glass.colour[:3] * self._light(glass, view) - colours)
        return colours

    def _light(self, canvas: Canvas, view: View) -> Array:
        x, y, normal = view.x, view.y[:, None], canvas.normal
        world = view.turns[:, -1].transpose(2, 1, 0)[..., None, None]  # its axes, as rows
        to_sun = _SUN.T @ view.turns[:, -1].swapaxes(1, 2)
        sun = np.maximum(rays.turned(to_sun.transpose(1, 2, 0)[2:, ..., None, None], normal)[0], 0)
        if self._shadows:
            sun *= self._sunlit(canvas, view, to_sun, sun > 0)
        head = (normal[0] * x + normal[1] * y + normal[2]) / -np.sqrt(x**2 + (y**2 + 1))
        sky = rays.turned(world[2:], normal)[0]
        return _AMBIENT + _SKYLIGHT * sky + _HEADLIGHT * head + _SUNLIGHT * sun

    def _sunlit(self, canvas: Canvas, view: View, to_sun: Array, lit: Array) -> Array:
        points = _SHADOW_GAP * canvas.normal
        points[0] += canvas.depth * view.x
        points[1] += canvas.depth * view.y[:, None]
        points[2] += canvas.depth
        points = rays.turned(to_sun.transpose(1, 2, 0)[..., None], points.reshape(3, len(lit), -1))
        turns, places = to_sun[:, None] @ view.turns, np.matvec(to_sun[:, None], view.places)
        rays.cast_shadows(self._faces.solids, turns, places, points, lit.reshape(len(lit), -1))
        return lit


def _seen_from(eye: Array, poses: Array) -> tuple[Array, Array]:
    """The turns and places of poses, (envs, frames, 7), in the frame of an eye, (envs, 7)."""
    to_eye = rotations.to_matrix(eye[:, None, 3:]).swapaxes(2, 3)
    turns = to_eye @ rotations.to_matrix(poses[..., 3:])
    places = np.matvec(to_eye, poses[..., :3] - eye[:, None, :3])
    return turns.astype(np.float32), places.astype(np.float32)
