"""One motion gives the same figures from every kind of log."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from logs.formats import Bag
from logs.motion import JOINTS, columns_of, write_csv
from support import Bench

from motrix_workbench.diagnostics.following import follow
from motrix_workbench.errors import InputError
from motrix_workbench.log_hints import LogHints
from motrix_workbench.loop import commands as c
from motrix_workbench.recording.logs import read_log


@pytest.fixture(scope="module")
def figures(scene):
    def rms(path, **hints):
        return follow(scene, read_log(path, scene.robot, LogHints(**hints))).rms[0]

    return rms


@pytest.fixture(scope="module")
def as_csv(figures, motion, tmp_path_factory):
    rms = figures(write_csv(tmp_path_factory.mktemp("csv") / "a.csv", columns_of(*motion)))
    return pytest.approx(rms, rel=1e-3)


@pytest.mark.parametrize("release", ["noetic", "foxy", "humble", "jazzy"])
def test_a_controllers_state(figures, as_csv, motion, tmp_path, release):
    time, positions, _ = motion
    bag = Bag(release).controller_states("/arm_controller/controller_state", *motion)
    bag.joint_states("/joint_states", time[::5], positions[::5] + 0.1)  # from a slow republisher
    path = bag.write(tmp_path / ("a.bag" if release == "noetic" else "a"))
    assert figures(path) == as_csv
    for storage in (*path.glob("*.mcap"), *path.glob("*.db3")):
        assert figures(storage) == as_csv


@pytest.mark.parametrize("release", ["noetic", "jazzy"])
def test_joint_states_in_another_order_and_unstamped_commands(
    figures, as_csv, motion, tmp_path, release
):
    time, positions, commands = motion
    names = [f"ur_{name}_joint" for name in reversed(JOINTS)]
    bag = Bag(release).joint_states("/joint_states", time, positions[:, ::-1], names)
    bag.joint_states("/joint_states", time + 0.001, positions[:, :1], ["wheel"])
    bag.joint_states("/joint_commands", time, commands, stamped=False)
    assert figures(bag.write(tmp_path / ("a.bag" if release == "noetic" else "a"))) == as_csv


def test_a_bag_that_is_unclear_or_damaged(figures, as_csv, motion, tmp_path):
    time, positions, commands = motion
    bag = Bag("noetic").joint_states("/follower", time, positions)
    path = bag.joint_states("/leader", time, commands).write(tmp_path / "a.bag")
    with pytest.raises(InputError, match="in /follower and /leader; choose with --topic"):
        figures(path)
    with pytest.raises(InputError, match="'/slip'; choose from: /follower, /leader"):
        figures(path, topic="/slip")
    assert figures(path, command_topic="leader") == as_csv
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(InputError, match=r"a\.bag: it cannot be read as a bag"):
        figures(path)


def test_episodes_of_an_older_dataset_in_percent(scene, as_csv, motion, tmp_path):
    """tests/lerobot has the present format, as LeRobot itself writes it."""
    _, positions, commands = motion
    (tmp_path / "meta").mkdir()
    (tmp_path / "data").mkdir()
    feature = {"shape": [6], "names": {"motors": [f"main_{name}" for name in JOINTS]}}
    info = {"fps": 50, "features": {"observation.state": feature, "action": feature}}
    (tmp_path / "meta" / "info.json").write_text(json.dumps(info))
    for episode in range(2):
        rows = {"episode_index": [episode] * 100, "frame_index": range(100)}
        rows |= {"observation.state": list(positions / 0.031), "action": list(commands / 0.031)}
        pq.write_table(pa.table(rows), tmp_path / "data" / f"episode_{episode}.parquet")
    with pytest.raises(InputError, match="--units deg or --units percent"):
        read_log(tmp_path, scene.robot)
    both, one = (
        read_log(tmp_path, scene.robot, LogHints(units="percent", episode=e)) for e in (None, 1)
    )
    assert both.starts == (0, 100) and follow(scene, both).rms[0] == as_csv
    # The last command of one episode does not reach into the next.
    late = [follow(scene, log, delay=0.1).rms for log in (both, one)]
    np.testing.assert_allclose(*late, rtol=1e-3)


def test_our_own_recording_under_native_is_followed_exactly(arm, scene, tmp_path):
    run = Bench(robot=str(arm), ee=["tip"], controller=["native"], record=tmp_path / "a.mcap")
    for _ in range(2):
        run.run(0.1)
        run.run(0.5, c.Keys("tab", frozenset("wa")))
        run.send(c.Keys("tab", frozenset()), c.Reset())
    run.session.close()
    log = read_log(tmp_path / "a.mcap", scene.robot)
    assert len(log.starts) == 3 and np.ptp(log.position, axis=0).max() > 0.05
    assert follow(scene, log).rms.max() < 2e-4 < follow(scene, log, delay=0.02).rms.max() / 10
