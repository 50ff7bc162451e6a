"""The shapes of a world that the engine read itself, for another program."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.robots import frames, meshes
from motrix_workbench.robots.tree import Tree, collides
from motrix_workbench.robots.visual import LAST_VISIBLE_GROUP, Visual

_SHAPES: dict[str, Any] = {
    f"ShapeType.{shape}": shape.lower()
    for shape in ("Box", "Sphere", "Capsule", "Cylinder", "Ellipsoid", "Plane", "Mesh")
} | {"ShapeType.InfinitePlane": "plane"}
_GREY = (0.5, 0.5, 0.5, 1.0)


def take_visuals(tree: Tree) -> list[Visual]:
    """Returns what to draw, and takes from the world what is only for looks: it slows a build."""
    assets, folder = tree.world.assets, Path(tree.world.source_path or ".").parent
    for asset in assets.meshes.values():
        if isinstance(file := _source(asset), Path):
            asset.source = msd.MeshSource.path(folder / file, asset.source.value["using_meshes"])
    drawable = [(link, geom) for link, geom in tree.geoms() if str(geom.shape) in _SHAPES]
    # A robot that has only collision shapes is drawn with those.
    groups = (geom.visual.group for link, geom in drawable if link is not None)
    last_group = max(LAST_VISIBLE_GROUP, min(groups, default=0))
    hull = cache(lambda name: meshes.hull(meshes.read(_source(assets.meshes[name]))[0]))
    visuals = []
    for link, geom in drawable:
        visual = _visual(link, geom, assets, folder, last_group)
        if visual.shape == "mesh" and visual.collides:
            visuals.append(replace(visual, mesh=hull(geom.mesh), visible=False, texture=None))
            visual = replace(visual, collides=False)
        visuals.append(visual)
    _remove_looks(tree)
    return visuals


def _visual(
    link: str | None, geom: msd.Geometry, assets: msd.AssetSpecs, folder: Path, last_group: int
) -> Visual:
    shape, material = _SHAPES[str(geom.shape)], assets.materials.get(geom.visual.material)
    red, green, blue, alpha = geom.visual.color or (material.color if material else _GREY)
    texture = assets.textures.get(material and material.texture_name)
    file = texture.source.value if texture and texture.source.variant == "file" else None
    transform = frames.matrix(frames.pose(geom.position, geom.orientation))
    asset = assets.meshes[geom.mesh] if shape == "mesh" else None
    return Visual(
        name=geom.name or "",
        link=link,
        shape=shape,
        size=np.array(geom.size),
        transform=transform if asset is None else transform @ _mesh_matrix(asset, geom),
        rgba=(red, green, blue, alpha),
        mesh=asset and _source(asset),
        texture=file and folder / file,
        visible=geom.visual.group <= last_group and alpha > 0,
        collides=collides(geom),
        mask=(geom.collision_mask.collide_group, geom.collision_mask.collide_with),
    )


def _remove_looks(tree: Tree) -> None:
    """A mesh stays if it collides, or may give a link its mass."""
    assets = tree.world.assets
    paired = {name for pair in tree.world.contact_pairs.pairs for name in pair.geoms}
    needed = {
        geom.mesh
        for link, geom in tree.geoms()
        if collides(geom)
        or geom.name in paired
        or (link and tree.links[link].inertial.mass is None)
    }
    holders: list[msd.Hierarchy | msd.Link] = [tree.world.hierarchy, *tree.links.values()]
    for holder in holders:
        holder.geoms = [geom for geom in holder.geoms if geom.mesh in needed | {None}]
    assets.meshes = {name: asset for name, asset in assets.meshes.items() if name in needed}
    for material in assets.materials.values():
        material.texture_name, material.layers = None, []
    assets.textures = {}


def _mesh_matrix(asset: msd.MeshAsset, geom: msd.Geometry) -> Array:
    """From a mesh's vertices to the frame of its geom."""
    result = np.eye(4)
    result[:3, :3] = _linear(asset.transform.linear)
    if asset.transform.translation is not None:
        result[:3, 3] = asset.transform.translation
    result[:3] = _linear(geom.mesh_transform) @ result[:3]
    return result


def _source(asset: msd.MeshAsset) -> Path | meshes.Triangles:
    if asset.source.variant == "path":
        return Path(asset.source.value["path"])
    data = asset.source.value["data"]
    return data.vertices, data.triangles


def _linear(transform: msd.LinearTransform | None) -> Array:
    if transform is None:
        return np.eye(3)
    return np.diag(transform.value) if transform.variant == "scale" else transform.value
