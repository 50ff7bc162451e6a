"""`--mirror`: a live arm, read in a process of its own."""

import json
from contextlib import closing

import numpy as np
import pytest
from support import EXAMPLES, Bench

from motrix_workbench.loop import commands as c
from motrix_workbench.loop import mirror
from motrix_workbench.recording.logs import read_log

# What it gives is in a file: an empty one is a pulled cable, and `null` is silence.
SOURCE = """
import json, pathlib, time
class Arm:
    def __init__(self, file): self.file = pathlib.Path(file)
    def read(self):
        time.sleep(0.005)
        if not (text := self.file.read_text()): raise OSError("the cable is out")
        return json.loads(text)
"""
BENT = {"pan": 0.5, "lift": 0.4, "elbow": 1.4, "twist": 0.0, "flex": 1.2, "roll": 0.0}


@pytest.fixture
def live(arm, tmp_path):
    (tmp_path / "source.py").write_text(SOURCE)

    def say(values):
        (tmp_path / "draft").write_text(values if isinstance(values, str) else json.dumps(values))
        (tmp_path / "draft").replace(tmp_path / "state")

    say(BENT | {"pan_command": 0.7})
    source = f"{tmp_path / 'source.py'}:Arm,file={tmp_path / 'state'}"
    run = Bench(robot=str(arm), ee=["tip"], mirror=source, record=tmp_path / "live.mcap")
    with closing(run.session):
        run.send(c.Pause(True))  # which leaves the processor to the source's start
        run.until(lambda: run.frame.views.measured is not None, seconds=180)
        run.send(c.Pause(False))
        yield run, say


def ghost_of(run, values):
    return run.env.kinematics.link_poses(np.array([list(values.values())], np.float32))[0]


def test_the_ghost_its_limits_its_past_and_its_recording(live, arm, scene, tmp_path):
    run, say = live
    run.run(1.0, c.Watch("test", frozenset({"jacobian"})))
    run.until(lambda: run.value("sim_minus_measured.joint_pos.pan") == pytest.approx(200, abs=2))
    earlier, (_, jacobian) = (
        run.frame.time,
        run.env.kinematics.tool(scene.chains[0], np.array([list(BENT.values())])),
    )
    np.testing.assert_allclose(run.frame.views.measured, ghost_of(run, BENT), atol=1e-5)
    np.testing.assert_allclose(run.frame.views.jacobian[0].world, jacobian[0], atol=1e-5)
    say(BENT | {"roll": 3.1})
    run.until(lambda: "the measured roll is at its upper end" in run.frame.reason.text)
    say(BENT | {"flex": 0.0})
    run.until(lambda: run.frame.reason.cause == "singularity")
    past = run.send(c.Scrub(earlier))
    np.testing.assert_allclose(past.views.measured, ghost_of(run, BENT), atol=1e-5)

    run.session.close()
    log = read_log(tmp_path / "live.mcap", scene.robot)
    assert (log.position[0, 0], log.command[0, 0], log.position[-1, 4]) == (0.5, np.float32(0.7), 0)
    replay = Bench(replay=tmp_path / "live.mcap")
    shown = replay.send(c.Scrub(earlier)).views.measured
    np.testing.assert_allclose(shown, ghost_of(run, BENT), atol=1e-5)


def test_a_silent_source_is_stale_until_it_returns(live):
    run, say = live
    assert mirror.STALE_AFTER + run.env.ctrl_dt < 0.5
    faults = {"null": "nothing has come for", "": "cable is out", "{": "JSON", '{"a": 1}': "'a'"}
    for text, cause in faults.items():
        say(text)
        run.until(lambda cause=cause: cause in run.frame.reason.text)
        assert run.frame.reason.cause == "stale" and run.frame.views.measured is None
        assert np.isnan(run.value("measured.joint_pos.pan"))
        say(BENT)
        run.until(lambda: run.frame.views.measured is not None)
    assert not run.errors


def test_the_example():
    assert len((EXAMPLES / "mirror.py").read_text().splitlines()) < 20
    run = Bench(env="sandbox", mirror=f"{EXAMPLES / 'mirror.py'}:Arm", controller=["osc"])
    with closing(run.session):
        run.until(lambda: abs(run.frame.arms[0].joint_pos[0]) > 0.3)
        assert run.frame.decider == "mirror" and not run.errors
