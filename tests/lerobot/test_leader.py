"""LeRobot's own driver of an SO-101 leader, over a serial line to stand-ins for its servos."""

import numpy as np
import pytest
from feetech import Servos

from motrix_workbench import assets
from motrix_workbench.controllers import rotations
from motrix_workbench.deciders.teleop.leader import Leader
from motrix_workbench.deciders.teleop.plugging import Reopening
from motrix_workbench.errors import InputError

pytest.importorskip("lerobot.motors")


@pytest.fixture
def servos(tmp_path):
    servos = Servos(tmp_path)
    yield servos
    servos.unplug()


@pytest.fixture
def led(bench, servos):
    """A run whose leader is read in step with its ticks."""

    def open_run(changes=(), **options):
        run = bench(**options)
        given = servos.options | dict(changes)
        leader = Reopening(lambda: Leader("so101_leader", **given), lambda: run.wall)
        run.session.deciders.person.plug("leader", leader)
        return run

    return open_run


def test_the_same_robot_blends_to_it_from_afar_and_follows_each_joint(led, servos):
    run = led(robot=str(assets.SO_LEADER), settings={"avoid.enabled": False})
    assert "does not answer" in run.run().warning
    path = [run.frame.arms[0].joint_pos]
    far = path[0] + np.where(path[0] > 0, -1, 1) * [1.2, 0.6, 1.0, 1.0, 1.5]
    servos.move(far), servos.plug()
    path += [run.run().arms[0].joint_pos for _ in range(230)]
    speeds = np.diff(path, axis=0) / 0.02
    assert np.abs(speeds).max() < 1.1 and np.abs(np.diff(speeds, axis=0)).max() < 0.1
    np.testing.assert_allclose(path[-1], far, atol=5e-3)
    for wanted in far + 0.2 * np.eye(5):
        servos.move(wanted)
        np.testing.assert_allclose(run.run(0.5).arms[0].joint_pos, wanted, atol=5e-3)

    servos.unplug()
    stopped = run.run(0.2).arms[0].joint_pos
    assert "does not answer" in run.frame.warning and run.frame.driver is None
    servos.move(np.zeros(5))
    np.testing.assert_allclose(run.run(0.5).arms[0].joint_pos, stopped, atol=1e-3)
    servos.plug()
    np.testing.assert_allclose(run.run(5).arms[0].joint_pos, 0, atol=5e-3)


def test_another_robot_moves_its_tool_as_the_leader_does(led, servos):
    servos.plug()
    run = led()
    start = run.frame.arms[0].target_pose
    assert run.run(0.6).driver == "leader"
    np.testing.assert_allclose(run.frame.arms[0].target_pose, start, atol=1e-6)
    # The leader reaches along x. Each joint's axis, and the tool's offset from it.
    joints = [((0, 0, -1), (0.353, 0, 0.164)), ((0, 1, 0), (0.322, 0, 0.110))]
    joints += [((0, 1, 0), (0.294, 0, -0.003)), ((0, 1, 0), (0.159, 0, -0.008))]
    joints += [((-1, 0, 0), (0.098, 0, -0.008))]
    for angles, (axis, lever) in zip(0.1 * np.eye(5), joints, strict=True):
        servos.move(angles)
        pose = run.run(0.6).arms[0].tool_pose
        moved = rotations.pose_error(pose[:3], pose[3:], start[:3], start[3:])
        np.testing.assert_allclose(moved, 0.1 * np.r_[np.cross(axis, lever), axis], atol=3e-3)
    servos.move(angles, opening=0.25)
    assert run.run(0.6).arms[0].grip == pytest.approx(0.25, abs=0.02)


def test_what_is_wrong_with_it_is_said(led, servos):
    servos.plug()
    assert "lerobot-calibrate --teleop.type=so101_leader" in led({"id": "other"}).run().warning
    with pytest.raises(InputError, match="so101_leader"):
        Leader("so101")
    with pytest.raises(InputError, match=r"(?s)port.*Options follow"):
        Leader("so101_leader")
    with pytest.raises(InputError, match="prot"):
        Leader("so101_leader", prot="1", **servos.options)


def test_ticks_go_on_during_a_slow_read(bench, servos):
    servos.plug()
    options = ",".join(f"{name}={value}" for name, value in servos.options.items())
    run = bench(device=[f"lerobot:so101_leader,{options}"])
    run.until(lambda: run.frame.driver == "lerobot:so101_leader", seconds=180)
    servos.delay, reads, time = 0.7, servos.reads, run.frame.time
    run.until(lambda: servos.reads > reads + 2)
    assert run.frame.time - time > 6 * 0.02 and not run.errors  # many ticks to a read
