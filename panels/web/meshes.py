"""Merge the shapes of one link into one GLB file, with a mesh for each material."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image
from trimesh.visual import ColorVisuals, TextureVisuals
from trimesh.visual.material import PBRMaterial, SimpleMaterial

from motrix_workbench.panels.web.primitives import primitive
from motrix_workbench.sim.visual import Visual

_GREY = (0.7, 0.7, 0.72, 1.0)
_CREASE = np.radians(30)  # faces that meet at more than this keep a sharp edge
_LARGEST_TEXTURE = (1024, 1024)


def merged_glb(visuals: Sequence[Visual]) -> tuple[bytes, list[str]]:
    """The GLB, empty if there is nothing to draw, and a notice for each unreadable file."""
    plain: defaultdict[tuple[float, ...], list[trimesh.Trimesh]] = defaultdict(list)
    meshes, notices = [], []
    for visual in visuals:
        try:
            for part in _parts(visual):
                rgba, image = _paint(visual, part)
                if image is not None:
                    part.visual = TextureVisuals(_uv(part), _material(rgba, image))
                    meshes.append(part)
                elif visual.rgba is None and _has_own_colours(part):
                    meshes.append(part)
                else:
                    plain[rgba].append(part)
        except Exception as error:  # each format's reader fails in its own way
            notices.append(f"{visual.mesh} is not drawn: {error}")
    meshes += [_joined(parts, rgba) for rgba, parts in plain.items()]
    if not meshes:
        return b"", notices
    return trimesh.exchange.gltf.export_glb(trimesh.Scene(meshes), include_normals=True), notices


def _parts(visual: Visual) -> Iterator[trimesh.Trimesh]:
    """The visual's meshes in its link's frame, with vertex normals."""
    if isinstance(visual.mesh, Path):
        scene = trimesh.load_scene(visual.mesh, process=False)
        placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
        found = [(scene.geometry[name], transform) for transform, name in placed]
    elif visual.mesh is not None:
        found = [(trimesh.Trimesh(*visual.mesh, process=False), np.eye(4))]
    else:
        vertices, faces, normals = primitive(visual.shape, np.asarray(visual.size, float))
        shape = trimesh.Trimesh(vertices, faces, vertex_normals=normals, process=False)
        found = [(shape, np.eye(4))]
    found = [(mesh, pose) for mesh, pose in found if len(getattr(mesh, "faces", ()))]
    if not found:
        raise ValueError("it has no faces")
    for mesh, pose in found:
        yield _moved(_with_normals(mesh), visual.transform @ pose)


def _with_normals(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    if "vertex_normals" in mesh._cache:  # the file's own; trimesh has no public way to ask
        return mesh
    mesh = mesh.copy()
    mesh.merge_vertices()
    return trimesh.graph.smooth_shade(mesh, angle=_CREASE, facet_minarea=None)


def _moved(mesh: trimesh.Trimesh, transform: np.ndarray) -> trimesh.Trimesh:
    """Unlike `apply_transform`, this keeps the normals right under uneven and mirroring scales."""
    linear = transform[:3, :3]
    return trimesh.Trimesh(
        mesh.vertices @ linear.T + transform[:3, 3],
        mesh.faces if np.linalg.det(linear) > 0 else mesh.faces[:, ::-1],
        vertex_normals=trimesh.unitize(mesh.vertex_normals @ np.linalg.pinv(linear)),
        visual=mesh.visual and mesh.visual.copy(),
        process=False,
    )


def _uv(mesh: trimesh.Trimesh) -> np.ndarray | None:
    return getattr(mesh.visual, "uv", None)


def _has_own_colours(mesh: trimesh.Trimesh) -> bool:
    return isinstance(mesh.visual, ColorVisuals) and mesh.visual.defined


def _paint(visual: Visual, mesh: trimesh.Trimesh) -> tuple[tuple[float, ...], Image.Image | None]:
    """The colour and texture to draw with: the model's where it gives them, else the file's."""
    has_uv = _uv(mesh) is not None
    if visual.texture and has_uv:
        return visual.rgba or (1, 1, 1, 1), Image.open(visual.texture)
    material = getattr(mesh.visual, "material", None)
    if visual.rgba or material is None:
        return visual.rgba or _GREY, None
    if isinstance(material, SimpleMaterial):
        material = material.to_pbr()
    factor = material.baseColorFactor
    rgba = (1, 1, 1, 1) if factor is None else tuple(factor / 255)
    return rgba, material.baseColorTexture if has_uv else None


def _joined(parts: Sequence[trimesh.Trimesh], rgba: tuple[float, ...]) -> trimesh.Trimesh:
    vertices, faces = trimesh.util.append_faces(
        [part.vertices for part in parts], [part.faces for part in parts]
    )
    return trimesh.Trimesh(
        vertices,
        faces,
        vertex_normals=np.vstack([part.vertex_normals for part in parts]),
        visual=TextureVisuals(material=_material(rgba)),
        process=False,
    )


def _material(rgba: tuple[float, ...], image: Image.Image | None = None) -> PBRMaterial:
    if image is not None:
        image.thumbnail(_LARGEST_TEXTURE)
    return PBRMaterial(
        baseColorFactor=[*np.power(rgba[:3], 2.2), rgba[3]],  # glTF's colours are linear
        baseColorTexture=image,
        metallicFactor=0.0,
        roughnessFactor=0.5,
        alphaMode="BLEND" if rgba[3] < 1 else "OPAQUE",
    )
