"""Typed places, named poses, and which arm and axes the keys drive."""

import numpy as np
from scipy.spatial.transform import Rotation
from support import angle_between, two_arms

from motrix_workbench.loop import commands as c
from motrix_workbench.loop.places import read_place, spell_pose

AT_REST = (0.0,) * 6


def test_a_spelled_pose_reads_back_and_its_angles_are_a_urdf_s():
    rng = np.random.default_rng(0)
    angles = rng.uniform(-180, 180, (200, 3))
    angles[:40, 1] = np.repeat([90, -90], 20)
    for turn in angles:
        quat = Rotation.from_euler("xyz", turn, degrees=True).as_quat()
        typed = read_place(f"[0.1, -0.2, 3e-1] {turn[0]}° {turn[1]}° {turn[2]}°")
        again = read_place(spell_pose(np.concatenate([typed.pos, quat]).astype(np.float32)))
        assert angle_between(typed.quat_xyzw, quat) < 1e-6
        assert angle_between(again.quat_xyzw, quat) < np.radians(0.15)
        np.testing.assert_allclose(again.pos, [0.1, -0.2, 0.3])


def test_a_typed_pose_takes_the_arm_from_another_decider(bench):
    run = bench()
    run.switch("hold")
    run.send(c.GoTo("tab", "0.4 0.1 0.3 180 0 150"))
    frame = run.run(2)
    turn = Rotation.from_euler("xyz", [180, 0, 150], degrees=True).as_quat()
    np.testing.assert_allclose(run.tool, [0.4, 0.1, 0.3], atol=1e-3)
    assert angle_between(frame.arms[0].tool_pose[3:], turn) < 3e-3
    run.send(c.GoTo("tab", "0.4, 0.1, 0.35"))
    assert angle_between(run.run(0.8).arms[0].tool_pose[3:], turn) < 3e-3
    assert (frame.decider, frame.controller) == ("teleop", "ik")


def test_typed_joint_values_are_reached_and_saved_as_such(bench):
    run = bench()
    wanted = run.frame.arms[0].joint_pos + 0.2
    run.send(c.GoTo("tab", f"joints {wanted}"))
    np.testing.assert_allclose(run.run(1.5).arms[0].joint_pos, wanted, atol=2e-3)
    assert run.send(c.SavePose("bent")).poses["bent"].startswith("joints ")


def test_a_named_pose_is_returned_to_also_from_a_preset(bench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = bench()
    home = run.tool
    run.drag([0.4, -0.1, 0.3], seconds=1)
    run.send(c.SavePose("over the bin"), c.SavePose("spare"), c.ForgetPose("spare"))
    run.send(c.SavePreset(), c.GoTo("tab", "home"))
    run.run(1)
    np.testing.assert_allclose(run.tool, home, atol=1e-3)

    later = bench(config=list(tmp_path.glob("*.toml")))
    assert list(later.send(c.GoTo("tab", "over the bin")).poses) == ["over the bin"]
    later.run(1)
    np.testing.assert_allclose(later.tool, [0.4, -0.1, 0.3], atol=1e-3)


def test_a_bad_place_is_named_and_moves_nothing(bench):
    run = bench()
    start = run.target
    for command, complaint in [
        (c.GoTo("tab", ""), "0 numbers"),
        (c.GoTo("tab", "0.4 0.1"), "2 numbers"),
        (c.GoTo("tab", "0,4 0,1 0,3 x"), "is no place"),
        (c.GoTo("tab", "0.4 nan 0.3"), "not within"),
        (c.GoTo("tab", "0 0.5 0 1.2 0 1 0"), "joints"),
        (c.GoTo("tab", "joints 0 0"), "7 joints"),
        (c.GoTo("tab", "joints 0 90 0 0 0 0 0"), "joint2 goes from"),
        (c.GoTo("tab", "arm 2: 0.4 0 0.3"), "no arm 2"),
        (c.GoTo("tab", "hom"), "home"),
        (c.SavePose("home"), "will not do"),
        (c.SavePose("1 2 3"), "will not do"),
    ]:
        frame = run.send(command)
        assert complaint in run.errors.pop().text
    assert (run.target == start).all() and frame.controller == "ik"


def test_keys_and_a_local_pad_move_along_the_view(bench):
    run = bench()
    run.send(c.NextFrame(), c.NextFrame(), c.Facing("tab", np.pi / 2))
    run.send(c.Pad("pad 1", AT_REST, frozenset()))
    assert run.session.settings["teleop.frame"] == "view"
    stick_left = c.Pad("pad 1", (-1.0, *AT_REST[1:]), frozenset())
    for held, way in [
        (c.Keys("tab", frozenset("w")), [0, 1, 0]),
        (stick_left, [-1, 0, 0]),
        (c.Nudge("terminal", "w"), [1, 0, 0]),  # it draws the world with x up
    ]:
        start = run.target
        run.run(0.1, held)
        run.run(0.3)
        moved = run.target - start
        np.testing.assert_allclose(moved / np.linalg.norm(moved), way, atol=1e-3)


def test_a_key_and_a_button_switch_the_arm_and_a_pose_keeps_its_own(bench, tmp_path):
    run = bench(**two_arms(tmp_path))

    def heights():
        return np.array([arm.target_pose[2] for arm in run.frame.arms])

    start = heights()
    run.send(c.ACTIONS["next_arm"].command, c.SavePose("right low"))
    run.run(0.3, c.Keys("tab", frozenset("q")))
    run.run(0.3)
    assert heights()[0] == start[0] and heights()[1] > start[1] + 0.02
    run.send(c.Pad("pad", AT_REST, frozenset()), c.Pad("pad", AT_REST, frozenset("b")))
    assert run.session.settings["teleop.arm"] == 1
    run.send(c.GoTo("tab", "right low"))
    run.run(1)
    np.testing.assert_allclose(heights(), start, atol=1e-3)
