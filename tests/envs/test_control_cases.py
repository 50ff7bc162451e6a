"""Faults that users of similar tools report. Each must be absent under IK and under OSC."""

import numpy as np
import pytest
from support import angle_between, drive, our_arm, six_joints

from motrix_workbench.controllers import Limit, rotations
from motrix_workbench.envs import make


def distance(a, b):
    return np.linalg.norm(a - b, axis=-1)


def test_circle(controller):
    env = make("sandbox", controller=controller)
    angle = np.pi * env.ctrl_dt * np.arange(201)
    path = env.arms[0].truth.ee_pos + 0.1 * np.c_[np.cos(angle) - 1, np.sin(angle), 0 * angle]
    tool = [
        drive(env, step / env.ctrl_dt, env.ctrl_dt)["ee_pos"][0] for step in np.diff(path, axis=0)
    ]
    assert np.sqrt(np.mean(distance(tool, path[1:]) ** 2)) < 0.002


def test_does_not_sink_untouched(controller):
    env = make("sandbox", controller=controller)
    start, log = env.arms[0].truth, drive(env, seconds=60)
    assert (log["target_pos"] == start.ee_pos).all()
    assert (log["target_quat_xyzw"] == start.ee_quat_xyzw).all()
    assert distance(log["ee_pos"], start.ee_pos).max() < 5e-4
    assert angle_between(log["ee_quat_xyzw"], start.ee_quat_xyzw).max() < np.radians(0.1)


def test_payload_gives_a_steady_offset(controller):
    log = drive(
        make("sandbox", controller=controller, settings={"faults.payload": 1.0}), seconds=30
    )
    sag = (log["target_pos"] - log["ee_pos"])[:, 2]
    assert 2e-4 < sag[-1] < 0.01 and np.ptp(sag[100:]) < 2e-5
    assert np.ptp(log["joint_pos"][250:], axis=0).max() < 1e-3


@pytest.mark.parametrize("yaw", [0, np.pi / 2, np.pi])
def test_world_jog_is_in_the_world_frame(controller, yaw, tmp_path):
    robot = six_joints(tmp_path, base=f'pos="1 0.5 0" euler="0 0 {yaw}"')
    env = make("sandbox", controller=controller, **robot)
    start = env.arms[0].truth.ee_pos[0]
    np.testing.assert_allclose(
        drive(env, [0.1], 0.6)["ee_pos"][-1] - start, [0.06, 0, 0], atol=5e-4
    )


@pytest.mark.parametrize("in_file", [True, False])
def test_turning_about_a_long_tool_keeps_its_tip(controller, in_file, tmp_path):
    if in_file:
        env = make(
            "sandbox",
            controller=controller,
            **our_arm(tmp_path, ('pos="0 0 0.125"', 'pos="0 0 0.325"')),
        )
    else:
        env = make("sandbox", controller=controller, settings={"tool.offset.z": 0.2})
    start = env.arms[0].truth
    assert start.ee_pos[0, 2] == pytest.approx(0.05, abs=1e-3)
    log = drive(env, [0, 0, 0, np.radians(20)], 1.5)
    assert angle_between(log["ee_quat_xyzw"][-1], start.ee_quat_xyzw) == pytest.approx(
        np.radians(30), abs=0.01
    )
    assert distance(log["ee_pos"], start.ee_pos).max() < 1e-3


def test_twist_is_the_derivative_of_the_pose(controller, tmp_path):
    env = make("sandbox", controller=controller, **six_joints(tmp_path))
    log = drive(env, [0.05, 0, 0, 0, 0, 1], 0.8)
    pos, quat = log["ee_pos"], log["ee_quat_xyzw"]
    derivative = rotations.pose_error(pos[2:], quat[2:], pos[:-2], quat[:-2]) / 0.04
    np.testing.assert_allclose(log["ee_twist"][21:-1], derivative[20:], atol=0.01)


@pytest.mark.parametrize("home", ["0 1.2 0 0 1 0", "0 0.4 1.4 0 0 0", "0 1.2 0 0 0 0"])
def test_singularity_is_calm_and_is_left_again(controller, home, tmp_path):
    env = make("sandbox", controller=controller, **six_joints(tmp_path, base="", home=home))
    for twist in ([0.2, 0, 0.1], [0, 0, 0, 0.5, 0, 0], [0, 0.1, 0, 0, 0, 0.5]):
        env.reset()
        torque = drive(env, twist, 3)["joint_torque"]
        assert (abs(torque) <= 80).all()
        assert abs(np.diff(torque[-40:], 2, axis=0)).mean() < 0.2  # chatter alternates each step
    env.reset()
    out = drive(env, [0.2, 0, 0.1], 1)["ee_pos"][-1]
    drive(env, [-0.1, 0, -0.05], 2)
    log = drive(env, seconds=2)
    assert distance(log["ee_pos"][-1], log["target_pos"][-1]) < 1e-3
    # It goes back along the line asked for, though slowly while it is near the singularity.
    back, line = log["ee_pos"][-1] - out, np.array([-2, 0, -1]) / np.sqrt(5)
    assert back @ line > 0.1 and distance(back, (back @ line) * line) < 0.01
    assert abs(log["joint_vel"][-1]).max() < 0.05


@pytest.mark.parametrize(
    "twist", [[0.3, 0, 0], [0, 0, -0.3], [0, 0, 0, 0, 0, 1.5]], ids=["reach", "table", "limit"]
)
def test_nothing_winds_up(controller, twist, tmp_path):
    # With a seventh joint, the others would take over from the one at its limit.
    robot = six_joints(tmp_path, base="", tool='pos="0 0 0.05"') if len(twist) == 6 else {}
    env, twist = make("sandbox", controller=controller, **robot), np.pad(twist, (0, 6 - len(twist)))
    log = drive(env, twist, 10)
    assert abs(log["joint_vel"][-25:]).max() < 0.02
    assert distance(log["target_pos"], log["ee_pos"]).max() < 0.035
    back = drive(env, -twist / 3, 0.2)["ee_twist"][-1]
    assert back @ -twist / 3 > 0.5 * (twist @ twist) / 9


def test_the_elbow_stops_short_of_straight(controller):
    env = make("sandbox", controller=controller)
    log = drive(env, [0.5], 3)
    assert log["limit"][-1] == Limit.SINGULARITY and 0.1 < log["joint_pos"][:, 3].min() < 0.5


def test_a_pinned_joint_does_not_bend_the_path(controller, tmp_path):
    robot = our_arm(
        tmp_path,
        (
            'name="joint1" axis="0 0 1" range="-2.95 2.95"',
            'name="joint1" axis="0 0 1" range="-0.1 0.1"',
        ),
    )
    env = make("sandbox", controller=controller, **robot)
    start, log = env.arms[0].truth.ee_pos[0], drive(env, [0, 0.2], 1.5)
    line = start + np.outer(0.004 * np.arange(1, 76), [0, 1, 0])
    assert Limit.JOINT_POSITION in log["limit"] and 0.09 < log["joint_pos"][:, 0].max() < 0.1
    assert distance(log["ee_pos"], line).max() < 0.005
    assert (abs(log["joint_vel"]) <= env.arms[0].limits.speed).all()


def test_speed_limits_hold_at_full_command(controller):
    env = make("sandbox", controller=controller)
    log = drive(env, [0, 1, 0, 0, 0, -3], 0.5)
    assert 0.9 < (abs(log["joint_vel"]) / env.arms[0].limits.speed).max() < 1.03


def test_posture_moves_the_elbow_and_not_the_tool(controller):
    env = make("sandbox", controller=controller)
    arm, elbow = env.arms[0], env.scene.link_names.index("forearm")
    start, before = arm.truth.ee_pos, env.sim.link_poses()[0, elbow, :3]
    arm["posture"] = arm["posture"] + np.array([0, 0, 0.5, 0, 0, 0, 0], np.float32)
    assert distance(drive(env, seconds=3)["ee_pos"], start).max() < 1e-3
    assert distance(env.sim.link_poses()[0, elbow, :3], before) > 0.02


def test_osc_presses_with_the_wrench_asked_for():
    env = make("sandbox", controller="osc")
    drive(env, [0, 0, -0.22], 1)
    env.configure({"osc.force_axes.z": True, "osc.wrench.z": -15.0})
    assert drive(env, seconds=3)["contact_force"][-1, 2] == pytest.approx(15, abs=1)


def test_a_swap_in_motion_keeps_to_the_path():
    env, tool = make("sandbox"), []
    for controller in ("ik", "osc", "ik"):
        env.set_controller(controller)
        tool += list(drive(env, [0, 0.25, 0.05], 0.4)["ee_pos"])
    line = env.arms[0].home.ee_pos + np.outer(0.02 * np.arange(1, 61), [0, 0.25, 0.05])
    assert distance(np.array(tool), line)[15:].max() < 0.002
