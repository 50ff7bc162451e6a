"""Merge the shapes of one link into one GLB file, with a mesh for each material."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from PIL import Image
from trimesh.visual import ColorVisuals, TextureVisuals
from trimesh.visual.material import PBRMaterial, SimpleMaterial

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.panels.web.normals import creased_normals, distinct
from motrix_workbench.panels.web.primitives import primitive
from motrix_workbench.robots.visual import Visual

Rgba = tuple[float, ...]

_GREY = (0.7, 0.7, 0.72, 1.0)
_DARKEST = 0.03  # of the light; a blacker robot would show no shape
_LARGEST_TEXTURE = (1024, 1024)


def merged_glb(visuals: Sequence[Visual]) -> tuple[bytes, list[str]]:
    """The GLB, empty if there is nothing to draw, and a notice for each unreadable file."""
    plain: defaultdict[Rgba, list[Array]] = defaultdict(list)
    meshes, notices = [], []
    for visual in visuals:
        try:
            for corners, faces, own in _parts(visual):
                rgba, image = _paint(visual, own)
                if image is not None:
                    uv = own.uv[faces.ravel()]
                    meshes.append(_welded(np.hstack([corners, uv]), _material(rgba, image)))
                elif visual.rgba is None and isinstance(own, ColorVisuals) and own.defined:
                    colours = (own.vertex_colors[faces.ravel()] / 255) ** (2.2, 2.2, 2.2, 1)
                    meshes.append(_welded(np.hstack([corners, colours]), None))
                else:
                    plain[rgba].append(corners)
        except Exception as error:  # each format's reader fails in its own way
            notices.append(f"{visual.mesh} is not drawn: {error}")
    meshes += [_welded(np.vstack(parts), _material(rgba)) for rgba, parts in plain.items()]
    if not meshes:
        return b"", notices
    return trimesh.exchange.gltf.export_glb(trimesh.Scene(meshes), include_normals=True), notices


def _parts(visual: Visual) -> Iterator[tuple[Array, Array, Any]]:
    """For each mesh: its corners in the link's frame with normals (n, 6), faces and own looks."""
    if visual.mesh is None:
        vertices, faces, normals = primitive(visual.shape, np.asarray(visual.size, float))
        vertices = trimesh.transform_points(vertices, visual.transform)
        corners = np.hstack([vertices, normals @ visual.transform[:3, :3].T])[faces.ravel()]
        yield corners, faces, None
        return
    if isinstance(visual.mesh, Path):
        scene = trimesh.load_scene(visual.mesh, process=False)
    else:
        scene = trimesh.Scene(trimesh.Trimesh(*visual.mesh, process=False))
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    found = [(scene.geometry[name], visual.transform @ pose) for pose, name in placed]
    found = [(mesh, transform) for mesh, transform in found if len(getattr(mesh, "faces", ()))]
    if not found:
        raise ValueError("it has no faces")
    for mesh, transform in found:
        faces = np.asarray(mesh.faces)[:, :: -1 if np.linalg.det(transform) < 0 else 1]
        corners = trimesh.transform_points(mesh.vertices, transform)[faces.ravel()]
        yield np.hstack([corners, creased_normals(corners)]), faces, mesh.visual


def _paint(visual: Visual, own: Any) -> tuple[Rgba, Image.Image | None]:
    """The colour and texture to draw with: the model's where it gives them, else the file's."""
    has_uv = getattr(own, "uv", None) is not None
    if isinstance(visual.texture, Path) and has_uv:
        return visual.rgba or (1, 1, 1, 1), Image.open(visual.texture)
    material = getattr(own, "material", None)
    if visual.rgba or material is None:
        return visual.rgba or _GREY, None
    if isinstance(material, SimpleMaterial):
        material = material.to_pbr()
    factor = material.baseColorFactor
    rgba = (1, 1, 1, 1) if factor is None else tuple(factor / 255)
    return rgba, material.baseColorTexture if has_uv else None


def _welded(corners: Array, material: PBRMaterial | None) -> trimesh.Trimesh:
    """`corners` has a position and a normal, then any uv, or without a material a colour."""
    corners[:, 3:6] = corners[:, 3:6].round(2)
    kept, indices = distinct(corners)
    positions, normals, rest = np.hsplit(corners[kept], [3, 6])
    if material is None:
        looks: Any = ColorVisuals(vertex_colors=rest)
    else:
        looks = TextureVisuals(rest if rest.size else None, material)
    return trimesh.Trimesh(
        positions,
        indices.reshape(-1, 3),
        vertex_normals=trimesh.unitize(normals),
        visual=looks,
        process=False,
    )


def _material(rgba: Rgba, image: Image.Image | None = None) -> PBRMaterial:
    if image is not None:
        image.thumbnail(_LARGEST_TEXTURE)
    linear = np.power(rgba[:3], 2.2)  # as glTF wants it
    linear += max(0, _DARKEST - linear.max())
    return PBRMaterial(
        baseColorFactor=[*linear, rgba[3]],
        baseColorTexture=image,
        metallicFactor=0.0,
        roughnessFactor=0.5,
        alphaMode="BLEND" if rgba[3] < 1 else "OPAQUE",
    )
