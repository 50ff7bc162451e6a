"""What to draw, as plain data that another process can use."""

from pathlib import Path
from typing import Any

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.robots import frames
from motrix_workbench.robots.tree import Tree, collides
from motrix_workbench.robots.visual import Visual

OWN_COLOURS = "the mesh's own colours"  # the name of a material that stands for none
_SHAPES: dict[str, Any] = {
    f"ShapeType.{shape}": shape.lower()
    for shape in ("Box", "Sphere", "Capsule", "Cylinder", "Ellipsoid", "Plane", "Mesh")
} | {"ShapeType.InfinitePlane": "plane"}
_LAST_VISIBLE_GROUP = 2  # as in MuJoCo's viewer
_GREY = (0.5, 0.5, 0.5, 1.0)


def collect_visuals(tree: Tree) -> list[Visual]:
    assets = tree.world.assets
    meshes, materials, textures = assets.meshes, assets.materials, assets.textures
    drawable = [(link, geom) for link, geom in tree.geoms() if str(geom.shape) in _SHAPES]
    # A robot that has only collision shapes is drawn with those.
    groups = (geom.visual.group for link, geom in drawable if link is not None)
    last_group = max(_LAST_VISIBLE_GROUP, min(groups, default=0))
    visuals = []
    for link, geom in drawable:
        shape = _SHAPES[str(geom.shape)]
        material = materials.get(geom.visual.material)
        red, green, blue, alpha = geom.visual.color or (material.color if material else _GREY)
        texture = textures.get(material and material.texture_name)
        file = texture.source.value if texture and texture.source.variant == "file" else None
        transform = frames.matrix(frames.pose(geom.position, geom.orientation))
        asset = meshes[geom.mesh] if shape == "mesh" else None
        visuals.append(
            Visual(
                link=link,
                shape=shape,
                size=np.array(geom.size),
                transform=transform if asset is None else transform @ mesh_matrix(asset, geom),
                rgba=None if geom.visual.material == OWN_COLOURS else (red, green, blue, alpha),
                mesh=asset and mesh_source(asset),
                texture=file and Path(file),
                visible=geom.visual.group <= last_group and alpha > 0,
                collides=collides(geom),
            )
        )
    return visuals


def mesh_matrix(asset: msd.MeshAsset, geom: msd.Geometry) -> Array:
    """From a mesh's vertices to the frame of its geom."""
    result = np.eye(4)
    result[:3, :3] = _linear(asset.transform.linear)
    if asset.transform.translation is not None:
        result[:3, 3] = asset.transform.translation
    result[:3] = _linear(geom.mesh_transform) @ result[:3]
    return result


def mesh_source(asset: msd.MeshAsset) -> Path | tuple[Array, Array]:
    if asset.source.variant == "path":
        return Path(asset.source.value["path"])
    data = asset.source.value["data"]
    return data.vertices, data.triangles


def _linear(transform: msd.LinearTransform | None) -> Array:
    if transform is None:
        return np.eye(3)
    return np.diag(transform.value) if transform.variant == "scale" else transform.value
