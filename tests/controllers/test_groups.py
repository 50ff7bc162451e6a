"""Arms that share joints, an arm on a mobile base, and an arm with a closed loop."""

from pathlib import Path

import mujoco
import numpy as np
import pytest
from support import drive

from motrix_workbench.controllers import Limit
from motrix_workbench.envs import make

DEFAULTS = """<compiler angle="radian"/><default>
  <joint range="-2.8 2.8" armature="0.05" damping="0.2"/>
  <geom type="capsule" size="0.015" contype="0" conaffinity="0"/></default>"""
READY = "0 0.4 1.5 0 1.0 0"


def arm(side="", pos="0 0 0"):
    """Six joints, 0.75 m long, and a site `tool` after `side`."""
    lengths, text = (0.1, 0.3, 0.15, 0.15, 0.05, 0.05), f'<site name="{side}tool" pos="0 0 0.05"/>'
    for i in reversed(range(6)):
        axis = "0 0 1" if i in (0, 3, 5) else "0 1 0"
        text = f"""<body name="{side}link{i}" pos="{f"0 0 {lengths[i - 1]}" if i else pos}">
          <joint name="{side}j{i}" axis="{axis}"/>
          <geom fromto="0 0 0 0 0 {lengths[i]}"/>{text}</body>"""
    return text


def robot(folder, bodies, home, tools, more=""):
    (path := folder / "robot.xml").write_text(
        f"""<mujoco>{DEFAULTS}<worldbody>{bodies}</worldbody>{more}
        <keyframe><key name="home" qpos="{home}"/></keyframe></mujoco>"""
    )
    return {"robot": str(path), "ee": tools}


def on_a_lift(folder, travel="-0.3 1"):
    lift = f"""<body name="torso" pos="0 0 0.6"><joint name="lift" type="slide" range="{travel}"/>
      <geom fromto="0 -0.3 0 0 0.3 0" mass="8"/>
      {arm("left_", "0 0.3 0")}{arm("right_", "0 -0.3 0")}</body>"""
    return robot(folder, lift, f"0 {READY} {READY}", ["left_tool", "right_tool"])


def on_wheels(folder):
    base = f"""<body name="base" pos="0 0 0.4">
      <geom size="0.2" fromto="0 0 -0.1 0 0 -0.05" mass="30"/>
      <joint name="x" type="slide" axis="1 0 0" range="-9 9"/>
      <joint name="y" type="slide" axis="0 1 0" range="-9 9"/>
      <joint name="heading"/>{arm(pos="0.1 0 0")}</body>"""
    return robot(folder, base, f"0 0 0 {READY}", ["tool"])


def palletizer(folder, rod="-1.2 1.2"):
    """The elbow has no motor: a crank at the shoulder moves the forearm through a rod."""
    bodies = f"""<body name="turret" pos="0 0 0.3"><joint name="turn"/>
      <geom fromto="0 0 0 0 0 0.05"/>
      <body name="upper" pos="0 0 0.05"><joint name="shoulder" axis="0 1 0" range="-1 1"/>
        <geom fromto="0 0 0 0 0 0.25"/>
        <body name="fore" pos="0 0 0.25"><joint name="elbow" axis="0 1 0"/>
          <geom fromto="0 0 0 0.3 0 0"/><site name="tool" pos="0.3 0 0"/></body></body>
      <body name="crank" pos="0 0 0.05"><joint name="crank" axis="0 1 0" range="-1 1"/>
        <geom fromto="0 0 0 -0.08 0 0"/>
        <body name="rod" pos="-0.08 0 0"><joint name="rod" axis="0 1 0" range="{rod}"/>
          <geom fromto="0 0 0 -0.02 0 0.25"/></body></body></body>"""
    more = """<equality><connect body1="rod" body2="fore" anchor="-0.02 0 0.25" solref="0.005 1"
      solimp="0.99 0.999 0.001"/></equality>
      <actuator><position joint="turn" kp="300" kv="20"/>
      <position joint="shoulder" kp="300" kv="20"/>
      <position joint="crank" kp="300" kv="20"/></actuator>"""
    return robot(folder, bodies, "0 0 0 0 0", ["tool"], more)


def tools(env):
    return np.array([arm.truth.ee_pos[0] for arm in env.arms])


def go_to(env, goals, seconds):
    """Hold the action `pose` on those places, with the tools turned as at home."""
    poses = [[*goal, *arm.home.ee_quat_xyzw[0]] for arm, goal in zip(env.arms, goals, strict=True)]
    drive(env, np.ravel(poses), seconds)
    return np.linalg.norm(tools(env) - goals, axis=1)


def test_two_arms_on_a_lift_reach_what_neither_could_without_it(controller, tmp_path):
    errors = {}
    for travel in ("-0.3 1", "-0.001 0.001"):
        env = make("sandbox", controller=controller, action="pose", **on_a_lift(tmp_path, travel))
        errors[travel] = go_to(env, np.add(tools(env), [[0.05, 0.1, 0.8], [-0.05, 0, 0.7]]), 3)
    print(f"{controller}: {1000 * errors['-0.3 1'].max():.3f} mm off")
    assert errors["-0.3 1"].max() < 1e-3 and errors["-0.001 0.001"].min() > 0.2


def test_a_groups_dynamics_are_mujocos(tmp_path):
    env, rng = make("sandbox", **(options := on_a_lift(tmp_path))), np.random.default_rng(0)
    drive(env, rng.uniform(-0.5, 0.5, 12), 0.3)
    model = mujoco.MjModel.from_xml_path(options["robot"])
    data, inertia = mujoco.MjData(model), np.zeros((13, 13))
    data.qpos, data.qvel = env.sim.dof_pos[0], env.sim.dof_vel[0]
    mujoco.mj_forward(model, data)
    for column, unit in zip(inertia, np.eye(13), strict=True):
        mujoco.mj_mulM(model, data, column, unit)
    (group,) = env.groups
    np.testing.assert_allclose(group.state.inertia[0], inertia, atol=1e-4)
    np.testing.assert_allclose(group.state.bias[0], data.qfrc_bias, atol=1e-3)


def test_an_arm_at_its_limit_says_so_and_does_not_stop_the_other(controller, tmp_path):
    env = make("sandbox", controller=controller, **on_a_lift(tmp_path))
    drive(env, [0] * 11 + [-2], 2)
    start = tools(env)
    drive(env, [0.1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -2], 1)
    left, right = (arm.status for arm in env.arms)
    assert left.limit[0] == Limit.NONE and right.limit[0] == Limit.JOINT_POSITION
    assert env.arms[1].spec.joints[right.joint[0]] == "right_j5"
    np.testing.assert_allclose(tools(env) - start, [[0.1, 0, 0], [0, 0, 0]], atol=2e-3)


@pytest.mark.parametrize("controller", ["ik", "joint", "native"])
def test_teleop_drives_one_arm_while_the_other_holds(bench, controller, tmp_path):
    options = on_a_lift(tmp_path)
    run = bench(controller=[controller], robot=options["robot"], ee=options["ee"])
    start = tools(run.env)
    run.drag(start[0] + [0, 0, 0.45], seconds=3)
    np.testing.assert_allclose(tools(run.env) - start, [[0, 0, 0.45], [0, 0, 0]], atol=2e-3)
    assert run.env.arms[0].truth.joint_pos[0, 0] > 0.05 and not run.errors


def test_under_joint_a_shared_joint_has_one_column(tmp_path):
    env = make("sandbox", controller="joint", **on_a_lift(tmp_path))
    names = env.action_space.names
    assert (len(names), names[0], names[-1]) == (13, "lift", "right_j5_2")
    wanted = np.linspace(0.1, 0.3, 13)
    drive(env, wanted, 1)
    np.testing.assert_allclose(env.sim.dof_pos[0] - env.scene.home_pos, wanted, atol=1e-3)


def test_a_heavy_base_moves_last(controller, tmp_path):
    env = make("sandbox", 2, controller=controller, **on_wheels(tmp_path))
    env.configure({f"joint_weight.{name}": np.array([30, 1]) for name in ("x", "y", "heading")})
    start = env.arms[0].truth.ee_pos
    drive(env, [0.1], 0.5)
    heavy, light = env.arms[0].truth.joint_pos[:, 0]
    assert heavy < 0.005 and light > 0.02
    drive(env, [0.4, 0.2], 5)
    log = drive(env, seconds=2)
    np.testing.assert_allclose(env.arms[0].truth.ee_pos - start, [[2.05, 1, 0]] * 2, atol=5e-3)
    assert abs(log["joint_vel"][-1]).max() < 0.02


@pytest.mark.parametrize("jog", np.eye(3).tolist())
def test_a_parallelogram_is_driven_by_its_real_motors(controller, jog, tmp_path):
    env = make("sandbox", controller=controller, **palletizer(tmp_path))
    assert env.arms[0].spec.joints == ("turn", "shoulder", "crank")
    start = tools(env)
    drive(env, np.multiply(jog, 0.1), 0.5)
    drive(env, seconds=0.5)
    np.testing.assert_allclose(tools(env) - start, np.multiply([jog], 0.05), atol=1e-3)


def test_a_loops_kinematics_at_other_motor_positions_are_the_simulations(tmp_path):
    env = make("sandbox", controller="joint", **palletizer(tmp_path))
    drive(env, [0.3, 0.5, -0.3], 1.5)
    truth = env.arms[0].truth
    pose, jacobian = env.kinematics.tool(env.arms[0].chain, truth.joint_pos + 1e-3 * np.eye(4, 3))
    np.testing.assert_allclose(pose[3, :3], truth.ee_pos[0], atol=3e-4)
    np.testing.assert_allclose((pose[:3, :3] - pose[3, :3]).T / 1e-3, jacobian[3, :3], atol=2e-3)


def test_a_loops_passive_joint_stops_short_of_its_limit(bench, controller, tmp_path):
    options = palletizer(tmp_path, rod="-0.3 0.3")
    run = bench(controller=[controller], robot=options["robot"], ee=options["ee"])
    frame = run.drag(np.add(run.tool, [0.2, 0, 0]), seconds=1.5)
    assert 0.28 < run.env.sim.dof_pos[0, 4] < 0.3
    assert frame.reason.text == "Joint limit: rod is at its upper end, 0.3 rad"


def solid(options):
    """The same robot, with shapes that collide."""
    path = Path(options["robot"])
    path.write_text(path.read_text().replace(' contype="0" conaffinity="0"', ""))
    return options


def test_arms_on_a_lift_keep_clear_of_each_other_and_the_floor(controller, tmp_path):
    env = make("sandbox", controller=controller, **solid(on_a_lift(tmp_path, "-0.7 1")))
    log = drive(env, [0, -0.3, -0.3, 0, 0, 0, 0, 0.3, -0.3, 0, 0, 0], 3)
    assert min(log["clearance"].min(), log["clearance_2"].min()) > 0.005
    assert log["ee_pos"][-1, 1] > -0.3 and not log["arm_contact_force"].any()  # -0.6 if free
    assert np.linalg.norm(log["contact_force"][-10:], axis=1).max() < 60
