import os
import shutil
import signal
import threading

import numpy as np
import psutil
import pytest
from support import EXAMPLES

from motrix_workbench.loop import commands as c

PROPORTIONAL = f"{EXAMPLES}/decider.py:Proportional"
DECIDER = """
import time
import numpy as np

class Mine:
    def reset(self, env_ids): pass
    def act(self, obs): return {}
"""


def write_decider(path, returns):
    path.write_text(DECIDER.format(returns))
    return f"{path}:Mine"


def test_every_switch_keeps_the_cube(bench):
    run = bench(env="lift")
    run.send(c.Set("mpc.lockstep", True), c.Set("loop.auto_reset", False))
    run.grasp_and_lift()
    for decider in ("policy", "mpc", "teleop"):  # loaded once, so that each switch is at once
        run.switch(decider)
    for decider in ("policy", "teleop", "mpc", "policy", "mpc", "teleop"):
        quat = tuple(run.frame.arms[0].target_pose[3:])
        left_behind = c.Drag("tab", tuple(run.tool + np.array([0, 0, 0.4])), quat, held=False)
        for command in (left_behind, c.SetDecider(decider)):
            run.session.handle(command)
        frame = run.run()
        assert frame.decider == decider and frame.events[-1].kind == "mark"
        assert np.linalg.norm(frame.arms[0].gizmo_pose[:3] - run.tool) < 0.03
        for controller in ("osc", "ik"):
            assert run.send(c.SetController(controller)).controller == controller
            run.run(0.2)
            assert run.holds_cube(), (decider, controller)
    assert not run.errors


def test_takeover_by_pad_is_flagged_and_hands_back(bench):
    run = bench(decider=[PROPORTIONAL])
    stick = c.Pad("pad", (0, -1, 0, 0, 0, 0), frozenset())
    run.send(c.Pad("pad", (0,) * 6, frozenset()))
    frame = run.run(2, stick)
    assert frame.success and not frame.takeover
    assert frame.pad.axes[1] == -1 and "Hold RB" in frame.pad.note
    frame = run.run(0.4, c.Pad("pad", stick.axes, frozenset({"rb"})))
    assert frame.takeover and run.value("loop.takeover") == 1 and frame.driver == "pad"
    assert run.tool[0] > frame.goal_pos[0] + 0.08
    frame = run.run(2, stick)
    assert frame.success and run.value("loop.takeover") == 0


def test_takeover_by_gizmo_and_no_reset_under_a_persons_hands(bench):
    run = bench(decider=[PROPORTIONAL])
    pose = (0.4, 0.2, 0.4), tuple(run.frame.arms[0].target_pose[3:])
    run.send(c.Drag("tab", *pose, held=True))
    frame = run.run(8)
    assert frame.takeover and frame.episode == 1
    np.testing.assert_allclose(run.tool, pose[0], atol=1e-3)
    run.send(c.Drag("tab", *pose, held=False))
    assert run.run(3).success and not run.frame.takeover and run.frame.episode == 1
    assert run.run(3).episode == 2


def test_pad_buttons_switch(bench):
    run = bench()
    neutral = c.Pad("pad", (0,) * 6, frozenset())
    run.send(neutral, c.Pad("pad", neutral.axes, frozenset("by")))
    run.until(lambda: run.frame.decider == "policy")
    assert run.frame.controller == "osc"


@pytest.mark.parametrize(
    ("returns", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("np.full((1, 7), np.nan)", "nan"),
        ("np.zeros(3)", "(1, 7), not (3,)"),
        ("exit(1)", "SystemExit"),
    ],
)
def test_a_failing_decider_is_replaced_by_hold(bench, tmp_path, returns, message):
    spec = write_decider(tmp_path / "mine.py", returns)
    run = bench(decider=["teleop", spec])
    run.drag([0.5, 0.1, 0.3])
    run.send(c.SetDecider(spec))
    run.until(lambda: run.errors)
    assert message in run.errors[0].text and run.run(0.2).decider == "hold"
    assert returns != "1 / 0" or "mine.py" in run.errors[0].detail
    np.testing.assert_allclose(run.tool, [0.5, 0.1, 0.3], atol=1e-3)


def test_a_decider_reloads_and_survives_a_syntax_error(bench, tmp_path):
    run = bench(env="sandbox", decider=[write_decider(tmp_path / "mine.py", "np.zeros((1, 7))")])
    write_decider(tmp_path / "mine.py", "np.zeros((1, 7)")
    run.until(lambda: run.frame.decider == "hold")
    assert "SyntaxError" in run.errors[0].text and "mine.py" in run.errors[0].detail
    write_decider(tmp_path / "mine.py", "np.eye(1, 7) / 100")
    run.until(lambda: run.value("action.vx") > 0)
    assert run.frame.episode == 1


def test_a_broken_decider_is_named_and_resumes_although_its_button_was_clicked(bench, tmp_path):
    spec = write_decider(tmp_path / "mine.py", "np.zeros((1, 7))")
    run = bench(env="sandbox", decider=[spec])
    write_decider(tmp_path / "mine.py", "np.zeros((1, 7)")
    run.until(lambda: run.frame.decider == "hold")
    run.send(c.SetDecider(spec))
    run.until(lambda: len(run.errors) == 2)
    assert "mine.py:Mine did not load" in run.run().reason.text
    write_decider(tmp_path / "mine.py", "np.zeros((1, 7))")
    run.until(lambda: run.frame.decider == spec)
    assert run.run().reason.cause == "no_input"


def test_a_start_goes_on_under_hold_while_a_deciders_file_hangs(bench, tmp_path):
    (tmp_path / "mine.py").write_text("while True: pass")
    run = bench(env="sandbox", decider=["mine.py:Mine"])
    run.until(lambda: "still loading, at mine.py:1" in run.frame.warning)
    assert run.frame.decider == "hold"
    write_decider(tmp_path / "mine.py", "np.zeros((1, 7))")
    run.until(lambda: run.frame.decider == "mine.py:Mine")
    run.until(lambda: "loader" not in [thread.name for thread in threading.enumerate()])


def test_a_controller_reloads_and_falls_back_when_it_raises(bench, tmp_path):
    path = shutil.copy(EXAMPLES / "controller.py", tmp_path / "law.py")
    run = bench(controller=[f"{path}:PseudoInverse"])
    run.drag([0.5, 0.1, 0.3])
    source = path.read_text()
    path.write_text(source + "def (")
    run.until(lambda: run.errors)
    assert "SyntaxError" in run.errors[0].text and run.frame.controller.endswith("PseudoInverse")
    path.write_text(source.replace("20 * error", "20 * errror"))
    run.until(lambda: run.frame.controller == "ik")
    assert "errror" in run.errors[1].detail and not run.run().paused
    np.testing.assert_allclose(run.tool, [0.5, 0.1, 0.3], atol=1e-3)


def test_an_overrun_is_shown(bench, tmp_path):
    run = bench(
        decider=[write_decider(tmp_path / "slow.py", "time.sleep(0.03) or np.zeros((1, 7))")]
    )
    assert "overruns its tick" in run.run(0.1).warning and run.value("loop.decision") >= 30


@pytest.mark.skipif(not psutil.POSIX, reason="stops a process with a signal")
def test_a_stalled_planner_is_named_and_a_killed_one_is_replaced_by_hold(bench):
    run = bench()
    run.send(c.Watch("test", frozenset({"plan"})), c.Set("loop.auto_reset", False))
    run.until(lambda: run.frame.views.plan)
    assert run.frame.decider == "teleop" and run.frame.reason.cause == "no_input"  # only a preview
    run.switch("mpc")
    planner = next(
        child
        for child in psutil.Process().children()
        if "spawn_main" in " ".join(child.cmdline()) or "mpc" in " ".join(child.cmdline())
    )
    os.kill(planner.pid, signal.SIGSTOP)
    run.until(lambda: run.frame.reason.cause == "stale_plan")
    assert "lockstep" in run.frame.reason.text
    planner.kill()
    run.until(lambda: run.frame.decider == "hold")
    assert "mpc" in run.errors[0].text
