import numpy as np
import pytest
from support import our_arm, six_joints

from motrix_workbench.loop import commands as c


def jog(run, keys, seconds):
    return run.run(seconds, c.Keys("tab", frozenset(keys))).reason


def test_free_motion_names_no_obstacle(bench, controller):
    run = bench(controller=[controller])
    assert run.run().reason.cause == "no_input"
    run.send(c.Set("teleop.speed", 0.6))
    assert {jog(run, key, 0.02).cause for key in "wasdqezxcv" for _ in range(15)} == {"none"}
    run.drag([0.35, 0.3, 0.4], seconds=0)
    assert {run.run().reason.cause for _ in range(80)} == {"none", "no_input"}
    assert run.send(c.Pause()).reason.cause == "paused"


def test_carrying_a_cube_is_no_contact(bench):
    run = bench(env="lift")
    run.grasp_and_lift()
    assert run.holds_cube() and jog(run, "w", 6).cause == "out_of_reach"


def test_contact(bench, controller):
    reason = jog(bench(env="sandbox", controller=[controller]), "e", 3)
    assert reason.cause == "contact" and "finger presses on table" in reason.text
    assert reason.point[2] == pytest.approx(0, abs=0.005)


def test_out_of_reach(bench, controller):
    assert jog(bench(controller=[controller]), "w", 4).cause == "out_of_reach"


def test_wrist_singularity(bench, controller, tmp_path):
    run = bench(
        controller=[controller], **six_joints(tmp_path, base="", tool="", home="0 0.4 1.4 0 0.5 0")
    )
    assert jog(run, "g", 3).cause == "singularity"


def test_joint_limit(bench, controller, tmp_path):
    run = bench(
        controller=[controller],
        **six_joints(tmp_path, base="", tool="", home="0 0.4 1.4 0 1.34 2.8"),
    )
    reason = jog(run, "v", 2)
    assert (reason.cause, reason.joint) == (
        "joint_limit",
        5,
    ) and "j6 is at its upper" in reason.text


def test_speed_limit(bench, controller, tmp_path):
    run = bench(
        controller=[controller], **our_arm(tmp_path, ('joint4" data="2.5', 'joint4" data="0.1'))
    )
    reason = jog(run, "w", 1)
    assert (reason.cause, reason.joint) == ("speed_limit", 3)
    elbow = run.frame.link_poses[run.session.layout.links.index("forearm"), :3]
    np.testing.assert_allclose(reason.point, elbow, atol=1e-3)


def test_torque_limit(bench, controller, tmp_path):
    run = bench(
        controller=[controller], **our_arm(tmp_path, ('forcerange="-70 70"', 'forcerange="-22 22"'))
    )
    run.send(c.Set("faults.payload", 4.5))
    reason = jog(run, "q", 0.4)
    assert reason.cause == "torque_limit" and "joint4" in reason.text


def test_divergence_pauses_and_reset_recovers(bench):
    run = bench()
    run.run()
    run.env.sim.set_state(run.env.sim.dof_pos, np.full_like(run.env.sim.dof_vel, np.nan))
    frame = run.run()
    assert frame.paused and frame.reason.cause == "diverged" and np.isfinite(frame.link_poses).all()
    assert not run.send(c.Reset()).paused and jog(run, "w", 0.3).cause == "none"


def test_an_obstacle_stays_named_for_a_moment_after_the_key_is_let_go(bench):
    run, forward = bench(env="sandbox"), c.Keys("tab", frozenset("w"))
    assert run.run(5, forward).reason.cause == "out_of_reach"
    assert run.run(1.5).reason.cause == "out_of_reach"
    assert run.run(1).reason.cause == "no_input"
    assert run.run(0.5, forward).reason.cause == "out_of_reach"
    assert run.send(c.Leave("tab"), c.Reset()).reason.cause == "no_input"
