import subprocess
import sys

import mujoco
import numpy as np
import pytest
import trimesh
from PIL import Image
from robots.samples import SLIDERS, TENDON, mjcf, move_error, position, run, said

from motrix_workbench.envs import make
from motrix_workbench.robots.load import load_robot
from motrix_workbench.robots.props import with_props
from motrix_workbench.sim.scene import Scene
from motrix_workbench.sim.simulation import Simulation

# Each finger is a parallelogram: a crank carries the pad, and a rod keeps the pad upright.
LINKAGES = "".join(
    f"""<body name="crank_{s}" pos="0 {y * 0.04} 0.04">
      <geom size="0.004" mass="0.02" pos="0 0 0.03"/>
      <joint name="drive_{s}" axis="{y} 0 0" range="0 0.7"/>
      <body name="pad_{s}" pos="0 0 0.06"><joint name="pivot_{s}" axis="{y} 0 0"/>
        <geom type="box" size="0.01 0.004 0.025" pos="0 {y * 0.003} 0.03" mass="0.02"/>
      </body></body>
    <body name="rod_{s}" pos="0 {y * 0.06} 0.04"><joint name="idle_{s}" axis="{y} 0 0"/>
      <geom size="0.004" mass="0.02" pos="0 0 0.03"/></body>"""
    for s, y in (("a", 1), ("b", -1))
)
LOOPS = """<default><equality solref="0.005 1" solimp="0.95 0.99 0.001"/></default>
    <equality><joint joint1="drive_b" joint2="drive_a"/>
    <connect body1="rod_a" body2="pad_a" anchor="0 0 0.06"/>
    <connect body1="rod_b" body2="pad_b" anchor="0 0 0.06"/>
    </equality><actuator><motor joint="drive_a" ctrlrange="-5 5"/></actuator>"""


def test_actuators_of_any_kind_and_order_give_the_torque_limits(write):
    actuators = """<actuator><motor joint="j3" gear="20" ctrlrange="-2 2"/>
        <position joint="j1" kp="5" forcerange="-30 30"/><velocity joint="j6" forcerange="-9 9"/>
        <general joint="j2" biastype="affine" gainprm="9" biasprm="0 -9 0"/>
        <general joint="j5" gainprm="4" ctrlrange="-3 3"/><motor joint="j4"/></actuator>"""
    path = write(mjcf(extra=actuators, joint='actuatorfrcrange="-50 50"'))
    assert load_robot(path).arms[0].torque_limit == pytest.approx([30, 50, 40, 50, 12, 9])
    assert move_error(path, "osc") < 1e-3


def test_a_chosen_pose_points_down_in_front_and_repeats(write):
    path = write(mjcf('<site name="tcp" pos="0 0 0.1"/>'))
    first, second = (make("sandbox", robot=path).reset().obs.privileged for _ in range(2))
    x, y, z = first["ee_pos"][0]
    assert x > 0.2 and abs(y) < 0.01 and z > 0.1
    assert abs(first["ee_quat_xyzw"][0, 2:]).max() < 0.02
    assert np.linalg.svd(first["jacobian"][0], compute_uv=False)[-1] > 0.05
    assert (first["joint_pos"] == second["joint_pos"]).all()


@pytest.mark.parametrize("controller", ["ik", "osc"])
def test_strong_friction_and_damping_do_not_stop_the_arm_short(write, controller):
    path = write(mjcf(joint='frictionloss="2" damping="20"'))
    physics = Scene(load_robot(path)).joints.nominal
    assert (physics.friction == 2).all() and (physics.damping == 20).all()
    assert move_error(path, controller) < 1e-3


@pytest.mark.parametrize(
    ("fingers", "drive"), [(SLIDERS, TENDON), (LINKAGES, LOOPS)], ids=["tendon", "linkage"]
)
def test_grippers_hold_a_cube_through_quick_moves(write, fingers, drive):
    env = make("lift", robot=write(mjcf(fingers, drive)))
    assert env.scene.robot.arms[0].gripper.width == pytest.approx(0.08, abs=0.003)

    def reach(offset):
        now = env.state.obs.privileged
        run(env, 1, now["object_pos"][0] + offset - now["ee_pos"][0])

    reach([0, 0, 0.1])
    reach([0, 0, 0.005])
    run(env, 1.2, grip=-1)
    before = run(env, 0.5, (0, 0, 0.3))
    for side in (1, -1) * 2:
        run(env, 0.2, (0, 0.6 * side, 0))
    after = run(env, 0.3)
    assert after["object_pos"][0, 2] > 0.15
    assert after["tips_to_object"] == pytest.approx(before["tips_to_object"], abs=0.003)


def test_a_link_or_a_site_can_be_the_tool(write):
    path = write(mjcf(SLIDERS + '<site name="camera" pos="0.1 0 0"/>', TENDON))
    offsets = {
        ee: load_robot(path, ee).arms[0].tool_offset[:3] for ee in [(), ("l6",), ("camera",)]
    }
    assert offsets[()] == pytest.approx([0, 0, 0.1], abs=0.011)
    assert offsets["l6",] == pytest.approx([0, 0, 0])
    assert offsets["camera",] == pytest.approx([0.1, 0, 0])


@pytest.mark.parametrize("kind", ["sphere", "capsule", "cylinder", "box"])
def test_primitives_fitted_to_a_mesh_agree_with_mujoco(write, kind):
    turn = trimesh.transformations.euler_matrix(0.3, 0.5, 0.7)
    turn[:3, 3] = 10, 20, 30
    write(trimesh.creation.box((20, 40, 100), turn).export(file_type="stl"), "part.stl")
    asset = '<asset><mesh file="part.stl" scale="0.001 0.001 0.001"/></asset>'
    path = write(mjcf(f'<geom name="fitted" type="{kind}" mesh="part" pos="0 0 0.1"/>', asset))
    ours = next(v for v in reversed(load_robot(path).visuals) if v.link == "l6")
    theirs = mujoco.MjModel.from_xml_path(str(path)).geom("fitted")
    used = {"sphere": 1, "box": 3}.get(kind, 2)
    assert ours.size[:used] == pytest.approx(theirs.size[:used], abs=1e-5)
    assert ours.transform[:3, 3] == pytest.approx(theirs.pos, abs=1e-5)
    assert abs(ours.transform[:3, 2] @ turn[:3, 2]) == pytest.approx(1)


def test_a_visual_mesh_gives_mass_and_costs_the_engine_nothing(write, tmp_path):
    for name in ("heavy", "light"):
        write(trimesh.creation.box((0.1, 0.1, 0.1)).export(file_type="stl"), f"{name}.stl")
    Image.new("RGB", (2, 2)).save(tmp_path / "wood.png")
    assets = """<asset><mesh file="heavy.stl"/><mesh file="light.stl"/>
        <texture type="2d" file="wood.png"/><material name="wood" texture="wood"/>
        <texture type="2d" file="gone.png"/></asset>"""
    geom = '<geom type="mesh" contype="0" conaffinity="0" {}/>'.format
    robot = load_robot(
        write(mjcf(geom('mesh="heavy"') + geom('mesh="light" mass="0" material="wood"'), assets))
    )
    assert not robot.world.assets.meshes
    assert Scene(robot).model.get_link("l6").mass == pytest.approx(2, abs=1e-3)
    assert [v.texture for v in robot.visuals if v.link and v.texture] == [tmp_path / "wood.png"]
    assert said(robot, "gone.png")


def test_a_scene_keeps_its_objects_and_a_floating_robot_is_pinned_at_its_keyframe(write):
    world = """<geom type="plane" size="2 2 1"/><geom type="box" size="1 1 0.1" pos="0 0 0.1"/>
        <body name="ball"><freejoint/><geom size="0.05"/></body>
        <body name="door" pos="3 0 1"><joint name="hinge" axis="0 1 0"/>
        <geom size="0.1" pos="0.2 0 0"/></body>"""
    extra = """<actuator><motor joint="j1"/></actuator><option integrator="RK4"/><keyframe>
        <key name="home" qpos="2 2 1 1 0 0 0  0  0 0 0.2 1 0 0 0  0 0.5 1 0 1 0"/></keyframe>"""
    env = make("sandbox", robot=write(mjcf(world=world, base="<freejoint/>", extra=extra)))
    robot = env.scene.robot
    assert said(robot, "Pinned", "l0") and said(robot, "ignores", "integrator")
    assert (robot.arms[0].base_pose[2], robot.floor_height) == pytest.approx((0.2, 0.2))
    assert run(env, 0.3)["joint_pos"][0] == pytest.approx([0, 0.5, 1, 0, 1, 0], abs=1e-3)
    assert position(env, "hinge") > 0.5
    assert 0.3 < env.sim.dof_pos[0, env.scene.free_bodies["ball"].pos_index][2] < 0.7


def test_an_added_floor_lies_below_the_robot(write):
    robot = load_robot(write(mjcf(base='<geom type="box" size="0.1 0.1 0.2" pos="0 0 -0.2"/>')))
    assert robot.floor_height == pytest.approx(-0.4) and said(robot, "floor")


def test_a_shoulder_sunk_into_the_floor_still_turns(write):
    path = write(mjcf(world='<geom type="plane" size="2 2 1" pos="0 0 0.1"/>'))
    assert said(load_robot(path), "overlap", "ground with l1")
    assert move_error(path) < 1e-3


def test_props_keep_their_names_and_land_on_the_floor(write):
    world = '<geom name="cube" type="plane" size="2 2 1" contype="4" conaffinity="4"/>'
    robot = load_robot(
        write(mjcf(world=world, extra='<contact><exclude body1="l6" body2="l4"/></contact>'))
    )
    props = """<mujoco><worldbody>
        <body name="goal" mocap="true" pos="0 2 1"><geom size="0.1"/></body>
        <body name="l6" pos="1 1 0.1"><freejoint name="j1"/><geom name="cube" size="0.02"/></body>
        </worldbody></mujoco>"""
    furnished = with_props(robot, props)
    assert furnished.arms[0].tool_link == "l6_2" and furnished.sha256 != robot.sha256
    assert [visual.link for visual in furnished.visuals[-3:]] == ["l6_2", "goal", "l6"]
    assert "goal" not in Scene(robot).link_names
    scene = Scene(furnished)
    sim = Simulation(scene, 1)
    sim.set_state(scene.home_pos[None], sim.dof_vel)
    for _ in range(250):
        sim.step()
    assert sim.dof_pos[0, scene.free_bodies["l6"].pos_index][:3] == pytest.approx(
        [1, 1, 0.02], abs=2e-3
    )


def test_our_own_robot_loads_without_a_mesh_library():
    code = """import sys
from motrix_workbench.robots.load import load_robot
assert load_robot().arms[0].gripper and not {"trimesh", "scipy", "xacro"} & set(sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_an_attached_hand_becomes_the_gripper(write):
    palm = f'<body name="palm"><geom size="0.02"/>{SLIDERS}</body>'
    write(
        f'<mujoco><compiler angle="radian"/><worldbody>{palm}</worldbody>{TENDON}</mujoco>',
        "hand.xml",
    )
    mount = '<frame pos="0 0 0.1"><attach model="hand" body="palm" prefix="hand/"/></frame>'
    path = write(mjcf(mount, '<asset><model name="hand" file="hand.xml"/></asset>'))
    assert load_robot(path).arms[0].gripper.actuators == ("hand/both",)
    assert move_error(path) < 1e-3


def test_springs_and_a_weld_to_a_mocap_body_do_not_hold_the_arm(write):
    handle = '<body name="handle" mocap="true" pos="0 0 0.9"/>'
    weld = '<equality><weld body1="handle" body2="l6"/></equality>'
    path = write(mjcf(world=handle, extra=weld, joint='stiffness="5"'))
    robot = load_robot(path)
    assert said(robot, "welds", "l6")
    assert move_error(path) < 1e-3


def test_a_repeated_mesh_with_a_latin_1_comment_loads(write):
    box = trimesh.creation.box((0.04, 0.04, 0.04)).export(file_type="obj")
    write(f"# pièce détachée\n{box}".encode("latin-1"), "part.obj")
    assets = '<asset><mesh file="part.obj"/><mesh file="part.obj"/></asset>'
    robot = load_robot(write(mjcf('<geom type="mesh" mesh="part"/>', assets)))
    assert said(robot, "first of assets", "part")
    assert Scene(robot).model.get_link("l6").mass == pytest.approx(1.064, abs=1e-4)


def test_only_the_named_groups_of_geoms_give_mass(write):
    text = mjcf('<geom size="0.1" group="1"/>', '<compiler inertiagrouprange="0 0"/>')
    assert Scene(load_robot(write(text))).model.get_link("l6").mass == pytest.approx(1)
