import pickle
import subprocess
import sys

import mujoco
import numpy as np
import pytest
import trimesh

from motrix_workbench import assets
from motrix_workbench.controllers import rotations
from motrix_workbench.errors import InputError
from motrix_workbench.robots.camera import Camera, file_cameras
from motrix_workbench.robots.visual import Visual, table_top
from motrix_workbench.sim.rendering.cameras import Cameras
from motrix_workbench.sim.rendering.placement import world_pose
from motrix_workbench.sim.rendering.renderer import Renderer

ABOVE = Camera(name="above", pose=(0, 0, 1, 1, 0, 0, 0), fovy=np.pi / 2)  # x right, y up
RED, WHITE = (1.0, 0.0, 0.0, 1.0), (1.0, 1.0, 1.0, 1.0)


def shape(kind="box", size=0.1, **fields):
    defaults = {"link": "a", "transform": np.eye(4), "rgba": RED}
    return Visual(shape=kind, size=np.full(3, size), **defaults | fields)


def floor(**fields):
    return shape("plane", 1.0, **{"link": None, "rgba": WHITE} | fields)


def at(*positions):
    return np.array([[[*position, 0, 0, 0, 1]] for position in positions], float)


def render(visuals, position=(0, 0, 0.3), camera=ABOVE, size=(64, 64), **options):
    return Renderer(visuals, ["a"], **options).render(camera, at(position), size)


def test_a_point_appears_where_the_intrinsics_put_it():
    camera = Camera.looking("side", (1, -0.4, 0.6), (0, 0, 0), shift=(0.1, -0.05))
    point = np.array([0.1, 0.2, 0.15])
    picture = render([shape("sphere", 0.02)], point, camera, (120, 200))
    pose = np.array(camera.pose)
    seen = camera.intrinsics((120, 200)) @ rotations.to_matrix(pose[3:]).T @ (point - pose[:3])
    rows, columns = np.nonzero(picture.segmentation[0] == 0)
    np.testing.assert_allclose([columns.mean(), rows.mean()], seen[:2] / seen[2], atol=0.25)
    assert picture.depth.min() == pytest.approx(seen[2] - 0.02, abs=1e-3)
    assert (picture.segmentation[0, 0, 0], picture.depth[0, 0, 0]) == (-1, 50)


@pytest.mark.parametrize("size", [(24, 32), (300, 260)])  # several envs a block, and the reverse
def test_each_env_of_a_batch_gets_its_own_picture(size):
    renderer = Renderer([floor(), shape()], ["a"])
    poses = at((0.3, 0, 0.3), (-0.4, 0.2, 0.1), (0, 0, 3))
    poses[1, 0, 3:] = rotations.from_rotvec(np.array([0.3, 0.5, 0.1]))
    batch = renderer.render(ABOVE, poses, size)
    for index in range(3):
        alone = renderer.render(ABOVE, poses[index, None], size)
        for name, pixels in vars(alone).items():
            np.testing.assert_array_equal(getattr(batch, name)[index], pixels[0])
    assert [(picture == 0).any() for picture in batch.segmentation] == [True, True, False]


def test_a_shape_that_reaches_behind_the_camera_is_drawn():
    wall = render([shape(size=2.0)], (2.2, 0, 0))
    assert (wall.segmentation[0, :, 36:] == 0).all() and (wall.segmentation[0, :, :32] == -1).all()


def test_a_camera_sees_out_of_its_housing():
    lens = np.eye(4)
    lens[2, 3] = -0.5
    parts = [shape(), shape("sphere", 0.05), shape(size=0.05, transform=lens)]
    picture = render([floor(), *parts], (0, 0, 1))
    assert picture.depth[0, 32, 32] == pytest.approx(0.45, abs=1e-4)
    assert picture.depth[0, 10, 10] == pytest.approx(1.0, abs=1e-4)


def test_a_shadow_falls_away_from_the_sun():
    lit, shadowed = (render([floor(), shape()], shadows=on).image[0] for on in (False, True))
    rows, columns = np.nonzero((shadowed < lit).all(axis=2))
    assert len(rows) > 8 and columns.mean() < 30 and rows.mean() < 31


def test_glass_tints_what_is_behind_it_and_has_no_depth():
    picture = render([floor(), shape(rgba=(1, 0, 0, 0.5))])
    red, green, _ = picture.image[0, 32, 32]
    assert red > 230 and 100 < green < 150
    assert picture.depth[0, 32, 32] == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_texture_is_upright_on_a_plane_and_on_a_mesh(mirrored):
    quarters = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 0, 0)]], np.uint8)
    vertices = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], float)
    faces = np.array([[0, 1, 2], [0, 2, 3]])
    looks = {"texture": quarters, "transform": np.diag([-1.0 if mirrored else 1, 1, 1, 1])}
    mesh = shape(
        "mesh", mesh=(vertices, faces), uv=vertices[faces, :2] / 2 + 0.5, rgba=WHITE, **looks
    )
    for visual in (floor(tile=(2.0, 2.0), **looks), mesh):
        colours = render([visual], (0, 0, 0)).image[0, 16::32, 16::32].argmax(axis=2)
        assert colours.tolist() == ([[1, 0], [0, 2]] if mirrored else [[0, 1], [2, 0]])


def test_a_fine_texture_blurs_with_distance_instead_of_flickering():
    checks = np.dstack([np.indices((256, 256)).sum(axis=0) % 2 * 255] * 3).astype(np.uint8)
    image = render([floor(texture=checks, tile=(0.13, 0.13))]).image[0]
    assert image.min() > 100 and image.max() < 150


def test_a_file_keeps_its_colours_and_a_damaged_one_is_named(tmp_path, caplog):
    box = trimesh.creation.box((0.2, 0.2, 0.2))
    box.visual.vertex_colors = (0, 0, 255, 255)
    box.export(good := tmp_path / "box.glb")
    (torn := tmp_path / "torn.stl").write_text("not a mesh")
    (cut := tmp_path / "cut.jpg").write_bytes(assets.WOOD.read_bytes()[:2000])
    meshes = [shape("mesh", mesh=file, rgba=None) for file in (good, torn)]
    picture = render([*meshes, floor(texture=cut)])
    assert picture.image[0, 32, 32].tolist() == [0, 0, 255]
    assert "torn.stl" in caplog.text and "cut.jpg" in caplog.text


def test_a_files_cameras_are_where_mujoco_has_them():
    model = mujoco.MjModel.from_xml_string("""<mujoco><worldbody>
        <camera name="fixed" pos="1 2 3" euler="10 20 30" fovy="30"/>
        <camera name="aimed" pos="1 -1 1" mode="targetbody" target="a"/>
        <body name="a" pos="0 0 1" euler="0 30 0"><freejoint/><geom size="0.1"/>
            <camera name="carried" pos="0.1 0 0" euler="40 0 10"/>
            <camera name="tracking" pos="0 -1 0" euler="80 0 0" mode="track"/>
        </body></worldbody></mujoco>""")
    data = mujoco.MjData(model)
    data.qpos = [0.3, 0.2, 0.5, 0.5, 0.5, -0.5, 0.5]
    mujoco.mj_forward(model, data)
    cameras = file_cameras(model)
    assert len(cameras) == 4 and cameras[0].fovy == pytest.approx(np.radians(30))
    for camera in cameras:
        (pose,) = world_pose(camera, ["a"], data.qpos[None, None, [0, 1, 2, 4, 5, 6, 3]])
        theirs = data.camera(camera.name)
        np.testing.assert_allclose(pose[:3], theirs.xpos, atol=1e-6)
        axes = theirs.xmat.reshape(3, 3) * (1, -1, -1)
        np.testing.assert_allclose(rotations.to_matrix(pose[3:]), axes, atol=1e-6)


@pytest.mark.parametrize(
    ("chosen", "size", "words"),
    [
        (["fornt"], (8, 8), "choose from: above"),
        ([Camera.looking("c", (1, 0, 0), (0, 0, 0), link="b")], (8, 8), "unknown link 'b'"),
        *(([], size, "a height and a width") for size in (96, (0, 8), (8.5, 8), (8, 5000))),
    ],
)
def test_a_bad_choice_is_named(chosen, size, words):
    with pytest.raises(InputError, match=words):
        Cameras([], ["a"], [ABOVE], chosen, size)


@pytest.mark.parametrize(
    "fields", [{"fovy": 45.0}, {"pose": (0, 0, 1)}, {"pose": (0,) * 7}, {"name": ""}]
)
def test_a_bad_camera_is_refused(fields):
    with pytest.raises(InputError, match="camera"):
        Camera(**vars(ABOVE) | fields)


def test_pickled_cameras_render_without_an_engine():
    cameras = Cameras([table_top(0, np.ones(3)), shape()], ["a"], [ABOVE], ["above"], (16, 16))
    here = cameras.at(at((0, 0, 0.3))).images["above"]
    script = """import pickle, sys
cameras, poses = pickle.load(sys.stdin.buffer)
assert "embreex" not in sys.modules
pickle.dump(cameras.at(poses).images["above"], sys.stdout.buffer)
assert not {"motrixsim", "mujoco"} & set(sys.modules)"""
    sent = pickle.dumps((cameras, at((0, 0, 0.3))))
    there = subprocess.check_output([sys.executable, "-c", script], input=sent)
    np.testing.assert_array_equal(pickle.loads(there), here)
