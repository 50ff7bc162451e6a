"""What a file states is simulated as stated, with MuJoCo as the oracle."""

import runpy
import subprocess
import sys
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh
from robots.samples import (
    SLIDERS,
    SOUND,
    TENDON,
    mjcf,
    move_error,
    position,
    run,
    said,
    shape,
    urdf,
    urdf_fingers,
)

from motrix_workbench.engine import msd
from motrix_workbench.envs import make
from motrix_workbench.robots.load import load_robot
from motrix_workbench.robots.plain_mjcf import repaired_spec
from motrix_workbench.robots.tree import Tree

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
SERVO = '<position joint="j{}" kp="150" kv="8" ctrlrange="-2 2"/>'
SERVOS = "".join(SERVO.format(i) for i in range(1, 7))
FIRM = "0.999 0.999 0.001"  # how far a soft constraint gives way differs between the engines
HOME = '<keyframe><key name="home" qpos="0 0.5 1 0 1 0"/></keyframe>'


def arm(joint="", servos=SERVOS, extra="", **parts):
    extra = f'<actuator>{servos}</actuator><option integrator="implicitfast"/>{HOME}{extra}'
    return mjcf(joint=f'armature="0.05" {joint}', extra=extra, **parts)


def shoulder(actuators):
    return arm(servos=SERVOS.replace(SERVO.format(2), actuators))


FILES = {
    "servos that sag": arm(),
    "friction of 2": arm('frictionloss="2"'),
    "friction of 8": arm(f'frictionloss="8" solimpfriction="{FIRM}"'),
    "a spring": arm('stiffness="20" springref="0.3" damping="4"'),
    "a weak motor": arm('actuatorfrcrange="-4 4" damping="8"'),
    "a range that is not limited": arm('limited="false"').replace("-2.8 2.8", "-0.1 1.1"),
    "a range of 0 0": arm().replace("-2.8 2.8", "0 0"),
    "skewed xyaxes": arm().replace('name="l3"', 'name="l3" xyaxes="1 0.2 0 0.5 1 0.1"'),
    "eulerseq": arm(extra='<compiler eulerseq="XYZ"/>').replace('"l3"', '"l3" euler="0.3 0.2 0.5"'),
    "a lopsided motor": shoulder(SERVO.format(2) + '<motor joint="j2" ctrlrange="-10 40"/>'),
    "two servos on a joint": shoulder(2 * SERVO.format(2)),
    "a default's forcerange": arm(
        'damping="8"', extra='<default><general forcerange="-5 5"/></default>'
    ),
    "a locked joint": arm(extra=f'<equality><joint joint1="j4" solimp="{FIRM}"/></equality>'),
    "a size partly from a class": arm(
        tip='<geom class="rod" size="0.04"/>',
        extra='<default><default class="rod"><geom type="capsule" size="0.01 0.1"/>'
        "</default></default>",
    ),
    "a joint in a frame": arm()
    .replace('<joint name="j3"', '<frame pos="0.02 0 0" euler="0 0 0.4"><joint name="j3"')
    .replace('<body name="l4"', '</frame><body name="l4"'),
    "a tendon's gripper": arm(tip=SLIDERS, extra=TENDON.replace("kp=", 'ctrlrange="0 0.04" kp=')),
}


@pytest.mark.parametrize("feature", FILES)
def test_under_native_a_file_moves_as_in_mujoco(write, feature):
    differences = runpy.run_path(str(BENCHMARKS / "fidelity.py"))["differences"]
    assert max(differences(write(FILES[feature]), seconds=1).values()) < 2e-3


def test_no_random_arm_differs_from_mujoco_in_silence(tmp_path):
    examine = runpy.run_path(str(BENCHMARKS / "random_arms.py"))["examine"]
    verdicts = [examine(seed, tmp_path) for seed in range(36)]
    assert set(verdicts) <= {"agrees", "listed"} and verdicts.count("agrees") >= 27


@pytest.mark.parametrize("inertia", ["legacy", "exact", "convex", "shell"])
def test_a_hollow_mesh_weighs_what_it_does_in_mujoco(write, inertia):
    write(trimesh.creation.annulus(0.04, 0.05, 0.1).export(file_type="stl"), "tube.stl")
    asset = f'<asset><mesh file="tube.stl" inertia="{inertia}"/></asset>'
    path = write(mjcf('<geom type="mesh" mesh="tube"/>', asset))
    mass = Tree(load_robot(path).world).links["l6"].inertial.mass
    assert mass == pytest.approx(mujoco.MjModel.from_xml_path(str(path)).body("l6").mass[0])


def test_a_mesh_is_drawn_and_collides_where_mujoco_has_it(write):
    cone = trimesh.creation.cone(0.03, 0.1, sections=5)
    write(cone.export(file_type="obj"), "cone.obj")
    asset = (
        '<asset><mesh file="cone.obj" scale="1 2 -3" refpos="0.1 0 0.2" refquat="1 2 3 4"/></asset>'
    )
    geom = '<geom name="{}" type="mesh" mesh="cone" pos="0 0.1 0" euler="1 2 3" {}/>'
    for solid in ("", 'contype="0" conaffinity="0" mass="0"'):
        path = write(mjcf(geom.format("it", solid), asset))
        model = mujoco.MjModel.from_xml_path(str(path))
        turn = trimesh.transformations.quaternion_matrix(model.geom("it").quat)
        theirs = trimesh.transform_points(model.mesh_vert, turn) + model.geom("it").pos
        visuals = [visual for visual in load_robot(path).visuals if visual.name == "it"]
        assert [visual.collides for visual in visuals] == ([False] if solid else [False, True])
        for visual in visuals:
            vertices = visual.mesh[0] if visual.collides else cone.vertices
            ours = trimesh.transform_points(vertices, visual.transform)
            assert np.ptp(ours, axis=0) == pytest.approx(np.ptp(theirs, axis=0), abs=1e-6)
            assert ours.min(axis=0) == pytest.approx(theirs.min(axis=0), abs=1e-6)


def test_torque_ranges_may_be_lopsided_and_add_up(write):
    motors = '<motor joint="j2" ctrlrange="-10 40"/><motor joint="j2" gear="-2" ctrlrange="0 3"/>'
    robot = load_robot(write(shoulder(motors)))
    assert robot.arms[0].torque_range[:, 1] == pytest.approx([-16, 40])
    assert robot.native_actuators == ("j1", "j2", "j2_2", "j3", "j4", "j5", "j6")


def test_a_weak_motor_stays_weak_and_is_named(write):
    env = make("sandbox", robot=write(arm('actuatorfrcrange="-2 2"')))
    assert said(env.scene.robot, "sag", "j2 needs", "has 2")
    run(env, 0.3)
    assert position(env, "j2") > 0.6


@pytest.mark.parametrize("controller", ["ik", "osc"])
def test_a_locked_joint_stays_and_the_others_make_the_move(write, controller):
    path = write(FILES["a locked joint"])
    (found,) = load_robot(path).arms
    assert found.lower[3] == found.upper[3] == 0
    assert move_error(path, controller) < 1e-3


def test_each_change_is_listed_with_its_figures(write):
    lagging = '<position joint="j2" kp="150" timeconst="0.05"/><motor site="s" name="jet"/>'
    text = shoulder(lagging).replace(
        '<body name="l4"',
        '<inertial pos="0 0 0" mass="1" diaginertia="0.01 0.01 0.04"/><site name="s"/>'
        '<geom size="0.01" condim="6" colour="red"/><body name="l4"',
    )
    robot = load_robot(write(text))
    assert said(robot, "lags", "j2 from 0.05 to 0") and said(robot, "Switched off", "jet")
    assert said(robot, "l3 from (0.01 0.01 0.04) to (0.02 0.02 0.04)")
    assert said(robot, "rolling", "from 6 to 4") and said(robot, "colour of <geom>")
    assert robot.native_actuators[2] == "jet"


def test_the_engines_own_extensions_reach_it(write):
    write(trimesh.creation.annulus(0.04, 0.05, 0.1, sections=4).export(file_type="stl"), "tube.stl")
    extra = """<default><joint hardlimit="true"/>
        <default class="bouncy"><geom _hard="true" _bounciness="0.5" _erp="0.25"/>
        </default></default>
        <asset><mesh file="tube.stl" acd="true"/>
        <texture name="sky" type="envhdr" file="a.hdr"/></asset>
        <visual><ssgi active="true"/></visual>"""
    world = """<body name="ball" childclass="bouncy" pos="1 0 1">
        <freejoint/><geom size="0.1"/></body>
        <body name="tube" pos="1 1 1"><geom type="mesh" mesh="tube"/>
        <gsplat asset="room"/></body>"""
    servos = SERVOS.replace('kv="8"', 'kv="8" implicit="true"')
    robot = load_robot(
        write(arm(servos=servos, extra=extra).replace("</worldbody>", f"{world}</worldbody>"))
    )
    tree = Tree(robot.world)
    assert tree.joints["j1"].limit_force.variant == "hard"
    assert tree.links["ball"].geoms[0].physics_material.contact_model.value == {
        "bounciness": 0.5,
        "erp": 0.25,
    }
    assert tree.links["l1"].geoms[0].physics_material.contact_model.variant == "impedance"
    assert [geom.shape for geom in tree.links["tube"].geoms] == [msd.ShapeType.Mesh] * 4
    assert robot.world.actuators[0].actuator_type.value.biasprm[2] == pytest.approx(-8.3)
    assert said(robot, "not valid MJCF", "<gsplat>", "<ssgi>")


def test_a_later_start_needs_no_compiler_and_steps_alike(write, cache_folder):
    path = write(arm(tip=SLIDERS, extra=TENDON))
    code = f"""import pathlib, sys
from motrix_workbench.robots import cache
from motrix_workbench.robots.load import load_robot
cache.FOLDER = pathlib.Path({str(cache_folder)!r})
assert load_robot({str(path)!r}).arms and "mujoco" not in sys.modules"""
    first, later = (make("lift", robot=path) for _ in range(2))
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
    for env in (first, later):
        run(env, 0.3, (0, 0.1, -0.3), grip=-1)
    assert (first.sim.dof_pos == later.sim.dof_pos).all()


def test_the_cache_follows_every_file_and_survives_damage(write, cache_folder):
    path = write(urdf(l3=SOUND + shape("visual", '<mesh filename="looks.stl"/>')))
    assert (
        said(load_robot(path), "looks.stl")
        and path.with_name("looks.stl") in load_robot(path).files
    )
    write(trimesh.creation.box().export(file_type="stl"), "looks.stl")
    assert not said(load_robot(path), "looks.stl")

    path = write(mjcf('<geom type="mesh" mesh="a"/>', '<asset><mesh file="a.stl"/></asset>'))
    for side in (0.1, 0.2, 0.1):
        write(trimesh.creation.box([side] * 3).export(file_type="stl"), "a.stl")
        assert Tree(load_robot(path).world).links["l6"].inertial.mass == pytest.approx(
            1 + 1e3 * side**3
        )
    for entry in cache_folder.iterdir():
        entry.write_bytes(entry.read_bytes()[:100])
    assert load_robot(path).arms


@pytest.mark.parametrize("kind", ["urdf", "mjcf"])
def test_a_repaired_spec_is_plain_mjcf_that_opens_elsewhere_as_the_same_robot(write, kind):
    for suffix in ("stl", "dae"):
        write(trimesh.creation.box([0.02] * 3).export(file_type=suffix), f"a/box.{suffix}")
    meshes = [
        shape(use, f'<mesh filename="box.{s}"/>')
        for use in ("visual", "collision")
        for s in ("stl", "dae", "gone")
    ]
    text = urdf(urdf_fingers(), l3=SOUND + "".join(meshes[:-1]), l5="")
    if kind == "mjcf":
        text = arm(
            tip='<geom type="mesh" mesh="box"/>', extra='<asset><mesh file="box.stl"/></asset>'
        )
    path = write(text, "a/robot.xml")
    plain = write(repaired_spec(path).to_xml(), "b/plain.xml")
    assert mujoco.MjModel.from_xml_path(str(plain)).nu == (8 if kind == "urdf" else 6)
    envs = [make("sandbox", robot=each) for each in (path, plain)]
    for env in envs:
        run(env, 0.4, (0.1, 0.1, 0), grip=-1) if kind == "urdf" else env.step(np.full((1, 6), 0.1))
    assert envs[0].sim.dof_pos == pytest.approx(envs[1].sim.dof_pos, abs=1e-4)
    assert not said(envs[1].scene.robot, "servos") and not said(envs[1].scene.robot, "Weighted")


def test_a_missing_visual_mesh_is_left_out_when_the_path_leads_up_a_folder(write):
    looks = '<geom type="mesh" mesh="gone" contype="0" conaffinity="0" mass="0"/>'
    path = write(mjcf(looks, '<asset><mesh file="gone.stl"/></asset>'))
    (path.parent / "beside").mkdir()
    assert said(load_robot(path.parent / "beside" / ".." / path.name), "Left out", "gone.stl")
