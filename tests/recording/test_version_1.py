"""Release 0.1.0 wrote these files. Every later one must pass on them as they are."""

import csv
from pathlib import Path

import numpy as np
import pytest
from support import command_line, our_arm

from motrix_workbench.loop import commands as c
from motrix_workbench.recording.demos import Demos
from motrix_workbench.recording.export import export
from motrix_workbench.recording.reader import Recording

PLAIN = Path(__file__).with_name("version_1.mcap")
# Of lift: a rewind and a success; a trial; a shove and faults under `joint`; a discard; idling.
EVENTFUL = Path(__file__).with_name("version_1_eventful.mcap")


def test_it_opens_exports_and_goes_on(tmp_path, bench):
    recording = Recording(PLAIN)
    assert (recording.header.version, recording.steps, recording.whole) == (1, 30, True)
    assert export(recording, tmp_path / "old.h5", successes_only=True) == 1
    run = bench(replay=PLAIN)
    frame = run.send(c.Scrub(0.6))
    assert frame.settings["osc.stiffness.z"] == 900
    assert run.tool[0] == pytest.approx(0.525, abs=1e-3)
    run.send(c.GoOn())
    assert run.run(0.2).time > 0.8 and not run.errors


def test_its_attempts_are_found(tmp_path):
    attempts = Demos(Recording(EVENTFUL)).attempts
    assert [(attempt.steps, attempt.verdict) for attempt in attempts] == [
        (15, "abandoned"),
        (15, "success"),
        (5, "partial"),
        (5, "partial"),
        (10, "no success"),
        (5, "discarded"),
        (2, "motionless"),
    ]
    export(Recording(EVENTFUL), tmp_path / "old.csv")
    with (tmp_path / "old.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 25


def test_every_moment_is_shown_as_it_was(bench):
    run = bench(replay=EVENTFUL)
    for moment in Recording(EVENTFUL).moments():
        if moment.stepped:
            frame = run.run()
            tool = [moment.value(f"privileged.ee_pos.{axis}") for axis in "xyz"]
            np.testing.assert_allclose(run.tool, tool, atol=1e-5)
            assert frame.arms[0].joint_torque[1] == moment.value("privileged.joint_torque.joint2")
            assert frame.controller == moment.controller
    run.send(c.Scrub(0.7), c.GoOn())
    assert run.run(0.2).time > 0.9 and not run.errors


def test_a_difference_names_the_release(tmp_path):
    heavier = our_arm(tmp_path, ('mass="2.5"', 'mass="2.6"'))["robot"]
    done = command_line("replay", EVENTFUL, "--verify", "--robot", heavier)
    assert done.returncode == 1 and "release 0.1.0 wrote this file" in done.stdout
