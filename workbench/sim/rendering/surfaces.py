"""From a `Visual` to painted triangles, for the page and the cameras alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots.visual import Visual
from motrix_workbench.sim.rendering.normals import creased_normals
from motrix_workbench.sim.rendering.primitives import primitive

Rgba = tuple[float, ...]

_GREY = (0.7, 0.7, 0.72, 1.0)
_WHITE = (1.0, 1.0, 1.0, 1.0)
_LARGEST_TEXTURE = (1024, 1024)


@dataclass(frozen=True, kw_only=True)
class Surface:
    """Triangles of one material, in their link's frame. Arrays are (faces, 3 corners, ...)."""

    points: Array
    normals: Array
    rgba: Rgba
    image: Image.Image | None = None  # tinted by `rgba`, and placed by `uv`
    uv: Array | None = None
    colours: Array | None = None  # RGBA from 0 to 1, in place of `rgba`


def surfaces(visual: Visual, *, bevelled: bool = False) -> list[Surface]:
    """`bevelled` gives primitives fewer faces, and edges that catch the light.

    A file that cannot be read raises whatever its format's reader does.
    """
    if isinstance(visual.mesh, Path):
        return list(_from_file(visual, visual.mesh))
    if visual.mesh is not None:
        vertices, faces = visual.mesh
        return [_painted(visual, np.asarray(vertices)[np.reshape(faces, (-1, 3))], visual.uv)]
    vertices, faces, normals = primitive(visual.shape, np.asarray(visual.size, float), bevelled)
    return [_painted(visual, vertices[faces], normals=normals[faces])]


def _from_file(visual: Visual, file: Path) -> Iterator[Surface]:
    import trimesh  # slow to import
    from trimesh.visual.material import SimpleMaterial

    scene = trimesh.load_scene(file, process=False)
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    found = [(scene.geometry[name], pose) for pose, name in placed]
    found = [(mesh, pose) for mesh, pose in found if len(getattr(mesh, "faces", ()))]
    if not found:
        raise ValueError("it has no faces")
    for mesh, pose in found:
        faces, own = _outward(np.asarray(mesh.faces), pose), mesh.visual
        points = trimesh.transform_points(mesh.vertices, pose)[faces]
        uv = None if getattr(own, "uv", None) is None else own.uv[faces]
        material = getattr(own, "material", None)
        if isinstance(material, SimpleMaterial):
            material = material.to_pbr()
        looks: dict[str, Any] = {}
        if visual.rgba is None and visual.texture is None:
            if material is not None:
                factor = material.baseColorFactor
                looks["rgba"] = _WHITE if factor is None else tuple(factor / 255)
                looks["image"] = None if uv is None else material.baseColorTexture
            elif own.defined:
                looks["colours"] = own.vertex_colors[faces] / 255
        yield _painted(visual, points, uv, **looks)


def _painted(
    visual: Visual,
    points: Array,
    uv: Array | None = None,
    *,
    normals: Array | None = None,
    rgba: Rgba = _GREY,
    image: Image.Image | None = None,
    colours: Array | None = None,
) -> Surface:
    """Place triangles in the link. The visual's colour and texture win over the ones given."""
    linear, offset = visual.transform[:3, :3], visual.transform[:3, 3]
    if visual.texture is not None:
        texture, rgba = visual.texture, _WHITE
        image = Image.open(texture) if isinstance(texture, Path) else Image.fromarray(texture)
        if uv is None:
            uv = _projected(points * np.linalg.norm(linear, axis=0)) / visual.tile
            starts_at_corner = visual.shape == "plane" and visual.size[:2].all()
            uv += visual.size[:2] * (1, -1) / visual.tile if starts_at_corner else 0.5
    if image is not None:
        image.load()  # now, so that a damaged file fails here
        image.thumbnail(_LARGEST_TEXTURE)
    points = _outward(points, linear) @ linear.T + offset
    if normals is None:
        normals = creased_normals(points.reshape(-1, 3)).reshape(points.shape)
    else:
        normals = _outward(normals, linear) @ linear.T
    return Surface(
        points=points,
        normals=normals,
        rgba=visual.rgba or rgba,
        image=image,
        uv=None if image is None or uv is None else _outward(uv, linear),
        colours=None if colours is None else _outward(colours, linear),
    )


def _outward(corners: Array, transform: Array) -> Array:
    """A mirror turns triangles inside out, which swapping two corners undoes."""
    return corners[:, [0, 2, 1]] if np.linalg.det(transform) < 0 else corners


def _projected(points: Array) -> Array:
    """Each triangle as seen along the axis that it faces most, (faces, 3, 2)."""
    facing = np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])
    across = np.array([[1, 2], [0, 2], [0, 1]])[np.abs(facing).argmax(axis=1)]
    return np.take_along_axis(points, across[:, None], axis=2)
