"""Live, paused, looking back and replaying: a frame says what is so."""

from pathlib import Path

import numpy as np
import pytest

from motrix_workbench.loop import commands as c

DOWN = c.Keys("tab", frozenset("e"))
LEAVES = """
import sys
from motrix_workbench.envs import IkTerm, Task

class Controller(IkTerm):
    def process(self, actions):
        sys.exit(3)

class InStep(Task):
    def achieved(self, truth):
        sys.exit(3)

class InReset(Task):
    def reset(self, rng, dof_pos):
        if self.env.memory.get("steps", [0])[0]:
            sys.exit(3)
        return {}
"""


class Pane:
    """Keeps what frames tell only when it changes, as a panel does."""

    def __init__(self, run):
        self.run, self.settings, self.marks = run, run.frame.settings, ()

    def send(self, *commands):
        frame = self.run.send(*commands)
        self.settings = frame.settings or self.settings
        if getattr(frame, "marks", None) is not None:
            self.marks = frame.marks
        return frame


@pytest.mark.parametrize("seed", range(4))
def test_each_frame_has_the_settings_in_use(bench, seed):
    rng, run = np.random.default_rng(seed), bench()
    pane, edits = Pane(run), {}
    for _ in range(120):
        name = str(rng.choice(["ik.gain", "osc.damping_ratio", "teleop.speed"]))
        edit = c.Set(name, round(rng.uniform(0.5, 1), 3))
        scrub = c.Scrub(rng.uniform(0, run.frame.timeline[1]))
        choices = [edit, edit, scrub, scrub, c.Scrub(None), c.Pause(False), c.GoOn(), c.Step()]
        choices += [
            c.Reset(),
            c.SetController(),
            c.Set("ik.gain", -1.0),
            c.Keys("tab", frozenset()),
        ]
        command = choices[rng.integers(len(choices))]
        was_looking_back = run.frame.scrubbing
        pane.send(command)
        assert pane.settings == run.session.settings.values()
        edits = edits if was_looking_back else {}
        if command is edit:
            edits[name] = edit.value
        assert edits.items() <= pane.settings.items()  # what was set in the past is not lost
        kept = run.session.run.timeline.moments[-1]
        assert run.frame.paused or kept.settings.items() <= pane.settings.items()


def test_step_goes_one_tick_on_from_the_moment_shown(bench):
    run = bench()
    frames = [run.send(DOWN) for _ in range(20)]
    run.send(c.Scrub(0.36))
    for frame in frames[18:]:
        stepped = run.send(c.Step())
        assert stepped.time == frame.time and stepped.mode == "looking_back"
        np.testing.assert_allclose(stepped.link_poses, frame.link_poses, atol=1e-6)
    assert (run.send(c.Step()).time, run.frame.mode) == (0.42, "paused")


def test_marks_stay_and_a_choice_is_marked_where_it_begins_to_hold(bench):
    run = bench()
    pane = Pane(run)
    run.run(0.4)
    pane.send(c.Shove())
    pane.send(c.Scrub(0.1))
    pane.send(c.SetDecider("hold"))
    pane.send(c.Pause(False))
    later = [(mark.time, mark.text) for mark in pane.marks if mark.time]
    assert later == [(0.4, "Shoved the tool"), (0.42, "Decider: hold")]
    pane.send(c.Scrub(0.2), c.Set("ik.gain", 5.0), c.GoOn())
    later = {(mark.time, mark.text) for mark in pane.marks if mark.time}
    assert later == {(0.2, "ik.gain = 5"), (0.2, "Went on from 0.20 s")}


@pytest.mark.parametrize("jump", [[c.Reset()], [c.Scrub(0.0), c.GoOn()]], ids=["reset", "rewind"])
def test_a_jump_ends_the_drag_that_is_under_way(bench, jump):
    run = bench()
    home, quat = run.tool, tuple(map(float, run.frame.arms[0].target_pose[3:]))
    there = tuple(map(float, home + np.array([0, 0.1, 0])))
    run.run(0.3, c.Drag("tab", there, quat, held=True))
    run.send(*jump)
    run.run(0.1, c.Drag("tab", there, quat, held=True))
    run.drag(there, seconds=0.3)
    np.testing.assert_allclose(run.tool, home, atol=2e-3)
    run.drag(there, seconds=0.8)
    np.testing.assert_allclose(run.tool, there, atol=2e-3)


def test_a_replay_shows_what_the_live_run_showed(bench):
    live = bench(record=Path("r.mcap"), decider=["policy"], controller=["osc"])
    frames = [live.run() for _ in range(10)]
    frames.append(live.send(c.SetDecider("teleop"), c.SetController("ik"), c.Set("nothing", 1)))
    live.session.handle(c.Set("teleop.speed", 1.0))
    frames += [live.send(DOWN) for _ in range(60)]
    live.session.close()
    assert frames[-1].reason.cause not in ("none", "no_input")

    run = bench(replay=Path("r.mcap"))
    first = run.frame
    for frame in frames:
        again = run.run()
        for name in ("decider", "controller", "driver", "takeover", "episode", "reward", "time"):
            assert getattr(again, name) == getattr(frame, name), name
        assert again.reason.text == frame.reason.text and again.mode == "replaying"
    assert {event.kind for event in run.events} == {"mark"}  # none pops up as a notice
    marks = {(mark.time, mark.text) for mark in first.marks}
    assert {(e.time, e.text) for e in live.events if e.kind != "info"} == marks
    assert run.run().paused and run.send(c.Pause()).time == 0.02  # and from the start again


def test_a_replay_offers_only_what_works(bench):
    live = bench(record=Path("r.mcap"))
    live.run(0.4, DOWN)
    live.session.close()
    run = bench(replay=Path("r.mcap"))
    assert run.send(c.Scrub(0.2), c.Reset(), c.Record()).scrubbing and run.frame.time == 0.2
    assert not list(Path().glob("recording-*"))
    for name, action in c.ACTIONS.items():
        if name != "go_on":
            errors, refused = len(run.errors), name in run.frame.refused
            run.send(c.Scrub(0.2), action.command)
            assert len(run.errors) == errors + refused and run.frame.mode == "replaying", name
    assert run.send(c.SetController("osc"), c.Scrub(0.1)).controller == "osc"
    assert (run.send(c.GoOn()).mode, run.frame.controller) == ("live", "osc")


def test_sys_exit_is_like_any_exception(bench):
    Path("leaves.py").write_text(LEAVES)
    run = bench(controller=["leaves.py:Controller"])
    assert run.run(0.1).controller == "ik" and "SystemExit: 3" in run.errors[0].text
    run = bench(env="leaves.py:InStep")
    assert run.run().paused and "SystemExit: 3" in run.frame.reason.text
    run = bench(env="leaves.py:InReset")
    run.run()
    assert run.send(c.Reset()).episode == 1 and "SystemExit: 3" in run.errors[0].text
