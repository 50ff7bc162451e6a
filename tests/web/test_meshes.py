import io
import os

import numpy as np
import pytest
import trimesh
from PIL import Image

from motrix_workbench.panels.web.mesh_cache import glb
from motrix_workbench.robots.visual import Visual
from motrix_workbench.sim.rendering.primitives import primitive

RED = (1.0, 0.0, 0.0, 1.0)
QUAD = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n"


def visual(**fields):
    defaults = {"link": "a", "shape": "mesh", "size": np.ones(3), "transform": np.eye(4)}
    return Visual(**defaults | {"rgba": None} | fields)


def drawn(*visuals):
    return list(trimesh.load_scene(io.BytesIO(glb(visuals)), "glb").geometry.values())


@pytest.mark.parametrize(
    ("shape", "half_extents", "volume"),
    [
        ("box", (0.1, 0.2, 0.3), 8 * 0.006),
        ("sphere", (0.1, 0.1, 0.1), 4 / 3 * np.pi * 0.001),
        ("ellipsoid", (0.1, 0.2, 0.3), 4 / 3 * np.pi * 0.006),
        ("cylinder", (0.1, 0.1, 0.2), np.pi * 0.01 * 0.4),
        ("capsule", (0.1, 0.1, 0.3), np.pi * 0.01 * 0.4 + 4 / 3 * np.pi * 0.001),
    ],
)
@pytest.mark.parametrize("bevelled", [True, False])
def test_primitives_have_their_size_and_face_outward(shape, half_extents, volume, bevelled):
    vertices, faces, normals = primitive(shape, np.array([0.1, 0.2, 0.3]), bevelled)
    np.testing.assert_allclose(vertices.max(axis=0), half_extents, atol=1e-6)
    assert trimesh.Trimesh(vertices, faces).volume == pytest.approx(volume, rel=0.02)
    assert ((vertices * normals).sum(axis=1) > 0).all()


def test_shapes_of_one_colour_become_one_mesh():
    shapes = [visual(shape=shape, rgba=RED) for shape in ("box", "sphere", "capsule")]
    assert len(drawn(*shapes, visual(shape="box", rgba=(0, 0, 1, 1)))) == 2


@pytest.mark.parametrize("suffix", ["stl", "obj", "dae", "glb"])
def test_mesh_files_are_scaled_mirrored_and_placed(tmp_path, suffix):
    trimesh.creation.box().export(file := tmp_path / f"pièce 1.{suffix}")
    transform = np.diag([-1.0, 2, 3, 1])
    transform[0, 3] = 5
    (mesh,) = drawn(visual(mesh=file, transform=transform, rgba=RED))
    np.testing.assert_allclose(mesh.bounds, [[4.5, -1, -1.5], [5.5, 1, 1.5]], atol=1e-6)
    assert mesh.volume == pytest.approx(6)
    np.testing.assert_allclose(np.abs(mesh.vertex_normals).max(axis=1), 1, atol=1e-5)  # sharp
    assert tuple(mesh.visual.material.baseColorFactor) == (255, 0, 0, 255)


def test_a_faceted_ball_is_shaded_smoothly(tmp_path):
    ball = trimesh.creation.icosphere()
    ball.export(file := tmp_path / "ball.stl")
    (mesh,) = drawn(visual(mesh=file))
    assert len(mesh.vertices) < 1.1 * len(ball.vertices)
    np.testing.assert_allclose(mesh.vertex_normals, mesh.vertices, atol=0.02)


def test_a_file_keeps_its_vertex_colours(tmp_path):
    box = trimesh.creation.box()
    box.visual.vertex_colors = (0, 0, 255, 255)
    box.export(file := tmp_path / "box.glb")
    (mesh,) = drawn(visual(mesh=file))
    assert (mesh.visual.vertex_colors == (0, 0, 255, 255)).all()


def test_a_file_keeps_its_own_colour(tmp_path):
    (tmp_path / "part.mtl").write_text("newmtl green\nKd 0 1 0\n")
    (file := tmp_path / "part.obj").write_text(f"mtllib part.mtl\nusemtl green\n{QUAD}")
    (mesh,) = drawn(visual(mesh=file))
    assert tuple(mesh.visual.material.baseColorFactor) == (0, 255, 0, 255)


def test_the_models_texture_is_applied(tmp_path):
    (file := tmp_path / "part.obj").write_text(QUAD)
    Image.new("RGB", (4, 4), (10, 20, 30)).save(texture := tmp_path / "wood.png")
    (mesh,) = drawn(visual(mesh=file, texture=texture))
    assert mesh.visual.material.baseColorTexture.getpixel((0, 0))[:3] == (10, 20, 30)
    assert len(mesh.visual.uv) == 3


def test_a_damaged_file_is_named_and_the_rest_is_drawn(tmp_path, caplog):
    (file := tmp_path / "torn.stl").write_text("not a mesh")
    assert len(drawn(visual(mesh=file), visual(shape="box", rgba=RED))) == 1
    assert "torn.stl is not drawn" in caplog.text


def test_the_cache_spares_reading_until_the_file_changes(tmp_path):
    trimesh.creation.box().export(file := tmp_path / "part.stl")
    first, written = glb([visual(mesh=file)]), file.stat().st_mtime_ns
    trimesh.creation.icosphere().export(file)
    os.utime(file, ns=(written, written))
    assert glb([visual(mesh=file)]) == first
    os.utime(file, ns=(written, written + 10**9))
    assert glb([visual(mesh=file)]) != first
