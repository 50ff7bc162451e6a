"""Devices that give a pose or joint positions, read in step with the ticks."""

import numpy as np
import pytest

from motrix_workbench.deciders.teleop import Reading
from motrix_workbench.errors import InputError
from motrix_workbench.loop import commands as c


class Script:
    reading = None

    def read(self):
        return self.reading


def plugged(run, reading):
    run.session.deciders.person.plug("script", script := Script())
    script.reading = reading
    return script


def at(x=0.0, y=0.0, **more):
    return Reading(pose=(5 + x, y, -3, 0, 1, 0, 0), **more)


def joints(run, positions):
    return Reading(joints=dict(zip(run.env.arms[0].spec.joints, positions, strict=True)))


def test_nothing_moves_until_it_has_been_still(bench):
    run = bench()
    script, start = plugged(run, None), run.target
    for step in range(30):
        script.reading = at(y=0.002 * step)
        run.run()
    assert "hold it still" in run.frame.warning and (run.target == start).all()
    assert run.run(0.4).driver == "script"
    script.reading = at(0.05, 0.058)
    run.run(0.6)
    np.testing.assert_allclose(run.tool - start, [0.05, 0, 0], atol=1e-3)


INTERRUPTIONS = {
    "clutch button": ((), at(0.3, buttons={"clutch"})),
    "clutch key": ([c.Nudge("terminal", "0")], at(0.3)),
    "pause": ([c.Pause()], at(0.3)),
    "silence": ((), None),
}


@pytest.mark.parametrize("name", INTERRUPTIONS)
def test_motion_during_an_interruption_is_left_out(bench, name):
    run, (toggle, meanwhile) = bench(), INTERRUPTIONS[name]
    script, start = plugged(run, at()), run.target
    run.run(0.4)
    run.send(*toggle)
    script.reading = meanwhile
    run.run(0.8)
    script.reading = at(0.3)
    run.send(*toggle)
    run.run(0.1)
    script.reading = at(0.3, 0.05)
    run.run(0.6)
    np.testing.assert_allclose(run.tool - start, [0, 0.05, 0], atol=1e-3)


@pytest.mark.parametrize("controller", ["ik", "osc"])
def test_joints_blend_from_afar_and_yield_while_still(bench, controller):
    run = bench(controller=[controller])
    path = [run.frame.arms[0].joint_pos]
    far = path[0] + [1.5, -0.5, 0.8, -0.4, 0.5, 0.3, -1]
    script = plugged(run, joints(run, far))
    path += [run.run().arms[0].joint_pos for _ in range(160)]
    speeds = np.diff(path, axis=0) / 0.02
    assert np.abs(speeds).max() < 1.05 and np.abs(np.diff(speeds, axis=0)).max() < 0.06
    np.testing.assert_allclose(path[-1], far, atol=2e-3)

    there = run.tool
    run.send(c.SetController(controller))
    run.run(0.4, c.Keys("tab", frozenset("e")))
    assert run.run(1).driver is None and run.tool[2] < there[2] - 0.04
    script.reading = joints(run, far + np.eye(7)[6] * 0.1)  # about the tool's own axis
    assert run.run(1.5).controller == controller
    np.testing.assert_allclose(run.tool, there, atol=2e-3)


def test_joints_that_lead_into_the_table_press_gently(bench):
    run = bench(env="lift")
    home = run.frame.arms[0].joint_pos
    script = plugged(run, joints(run, home + np.eye(7)[0] * 0.5))
    run.run(1.5)
    script.reading = joints(run, home + np.array([0.5, 0.8, 0, 0, 0, -0.8, 0]))
    forces = [run.run() and np.linalg.norm(run.env.arms[0]["contact_force"]) for _ in range(150)]
    assert forces[-1] > 10 and max(forces) < 40
    assert not run.env.arms[0]["arm_contact_force"].any()


def test_it_does_not_disturb_another_decider_or_a_foreign_arm(bench):
    run = bench(decider=["hold"])
    script, start = plugged(run, at()), run.target
    run.run(0.4)
    script.reading = at(0.1)
    assert "switch to teleop" in run.run(0.2).warning
    script.reading = Reading(joints={"elbow": 1})
    run.switch("teleop")
    assert "not this arm's" in run.run(0.5).warning and (run.target == start).all()


@pytest.mark.parametrize(
    "parts",
    [
        {"twist": [0] * 3},
        {"pose": [0] * 7},
        {"joints": [0]},
        {"buttons": ["fire"]},
        {"grip": np.inf},
    ],
)
def test_a_wrong_reading_names_its_part(parts):
    with pytest.raises(InputError, match=next(iter(parts))[:-1]):
        Reading(**parts)
