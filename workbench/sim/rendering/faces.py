"""A scene's triangles, laid out for tracing and for shading."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from embreex.rtcore import EmbreeDevice

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots.visual import Visual
from motrix_workbench.sim.rendering.rays import Part
from motrix_workbench.sim.rendering.surfaces import Surface, surfaces
from motrix_workbench.sim.rendering.textures import Atlas

log = logging.getLogger("motrix_workbench.cameras")

_DARKEST = 0.2  # a blacker robot would show no shape
_NOTHING = Surface(points=np.zeros((1, 3, 3)), normals=np.ones((1, 3, 3)), rgba=(0, 0, 0, 0))


class Faces:
    """Arrays have the face last, since numpy is fastest on whole rows. Face 0 stands for none.

    Frames are the links, and then the world.
    """

    def __init__(self, visuals: Sequence[Visual], links: Sequence[str]) -> None:
        frames = {link: index for index, link in enumerate([*links, None])}
        solids, glass = (defaultdict[int, list[Surface]](list) for _ in range(2))
        planes = []
        for visual in visuals:
            for surface in _read(visual):
                if surface.rgba[3] < 1:
                    glass[frames[visual.link]].append(surface)
                elif visual.shape == "plane":
                    planes.append((frames[visual.link], [surface]))
                else:
                    solids[frames[visual.link]].append(surface)

        device = EmbreeDevice()
        self.solids, self.planes, self.glass = parts = [list[Part]() for _ in range(3)]
        ordered, owners = [_NOTHING], [0]
        for kind, groups in zip(parts, (solids.items(), planes, glass.items()), strict=True):
            for frame, group in groups:
                points = np.concatenate([surface.points for surface in group])
                kind.append(Part(frame, points, len(owners), device))
                ordered += group
                owners += [frame] * len(points)
        self.frame = np.array(owners, np.int32)

        images = {_key(surface): surface.image for surface in ordered if surface.image}
        self.atlas = Atlas(list(images.values()))
        numbers = {key: number for number, key in enumerate([None, *images])}
        self.texture = np.repeat(
            np.array([numbers[_key(surface)] for surface in ordered], np.int32),
            [len(surface.points) for surface in ordered],
        )
        self.rgba = _face_last([_colours(surface) for surface in ordered])  # (4, faces)
        self.normal = _face_last([_slopes(surface.normals) for surface in ordered])  # (3, 3, faces)
        self.uv = _face_last([_slopes(_uv(surface)) for surface in ordered])  # (3, 2, faces)
        self.uv_per_area = _face_last([_uv_per_area(surface) for surface in ordered])


def _read(visual: Visual) -> list[Surface]:
    try:
        return [s for s in surfaces(visual) if len(s.points)] if visual.visible else []
    except Exception as error:  # each format's reader fails in its own way
        file = next((f for f in (visual.mesh, visual.texture) if isinstance(f, Path)), None)
        log.warning(f"cameras do not show {file or visual.shape}: {error}")
        return []


def _key(surface: Surface) -> int | None:
    """Equal for surfaces with the same texture."""
    return hash(surface.image.tobytes()) if surface.image else None


def _face_last(rows: list[Array]) -> Array:
    return np.ascontiguousarray(np.moveaxis(np.concatenate(rows, dtype=np.float32), 0, -1))


def _slopes(corners: Array) -> Array:
    """The value at the first corner, and its change towards the second and the third."""
    return np.concatenate([corners[:, :1], corners[:, 1:] - corners[:, :1]], axis=1)


def _colours(surface: Surface) -> Array:
    if surface.colours is None:
        rgba = np.tile(np.array(surface.rgba, float), (len(surface.points), 1))
    else:
        rgba = surface.colours.mean(axis=1)
    rgba[:, :3] += np.maximum(_DARKEST - rgba[:, :3].max(axis=1, keepdims=True), 0)
    return rgba


def _uv(surface: Surface) -> Array:
    return np.zeros((len(surface.points), 3, 2)) if surface.uv is None else surface.uv


def _uv_per_area(surface: Surface) -> Array:
    if surface.uv is None:
        return np.zeros(len(surface.points))
    edges = _slopes(surface.points)
    area = np.linalg.norm(np.cross(edges[:, 1], edges[:, 2]), axis=1)
    return np.abs(np.linalg.det(_slopes(surface.uv)[:, 1:])) / (area + 1e-20)
