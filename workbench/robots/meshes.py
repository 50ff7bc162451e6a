"""Meshes: which ones the engine needs, in a form that it reads, and primitives fitted to them."""

import hashlib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.errors import ModelError
from motrix_workbench.robots import frames
from motrix_workbench.robots.document import MAX_MESH_BYTES
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import Tree, collides
from motrix_workbench.robots.visuals import mesh_matrix, mesh_source

Triangles = tuple[Array, Array]  # vertices and faces


def check_meshes(tree: Tree, missing: Mapping[str, str], repairs: Repairs) -> None:
    """Refuse a mesh that physics needs and cannot have. One that is only for looks is left out."""
    faults = {name: f"there is no {sought}" for name, sought in missing.items()}
    for name, asset in tree.world.assets.meshes.items():
        source = mesh_source(asset)
        if isinstance(source, Path):
            if fault := _fault(source):
                faults[name] = f"{source} {fault}"
        elif source[1] is None:  # MJCF's vertices without faces stand for their hull
            asset.source = _buffer(_hull(source[0]))
    if needed := _physical(tree) & faults.keys():
        raise ModelError(f"it needs a mesh for collisions or mass, but {faults[min(needed)]}")
    for _, geom in tree.geoms():
        if geom.mesh in faults:
            repairs.add("Left out visual meshes", faults[geom.mesh])
    _remove_geoms(tree, lambda geom: geom.mesh in faults)


def fit_primitives(tree: Tree, repairs: Repairs) -> None:
    """Size primitives that name a mesh as MuJoCo does. The engine makes them far too fat."""
    meshes = tree.world.assets.meshes
    use_bounds = tree.world.compile_options.shape_fit == msd.ShapeFit.Aabb
    read = cache(lambda name: _read(mesh_source(meshes[name])))
    for _, geom in tree.geoms():
        if geom.mesh is None or geom.shape in (msd.ShapeType.Mesh, msd.ShapeType.Sdf):
            continue
        vertices, faces = read(geom.mesh)
        transform = mesh_matrix(meshes[geom.mesh], geom)
        vertices = vertices @ transform[:3, :3].T + transform[:3, 3]
        frame, box = _inertia_box(vertices[faces])
        if use_bounds:
            local = frames.to_local(frame, vertices)
            frame[:3] = frames.to_parent(frame, (local.max(0) + local.min(0)) / 2)
            box = np.ptp(local, axis=0) / 2
        radius = box[:2].max() if use_bounds else box[:2].mean()
        if geom.shape == msd.ShapeType.Sphere:
            box = np.array([box.max() if use_bounds else box.mean(), 0, 0])
        elif geom.shape == msd.ShapeType.Capsule:
            box = np.array([radius, max(1e-6, box[2] - radius / (1 if use_bounds else 2)), 0])
        elif geom.shape == msd.ShapeType.Cylinder:
            box = np.array([radius, box[2], 0])
        placed = frames.compose(frames.pose(geom.position, geom.orientation), frame)
        repairs.add("Sized primitives to the meshes that they name", geom.mesh)
        geom.position, geom.orientation = np.split(placed.astype(np.float32), [3])
        geom.size, geom.mesh = box.tolist(), None


def keep_physical_meshes(tree: Tree) -> str:
    """Take from the world all that is only for looks, which is most of a build's time.

    Returns a digest of the mesh files that stay.
    """
    assets, needed = tree.world.assets, _physical(tree)
    _remove_geoms(tree, lambda geom: geom.mesh is not None and geom.mesh not in needed)
    assets.meshes = {name: asset for name, asset in assets.meshes.items() if name in needed}
    for material in assets.materials.values():
        material.texture_name, material.layers = None, []
    assets.textures = {}
    digest = hashlib.sha256()
    for _, asset in sorted(assets.meshes.items()):
        if isinstance(file := mesh_source(asset), Path):
            content = file.read_bytes()
            binary_stl = len(content) == 84 + 50 * int.from_bytes(content[80:84], "little")
            digest.update(content if binary_stl else content.replace(b"\r\n", b"\n"))
            # CAD programs start binary STLs with "solid", which the engine takes for text.
            plain_stl = binary_stl and not content.startswith(b"solid")
            plain_obj = file.suffix == ".obj" and content.isascii()
            if not (plain_stl or plain_obj or file.suffix == ".msh"):
                asset.source = _buffer(_read(file))
    return digest.hexdigest()


def _physical(tree: Tree) -> set[str]:
    """The meshes that collide or give a link its mass."""
    paired = {name for pair in tree.world.contact_pairs.pairs for name in pair.geoms}
    geoms = [geom for _, geom in tree.geoms() if collides(geom) or geom.name in paired]
    geoms += [geom for link in tree.links for geom in tree.weighed_geoms(link)]
    return {geom.mesh for geom in geoms if geom.mesh}


def _remove_geoms(tree: Tree, unwanted: Callable[[msd.Geometry], bool]) -> None:
    holders: list[msd.Hierarchy | msd.Link] = [tree.world.hierarchy, *tree.links.values()]
    for holder in holders:
        holder.geoms = [geom for geom in holder.geoms if not unwanted(geom)]


def _fault(file: Path) -> str | None:
    size = file.stat().st_size
    if size > MAX_MESH_BYTES:
        return f"is larger than the limit of {MAX_MESH_BYTES >> 20} MiB"
    if size < 200 and file.read_bytes().startswith(b"version "):
        return "is a Git LFS pointer; run `git lfs pull`"
    return None if size else "is empty"


def _read(source: Path | Triangles) -> Triangles:
    if not isinstance(source, Path):
        return source
    import trimesh

    try:
        mesh = trimesh.load_mesh(source, skip_materials=True)
    except Exception as error:  # each format's reader fails in its own way
        raise ModelError(f"cannot read the mesh {source}: {error}") from None
    if not len(mesh.faces):
        raise ModelError(f"the mesh {source} has no triangles")
    return np.asarray(mesh.vertices), np.asarray(mesh.faces)


def _hull(vertices: Array) -> Triangles:
    import trimesh

    hull = trimesh.convex.convex_hull(vertices)
    return np.asarray(hull.vertices), np.asarray(hull.faces)


def _buffer(triangles: Triangles) -> msd.MeshSource:
    data = msd.MeshData()
    data.vertices = np.ascontiguousarray(triangles[0], np.float32)
    data.triangles = np.ascontiguousarray(triangles[1], np.uint32)
    return msd.MeshSource.buffer(data)


def _inertia_box(corners: Array) -> tuple[Array, Array]:
    """The frame and half sizes, shortest first, of the box with the inertia of a mesh.

    The mesh, given as (faces, 3, 3), counts as one pyramid for each face. Their volumes add
    without sign, so that a mesh need not be closed.
    """
    area = np.linalg.norm(np.cross(*np.diff(corners, axis=1).swapaxes(0, 1)), axis=1)
    apex = np.average(corners.mean(1), axis=0, weights=area)
    volume = np.abs(np.linalg.det(corners - apex)) + 1e-30
    centre = np.average((corners.sum(1) + apex) / 4, axis=0, weights=volume)
    corners = corners - centre
    volume = np.abs(np.linalg.det(corners)) + 1e-30
    points = np.concatenate([corners, corners.sum(1, keepdims=True)], axis=1)
    spread = np.einsum("f,fki,fkj->ij", volume, points, points) / (20 * volume.sum())
    variances, axes = np.linalg.eigh(spread)
    turn = frames.quat_from_matrix(axes * np.linalg.det(axes))
    return frames.pose(centre, turn), np.sqrt(3 * np.maximum(variances, 1e-12))
