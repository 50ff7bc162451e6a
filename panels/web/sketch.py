"""Draw overlays afresh for each picture, on nodes that are made once and hidden when unused."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import viser
from viser.transforms import SO3

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.panels.colours import Colour
from motrix_workbench.panels.web.figure import place, rounded

_TURN = np.linspace(0, 2 * np.pi, 41)
CIRCLE = np.stack([np.cos(_TURN), np.sin(_TURN), 0 * _TURN], axis=1)
_MERIDIANS = np.stack([np.roll(CIRCLE, shift, axis=1) for shift in range(3)])


class Sketch:
    def __init__(self, scene: viser.SceneApi, size: float) -> None:
        """`size`, in m, sets how thick arrows and axes are."""
        self._scene, self._size = scene, size
        self._nodes: dict[str, Any] = {}
        self._drawn: set[str] = set()

    @contextmanager
    def picture(self) -> Iterator[None]:
        self._drawn = set()
        yield
        for name, node in self._nodes.items():
            node.visible = name in self._drawn

    def arrows(self, name: str, starts: Array, vectors: Array, colours: Array | Colour) -> None:
        head = 0.03 * self._size
        starts, vectors, tints = np.broadcast_arrays(starts, np.atleast_2d(vectors), colours)
        long = np.linalg.norm(vectors, axis=1) > head / 5
        if long.any():
            points = np.stack([starts, starts + vectors], axis=1)[long].astype(np.float32)
            shape = {"shaft_radius": head / 8, "head_radius": head / 3, "head_length": head}
            add = partial(self._scene.add_arrows, **shape)
            self._draw(f"arrows/{name}", add, points=points, colors=_linear(tints[long]))

    def paths(self, name: str, points: Array, colours: Array | Colour, width: float = 2) -> Any:
        """Lines through points, (..., steps, 3), `width` pixels wide; a colour for each point."""
        if points.shape[-2] < 2 or not points.size:
            return None
        tints = np.asarray(colours, np.uint8)
        if tints.ndim > 1:
            tints = _segments(np.broadcast_to(_linear(tints), points.shape))
        add = partial(self._scene.add_line_segments, thickness=width, thickness_units="screen")
        return self._draw(name, add, points=_segments(points.astype(np.float32)), colors=tints)

    def ball(self, name: str, centre: Array, radius: float, colour: Colour, opacity: float) -> None:
        add = partial(self._scene.add_icosphere, cast_shadow=False, receive_shadow=False)
        node = self._draw(name, add, radius=radius, color=colour, opacity=opacity)
        node.position = rounded(centre)

    def ellipsoid(
        self, name: str, centre: Array, axes: Array, radii: Array, colour: Colour
    ) -> None:
        self.ball(name, centre, 1.0, colour, 0.16)
        rings = self.paths(f"{name}_rings", _MERIDIANS, colour, 1.5)
        turn = SO3.from_matrix(np.asarray(axes, float)).as_quaternion_xyzw()
        for node in (self._nodes[name], rings):
            node.scale = tuple(np.maximum(rounded(radii), 1e-4).tolist())
            place(node, np.concatenate([centre, turn]))

    def frames(self, name: str, poses: Array, length: float) -> None:
        """Red, green and blue axes at poses, (n, 7); `length` is a fraction of the size."""
        length *= self._size
        add = partial(self._scene.add_batched_axes, axes_length=length, axes_radius=length / 45)
        self._draw(name, add, batched_wxyzs=poses[:, [6, 3, 4, 5]], batched_positions=poses[:, :3])

    def image(self, name: str, rgba: Array, pose: Array, side: float) -> None:
        add = partial(self._scene.add_image, format="png", cast_shadow=False, receive_shadow=False)
        if name in self._nodes and np.array_equal(self._nodes[name].image, rgba):
            rgba_if_new = {}  # viser would encode and send it again
        else:
            rgba_if_new = {"image": rgba}
        place(self._draw(name, add, render_width=side, render_height=side, **rgba_if_new), pose)

    def _draw(self, name: str, add: Callable[..., Any], **props: Any) -> Any:
        self._drawn.add(name)
        if name not in self._nodes:
            self._nodes[name] = add(f"/overlays/{name}", **props)
        for prop, value in props.items():
            setattr(self._nodes[name], prop, value)
        return self._nodes[name]


def _linear(colours: Array) -> Array:
    """viser takes a single colour as sRGB, but an array of them as linear."""
    return (255 * (colours / 255) ** 2.2).astype(np.uint8)


def _segments(points: Array) -> Array:
    return np.stack([points[..., :-1, :], points[..., 1:, :]], axis=-2).reshape(-1, 2, 3)
