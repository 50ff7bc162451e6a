"""Merge the shapes of one link into one GLB file, with a mesh for each material."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import trimesh
from PIL import Image
from trimesh.visual import ColorVisuals, TextureVisuals
from trimesh.visual.material import PBRMaterial

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots.visual import Visual
from motrix_workbench.sim.rendering.normals import distinct
from motrix_workbench.sim.rendering.surfaces import Rgba, surfaces

_DARKEST = 0.03  # of the light; a blacker robot would show no shape


def merged_glb(visuals: Sequence[Visual]) -> tuple[bytes, list[str]]:
    """The GLB, empty if there is nothing to draw, and a notice for each unreadable file."""
    plain: defaultdict[Rgba, list[Array]] = defaultdict(list)
    meshes, notices = [], []
    for visual in visuals:
        try:
            for surface in surfaces(visual, bevelled=True):
                corners: Array = np.dstack([surface.points, surface.normals]).reshape(-1, 6)
                if surface.uv is not None:
                    corners = np.hstack([corners, surface.uv.reshape(-1, 2)])
                    meshes.append(_welded(corners, _material(surface.rgba, surface.image)))
                elif surface.colours is not None:
                    colours = surface.colours.reshape(-1, 4) ** (2.2, 2.2, 2.2, 1)
                    meshes.append(_welded(np.hstack([corners, colours]), None))
                else:
                    plain[surface.rgba].append(corners)
        except Exception as error:  # each format's reader fails in its own way
            notices.append(f"{visual.mesh or visual.shape} is not drawn: {error}")
    meshes += [_welded(np.vstack(parts), _material(rgba)) for rgba, parts in plain.items()]
    if not meshes:
        return b"", notices
    return trimesh.exchange.gltf.export_glb(trimesh.Scene(meshes), include_normals=True), notices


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
    linear = np.power(rgba[:3], 2.2)  # as glTF wants it
    linear += max(0, _DARKEST - linear.max())
    return PBRMaterial(
        baseColorFactor=[*linear, rgba[3]],
        baseColorTexture=image,
        metallicFactor=0.0,
        roughnessFactor=0.5,
        alphaMode="BLEND" if rgba[3] < 1 else "OPAQUE",
    )
