"""A cell made without editing XML: xacro arguments, a mounted hand, a scene and named fingers."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from robots.samples import SLIDERS, TENDON, mjcf, move_error, run, said, urdf, urdf_arm

from motrix_workbench.envs import make
from motrix_workbench.errors import InputError, ModelError
from motrix_workbench.panels.cli import main
from motrix_workbench.robots.load import load_robot

HAND = f"""<mujoco><compiler angle="radian"/><worldbody>
    <body name="palm"><geom size="0.02"/>{SLIDERS}</body></worldbody>{TENDON}</mujoco>"""
XACRO = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'
SIZED = XACRO.format(urdf_arm().replace('velocity="2"', 'velocity="$(arg speed)"'))
TABLE = """<mujoco><worldbody><geom type="plane" size="2 2 1" pos="0 0 -0.7"/>
    <geom name="top" type="box" size="0.8 0.8 0.02" pos="0 0 -0.02"/>
    <body name="mug" pos="0.3 0.3 0.1"><freejoint/><geom type="box" size="0.03 0.03 0.03"/></body>
    <body name="l1" pos="2 0 0.5"><joint name="j1" axis="0 1 0"/><geom size="0.05" pos="0.2 0 0"/>
    </body></worldbody></mujoco>"""


def test_xacro_takes_arguments_and_names_those_that_are_missing_or_unknown(write):
    path = write(SIZED, "arm.xacro")
    assert make("sandbox", robot=path, xacro={"speed": 1.25}).arms[0].spec.speed_limit[0] == 1.25
    with pytest.raises(ModelError, match=r"needs the argument 'speed'; give --xacro speed=VALUE$"):
        load_robot(path)
    with pytest.raises(InputError, match="'sped'; choose from: speed"):
        load_robot(path, xacro={"speed": "1", "sped": "2"})
    with pytest.raises(InputError, match="takes no arguments"):
        load_robot(write(urdf()), xacro={"speed": "1"})


def test_a_default_that_names_no_model_points_to_the_flag(write):
    text = '<xacro:arg name="kind" default="any"/><xacro:include filename="$(arg kind).xacro"/>'
    path = write(XACRO.format(text), "arm.xacro")
    with pytest.raises(ModelError, match=r"--xacro NAME=VALUE.*kind=any"):
        load_robot(path)
    small = write(XACRO.format(urdf_arm()), "small.xacro")
    assert load_robot(path, xacro={"kind": "small"}).files == (path, small)


def test_a_missing_package_is_named_in_one_sentence(write):
    path = write(XACRO.format('<xacro:include filename="$(find absent)/a.xacro"/>'))
    with pytest.raises(ModelError) as error:
        load_robot(path)
    assert (
        str(error.value) == f"{path}: cannot find the package 'absent'; give --package absent=DIR"
    )


@pytest.mark.parametrize("arm", [mjcf(), urdf()], ids=["mjcf", "urdf"])
def test_a_mounted_hand_is_the_gripper_and_starts_open(write, arm):
    path, hand = write(arm), write(HAND, "hand.xml")
    env = make("sandbox", robot=path, mount=hand)
    robot = env.scene.robot
    assert robot.arms[0].gripper.actuators == ("both",) and robot.files == (path, hand)
    assert robot.native_actuators == ("both", "j1", "j2", "j3", "j4", "j5", "j6")
    assert env.reset().obs.privileged["grip"][0, 0] == pytest.approx(1)
    assert run(env, 1.2, grip=-1)["grip"][0, 0] < 0.02
    assert move_error(path, mount=hand) < 1e-3


def test_a_hand_points_out_of_the_flange_unless_a_frame_is_named(write):
    path = write(mjcf('<site name="flange" pos="0 0 0.1" zaxis="1 0 0"/>'))
    hand = write(HAND, "with: colon.xml")

    def tips(mount):
        env = make("sandbox", robot=path, mount=mount, ee="l6")
        return env.arms[0].gripper.grasp[:3]

    assert tips(hand) == pytest.approx([0, 0, 0.2], abs=0.011)
    assert tips(f"{hand}:flange") == pytest.approx([0.1, 0, 0.1], abs=0.011)
    with pytest.raises(InputError, match=r"unknown frame 'wrist'.*flange"):
        tips(f"{hand}:wrist")


def test_a_scene_gives_the_table_and_keeps_its_objects_free(write):
    env = make("sandbox", robot=write(urdf()), scene=write(TABLE, "cell.xml"))
    robot = env.scene.robot
    assert robot.floor_height == 0 and not said(robot, "Added a floor")
    assert said(robot, "Renamed", "l1 to l1_2", "j1 to j1_2") and len(robot.native_actuators) == 6
    run(env, 0.5)
    assert env.objects["mug"].pose(env.sim.dof_pos)[0, :3] == pytest.approx(
        [0.3, 0.3, 0.03], abs=2e-3
    )
    assert abs(env.sim.dof_pos[0, env.scene.model.get_joint("j1_2").dof_pos_index]) > 0.5


def test_a_bare_mesh_keeps_its_hollows(write):
    """A bin in one closed surface, made by pressing in the top of a box."""
    ring = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    levels = [(0.15, 0), (0.15, 0.2), (0.14, 0.2), (0.14, 0.01)]
    vertices = np.vstack([np.c_[ring * half + [0, 0.6], [z] * 4] for half, z in levels])
    sides = [
        [k + i, k + (i + 1) % 4, k + 4 + (i + 1) % 4, k + 4 + i]
        for k in (0, 4, 8)
        for i in range(4)
    ]
    bin_ = trimesh.Trimesh(
        vertices, trimesh.geometry.triangulate_quads([*sides, [3, 2, 1, 0], [12, 13, 14, 15]])
    )
    robot = load_robot(scene=write(bin_.export(file_type="stl"), "bin.stl"))
    pieces = [
        trimesh.Trimesh(*v.mesh).apply_transform(v.transform)
        for v in robot.visuals
        if v.link == "bin" and v.collides
    ]

    assert len(pieces) < 10

    def solid(points):
        depths = (((points[:, None] - p.triangles_center) * p.face_normals).sum(2) for p in pieces)
        return np.any([(depth < 1e-6).all(axis=1) for depth in depths], axis=0)

    points = np.random.default_rng(0).uniform([-0.16, 0.44, 0], [0.16, 0.76, 0.2], (4000, 3))
    across = np.abs(points[:, :2] - [0, 0.6]).max(axis=1)
    assert not solid(points[(across < 0.138) & (points[:, 2] > 0.012)]).any()
    assert solid(points[(across < 0.149) & ((across > 0.141) | (points[:, 2] < 0.009))]).all()


def test_our_shelf_stands_clear_of_the_start_pose():
    robot = load_robot(scene="shelf")
    assert sum(v.link == "shelf" and v.collides for v in robot.visuals) == 6
    assert robot.repairs == ()


def test_a_finger_that_is_not_found_can_be_named(write):
    jaw = """<geom type="box" size="0.01 0.005 0.03" pos="0 -0.035 0.04"/>
        <body name="l7" pos="0 0 0.01"><joint name="j7" type="slide" axis="0 1 0" range="0 0.05"/>
        <geom type="box" size="0.01 0.005 0.03" pos="0 0.005 0.03"/></body>"""
    path = write(mjcf(jaw))
    assert said(load_robot(path), "no gripper", "--finger")
    (arm,) = load_robot(path, fingers=["j7"]).arms
    assert len(arm.joints) == 6 and (arm.gripper.closed_pos, arm.gripper.open_pos) == (
        0,
        pytest.approx(0.05),
    )
    with pytest.raises(InputError, match=r"unknown finger joint 'j8'.*j7"):
        load_robot(path, fingers=["j8"])
    with pytest.raises(InputError, match="'j6' opens no gap"):
        load_robot(write(mjcf()), fingers=["j6"])


def test_a_cell_is_inspected_recorded_and_replayed(write, tmp_path, monkeypatch, capsys):
    write(SIZED, "arm.xacro"), write(HAND, "hand.xml"), write(TABLE, "cell.xml")
    monkeypatch.chdir(tmp_path)
    cell = ["--xacro", "speed=2", "--mount", "hand.xml:l6", "--scene", "cell.xml", "--finger", "a"]
    assert main(["inspect", "arm.xacro", *cell, "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["files"]) == 3
    play = ["play", "--robot", "arm.xacro", *cell, "--decider", "hold", "--seconds", "0.1"]
    assert main([*play, "--record", "run.mcap"]) == 0

    monkeypatch.chdir(tmp_path.parent)
    replay = ["replay", str(tmp_path / "run.mcap"), "--verify"]
    assert main(replay) == 2 and "name it with --robot" in capsys.readouterr().err
    replay += ["--robot", str(tmp_path / "arm.xacro")]
    assert main(replay) == 0
    moved = (tmp_path / "hand.xml").rename(tmp_path / "moved.xml")
    assert main(replay) == 2 and "give it with --mount" in capsys.readouterr().err
    assert main([*replay, "--mount", str(moved)]) == 0
    write(TABLE.replace("0.3 0.3 0.1", "0.3 0.3 0.2"), "cell.xml")
    assert main([*replay, "--mount", str(moved)]) == 2 and "has changed" in capsys.readouterr().err


def test_the_example_task_places_and_reads_its_object():
    env = make(f"{Path(__file__).parents[2]}/examples/task.py:Topple", 3)
    truth = env.reset().obs.privileged
    start, actions = truth["post_pos"], np.zeros((3, 7))
    assert start[:, 2] == pytest.approx(0.06) and len(set(start[:, 1])) == 3
    for goal in start + np.array([[[0, -0.12, 0.04]], [[0, 0.05, 0.04]]]):
        for _ in range(75):
            actions[:, :3] = np.clip(4 * (goal - truth["ee_pos"]), -0.2, 0.2)
            truth = env.step(actions).obs.privileged
            if env.task.achieved(truth).all():
                return
    pytest.fail("the posts still stand")
