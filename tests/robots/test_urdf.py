import pickle

import mujoco
import numpy as np
import pytest
import trimesh
from robots.samples import (
    INERTIAL,
    LIMIT,
    SOUND,
    joint,
    move_error,
    position,
    run,
    said,
    shape,
    urdf,
    urdf_arm,
    urdf_fingers,
)

from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.evaluation import run_episodes
from motrix_workbench.envs import make
from motrix_workbench.errors import InputError, ModelError
from motrix_workbench.robots.load import load_robot

BOX = trimesh.creation.box((0.04, 0.04, 0.04))


def with_mesh(reference, kind="collision"):
    return urdf(l3=SOUND + shape(kind, f'<mesh filename="{reference}"/>'))


@pytest.mark.parametrize("controller", ["ik", "osc"])
def test_a_plain_urdf_follows_a_move_whatever_its_extension(write, controller):
    assert move_error(write(urdf(), "arm.xml"), controller) < 1e-3


def test_pose_inertia_and_masses_agree_with_mujoco(write):
    tilted = """<inertial><origin xyz="0.01 0.02 0.1" rpy="0.3 -0.5 0.9"/><mass value="2"/>
        <inertia ixx="0.05" iyy="0.06" izz="0.07" ixy="0.004" ixz="-0.003" iyz="0.002"/>
        </inertial>"""
    text = urdf(**{f"l{i}": tilted for i in range(7)}).replace(
        '0.3"/>', '0.3" rpy="0.4 0.2 -0.7"/>'
    )
    path = write(text, "arm.urdf")
    observed = make("sandbox", robot=path, ee="l6").reset().obs
    model = mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(model)
    data.qpos = observed.privileged["joint_pos"][0]
    mujoco.mj_forward(model, data)
    inertia = np.zeros((6, 6))
    for i, column in enumerate(np.eye(6)):
        mujoco.mj_mulM(model, data, inertia[i], column)
    assert observed.privileged["ee_pos"][0] == pytest.approx(data.body("l6").xpos, abs=1e-5)
    assert observed.controller["inertia"][0] == pytest.approx(inertia, abs=1e-4)
    assert observed.controller["bias"][0] == pytest.approx(data.qfrc_bias, abs=1e-4)


def test_limits_come_from_the_file_and_effort_is_enforced(write):
    path = write(urdf().replace('name="j6" type="revolute"', 'name="j6" type="continuous"'))
    env = make("sandbox", robot=path)
    arm = env.scene.robot.arms[0]
    assert arm.upper == pytest.approx([2.8] * 5 + [np.inf])
    assert arm.speed_limit == pytest.approx([2] * 6)

    def spin(torque):
        env.reset()
        env.sim.ctrl[0, 0] += torque / env.scene.joints.actuators.gain[0]
        env.sim.step()
        return env.sim.dof_vel[0, 0]

    assert spin(400) == pytest.approx(spin(100)) != pytest.approx(spin(30))


def test_mimic_fingers_close_together_around_the_tool_point(write):
    env = make("sandbox", robot=write(urdf(urdf_fingers())))
    arm = env.scene.robot.arms[0]
    assert arm.gripper.width == pytest.approx(0.08, abs=1e-4)
    assert arm.tool_offset[:3] == pytest.approx([0, 0, 0.1], abs=0.011)
    run(env, 0.2, grip=-1)
    assert 0.002 < position(env, "a") < 0.038
    assert position(env, "b") == pytest.approx(-position(env, "a"), abs=2e-4)
    assert run(env, 1.5, grip=-1)["grip"][0, 0] < 0.02


def test_a_follower_gets_room_to_follow(write):
    robot = load_robot(write(urdf(urdf_fingers().replace('lower="-0.04"', 'lower="-0.01"'))))
    assert said(robot, "Widened", "b")


@pytest.mark.parametrize(
    ("inertial", "repair"),
    [
        ("", "without a mass"),
        (INERTIAL.format(0, 0, 0, 0), "without a mass"),
        (INERTIAL.format(-1, 1, 1, 1), "from -1 to 0"),
        (INERTIAL.format(1, 0, 0, 0), "Corrected inertias"),
        (INERTIAL.format(1, 0.001, 0.001, 0.1), "Corrected inertias"),
        (INERTIAL.format(1, -0.01, 0.01, 0.01), "Corrected inertias"),
        (INERTIAL.format(1e-4, 1e-9, 1e-9, 1e-9), "rotor inertia"),
    ],
)
def test_bad_inertias_are_repaired(write, inertial, repair):
    path = write(urdf(l6=inertial))
    assert said(load_robot(path), repair, "6")
    assert move_error(path, "osc") < 1e-3


def test_duplicate_names_are_repaired(write):
    path = write(urdf(f'<link name="l2">{SOUND}</link>').replace('name="j5"', 'name="j4"'))
    robot = load_robot(path)
    assert len(set(robot.arms[0].joints)) == 6
    assert said(robot, "Renamed", "j4") and said(robot, "first of links", "l2")


def test_links_that_overlap_at_rest_do_not_push_each_other(write):
    ball = SOUND + shape("collision", '<sphere radius="0.12"/>')
    path = write(urdf(l4=ball, l6=ball))
    assert said(load_robot(path), "overlap", "l4 with l6")
    assert move_error(path) < 1e-3


def test_a_floating_base_is_pinned_and_a_planar_one_drives(write):
    def on(kind):
        return write(urdf('<link name="world"/>' + joint("mount", "world", "l0", kind, inner="")))

    pinned = load_robot(on("floating"))
    assert said(pinned, "Pinned") and len(pinned.arms[0].joints) == 6
    env = make("sandbox", robot=on("planar"))
    start = env.reset().obs.privileged["ee_pos"][0, 0]
    assert run(env, 4, (0.4, 0, 0))["ee_pos"][0, 0] - start > 1.4


@pytest.mark.parametrize("suffix", ["stl", "STL", "obj", "dae", "glb", "ascii.stl", "cad.stl"])
def test_every_mesh_format_collides_at_its_size(write, suffix):
    kind = "stl_ascii" if suffix == "ascii.stl" else suffix.lower()[-3:]
    content = BOX.export(file_type=kind)
    write(b"solid box" + content[9:] if suffix == "cad.stl" else content, f"box.{suffix}")
    env = make("sandbox", robot=write(with_mesh(f"box.{suffix}")))
    (hull,) = env.scene.model.low.convex_hulls
    assert np.ptp(np.reshape(hull.points, (-1, 3)), axis=0) == pytest.approx([0.04] * 3)


def test_visuals_have_their_colours_and_units_and_can_be_pickled(write):
    dae = BOX.export(file_type="dae").replace(b"<asset>", b'<asset><unit meter="0.01" name="cm"/>')
    write(dae, "box.dae")
    red = '<material name="red"/>'
    looks = shape("visual", '<mesh filename="box.dae" scale="2 2 2"/>', extra=red)
    looks += shape("visual", '<cylinder radius="0.1" length="0.4"/>', extra=red)
    path = write(urdf('<material name="red"><color rgba="1 0 0 1"/></material>', l3=SOUND + looks))
    robot = load_robot(path)
    mesh, cylinder, _floor = pickle.loads(pickle.dumps(robot.visuals))
    assert mesh.rgba is None and np.diag(mesh.transform) == pytest.approx([0.02] * 3 + [1])
    assert cylinder.rgba == (1, 0, 0, 1) and cylinder.size[:2] == pytest.approx([0.1, 0.2])
    assert not robot.world.assets.meshes


@pytest.mark.parametrize(
    ("reference", "place"),
    [
        ("package://my arm é/meshes/box.stl", "my arm é/meshes"),
        ("package://renamed/robots/one/meshes/box.stl", "my arm é/meshes"),
        ("package://sibling/meshes/box.stl", "sibling/meshes"),
        ("package://on_path/meshes/box.stl", "workspace/repository/on_path/meshes"),
        ("package://given/meshes/box.stl", "elsewhere/meshes"),
        ("../meshes/box.stl", "my arm é/meshes"),
        ("..\\meshes\\box.stl", "my arm é/meshes"),
        ("{uri}/far%20away/box.stl", "far away"),
    ],
)
def test_meshes_are_found(write, tmp_path, monkeypatch, reference, place):
    file = write(BOX.export(file_type="stl"), f"{place}/box.stl")
    (tmp_path / "elsewhere").mkdir(exist_ok=True)
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "workspace"))
    path = write(with_mesh(reference.format(uri=tmp_path.as_uri())), "my arm é/urdf/arm.urdf")
    robot = load_robot(path, packages={"given": tmp_path / "elsewhere"})
    assert robot.visuals[0].mesh.samefile(file)


def test_a_missing_mesh_is_a_notice_for_looks_and_an_error_for_collisions(write, tmp_path):
    reference = "package://nowhere/gone.stl"
    assert said(load_robot(write(with_mesh(reference, "visual"))), reference)
    with pytest.raises(ModelError, match=r"gone\.stl.*sought at.*--package") as error:
        load_robot(write(with_mesh(reference)))
    assert str(tmp_path / "gone.stl") in str(error.value)


def test_xacro_is_expanded_with_its_packages(write, tmp_path):
    header = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    arm = urdf_arm().replace('velocity="2"', 'velocity="${speed / 2}"')
    write(
        f'{header}<xacro:macro name="arm" params="speed">{arm}</xacro:macro></robot>', "a/b/c.xacro"
    )
    use = '<xacro:include filename="$(find parts)/c.xacro"/><xacro:arm speed="3"/>'
    path = write(f"{header}{use}</robot>", "arm.urdf.xacro")
    assert load_robot(path, packages={"parts": tmp_path / "a/b"}).arms[0].speed_limit[0] == 1.5
    with pytest.raises(ModelError, match="--package parts="):
        load_robot(path)


def two_arms(hands):
    parts = [
        f'<link name="base"/><link name="torso">{SOUND}</link>',
        joint("waist", "base", "torso"),
    ]
    for side, y in (("left_", 0.4), ("right_", -0.4)):
        parts.append(urdf_arm(urdf_fingers(side) if hands else "", side))
        parts.append(joint(f"{side}mount", "torso", f"{side}l0", "fixed", f"0 {y} 0"))
    return f"<robot>{''.join(parts)}</robot>"


def test_two_arms_share_the_torso(write):
    arms = load_robot(write(two_arms(hands=True))).arms
    assert [(arm.joints[0], arm.shared, len(arm.joints)) for arm in arms] == [("waist", 1, 7)] * 2


def test_a_policy_for_one_arm_drives_the_first_of_two(write):
    env = make("reach", 4, robot=write(two_arms(hands=True)))
    second = env.arms[1].truth.ee_pos
    assert run_episodes(env, make_decider("policy", env), 100).success.all()
    np.testing.assert_allclose(env.arms[1].truth.ee_pos, second, atol=2e-3)


def test_an_unclear_or_wrong_tool_is_answered_with_the_choices(write):
    path = write(two_arms(hands=False))
    with pytest.raises(InputError, match="left_l6, right_l6"):
        load_robot(path)
    with pytest.raises(InputError, match=r"unknown frame 'hand'.*left_l6"):
        load_robot(path, ["hand"])
    with pytest.raises(InputError, match="same arm"):
        load_robot(path, ["left_l6", "left_l5"])
    assert load_robot(path, need_arm=False).arms == ()
    assert load_robot(path, ["left_l6"]).arms[0].joints[0] == "waist"


def test_a_single_jaw_closes_on_the_palm(write):
    palm = SOUND + shape("collision", '<box size="0.01 0.02 0.12"/>', "-0.005 0 0.06")
    jaw = SOUND + shape("collision", '<box size="0.01 0.02 0.08"/>', "0.005 0 0.04")
    limit = LIMIT.replace("-2.8", "-1").replace("2.8", "0")
    extra = f'<link name="moving">{jaw}</link>'
    extra += joint("gripper", "l5", "moving", xyz="0 0 0.04", axis="0 -1 0", inner=limit)
    (arm,) = load_robot(write(urdf(extra, joints=5, l5=palm))).arms
    assert len(arm.joints) == 5
    assert (arm.gripper.closed_pos, arm.gripper.open_pos) == (0, -1)
    assert arm.tool_offset[:3] == pytest.approx([0.02, 0, 0.115], abs=0.01)
