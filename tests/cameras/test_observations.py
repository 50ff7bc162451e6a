import subprocess
import sys
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from cameras.oracle import ray_depth, twin
from gymnasium.utils.env_checker import check_env

import motrix_workbench.gym  # noqa: F401
from motrix_workbench import assets, presets
from motrix_workbench.description import RunDescription
from motrix_workbench.envs import Camera, make
from motrix_workbench.envs.factory import build
from motrix_workbench.errors import InputError

BOTH = ["front", "wrist"]
DOWN = np.array([0, 0, -0.2, 0, 0, 0, 0])


@pytest.mark.parametrize("camera", BOTH)
def test_depth_and_segmentation_agree_with_mujocos_rays(camera):
    env = make("sandbox", cameras=[camera], image_size=(120, 160))
    for _ in range(15):
        obs = env.step(np.array([[0.1, 0.2, -0.1, 0.5, -0.5, 1, 0]])).obs
    depth, body = ray_depth(env, camera)
    ours = np.array(env.cameras.segments)[obs.segmentation[camera][0]]
    on_robot = (body > 0) | np.isin(ours, env.cameras.links)
    assert on_robot.sum() > 500
    assert np.mean(np.abs(obs.depth[camera][0] - depth)[on_robot] < 1e-3) > 0.99
    model, _ = twin(env)
    theirs = np.array([model.body(index).name for index in range(model.nbody)])[body]
    assert np.mean((ours == theirs)[on_robot]) > 0.98


def test_both_cameras_show_the_cube_and_the_fingers_in_every_env():
    env = make("lift", 6, cameras=BOTH, image_size=(96, 128))
    obs = env.reset().obs
    for camera in BOTH:
        assert obs.images[camera].shape == (6, 96, 128, 3)
        for link in ("cube", "left_finger", "right_finger"):
            pixels = obs.segmentation[camera] == env.cameras.segments.index(link)
            assert pixels.sum(axis=(1, 2)).min() > 10, (camera, link)
        cube = obs.segmentation[camera] == env.cameras.segments.index("cube")
        red, _, blue = obs.images[camera][cube].mean(axis=0)
        assert red > 3 * blue


def test_a_picture_read_later_is_of_its_own_step():
    envs = [make("lift", cameras=["wrist"], image_size=(32, 32)) for _ in range(2)]
    read_at_once, read_later = (env.step(DOWN[None]).obs for env in envs)
    picture = read_at_once.images["wrist"]
    for _ in range(10):
        states = [env.step(DOWN[None]) for env in envs]
    np.testing.assert_array_equal(read_later.images["wrist"], picture)
    assert (states[0].obs.images["wrist"] != picture).any()
    np.testing.assert_array_equal(envs[0].sim.dof_pos, envs[1].sim.dof_pos)
    assert not [name for name in envs[0].terms if "wrist" in name]


def test_a_camera_of_ones_own_and_mistaken_names():
    top = Camera.looking("top", (0.4, 0, 1.5), (0.4, 0, 0))
    obs = make("lift", cameras=[top], image_size=(9, 9)).state.obs
    assert obs.depth["top"][0, 2, 2] == pytest.approx(1.5, abs=1e-4)
    with pytest.raises(KeyError, match="--camera front"):
        obs.images["front"]
    with pytest.raises(InputError, match="choose from: front, wrist"):
        make("lift", cameras=["hand"])


def test_a_files_own_cameras_are_there_and_replace_ours(tmp_path):
    own = '<camera name="wrist" pos="0 0 0.2" euler="3.14159265 0 0" fovy="60"/><site name="tool"'
    (file := tmp_path / "arm.xml").write_text(
        assets.ROBOT.read_text().replace('<site name="tool"', own)
    )
    env = make("sandbox", robot=file, cameras=["wrist"], image_size=(20, 20))
    obs = env.state.obs
    assert env.cameras.intrinsics("wrist")[1, 1] == pytest.approx(10 / np.tan(np.radians(30)))
    height = twin(env)[1].camera("wrist").xpos[2]
    np.testing.assert_allclose(obs.depth["wrist"], height, atol=1e-3)  # it looks straight down


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cameras = 3", "Expected `object`"),
        ("[cameras.a]\nfovy = 0.5", "missing required field `pose`"),
        ("[cameras.a]\npose = [0, 0, 1, 1, 0, 0, 0]\nfov = 0.5", "unknown key 'fov'"),
        ("[cameras.a]\npose = [0, 0, 1, 1, 0, 0, 0]\nfovy = 45", "fovy is in rad"),
    ],
)
def test_a_slip_in_a_presets_camera_is_named(tmp_path, text, words):
    (file := tmp_path / "preset.toml").write_text(text)
    with pytest.raises(InputError, match=f"preset.toml: in cameras: .*{words}"):
        presets.load(file)


def test_another_robot_keeps_only_the_cameras_that_it_can_have():
    fixed = Camera.looking("top", (0, 0, 1), (0, 0, 0))
    carried = replace(fixed, name="palm", link="gripper")
    names = ["front", "top", "palm", "overhead"]
    run = RunDescription(robot="a.xml", cameras=names, added_cameras=[fixed, carried])
    assert build(run.with_robot(None)).cameras.names == ("front", "top")


def test_nothing_is_rendered_unless_it_is_read():
    script = """import sys, gymnasium, motrix_workbench.gym
from motrix_workbench.envs import make
env = gymnasium.make("MotrixWorkbench/Lift-v0", render_mode="rgb_array")
env.reset()
env.step(env.action_space.sample())
assert "front" in make("lift", cameras=["front"]).reset().obs.images
assert "embreex" not in sys.modules
assert env.render().shape == (224, 224, 3) and "embreex" in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.filterwarnings("ignore::UserWarning")  # about the unbounded state
def test_gymnasium_observes_and_renders_pictures():
    options = {"cameras": BOTH[::-1], "image_size": (24, 32), "render_mode": "rgb_array"}
    env = gymnasium.make("MotrixWorkbench/Lift-v0", **options)
    check_env(env.unwrapped, skip_close_check=True)
    obs, _ = env.reset(seed=3)
    np.testing.assert_array_equal(env.render(), obs["wrist"])

    envs = gymnasium.make_vec("MotrixWorkbench/Lift-v0", 2, **options)
    batch, _ = envs.reset(seed=3)
    assert batch in envs.observation_space
    batch, *_ = envs.step(np.tile(DOWN, (2, 1)))
    np.testing.assert_array_equal(envs.render(), batch["wrist"])
