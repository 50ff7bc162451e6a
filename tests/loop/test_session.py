import numpy as np
import pytest

from motrix_workbench.errors import InputError
from motrix_workbench.loop import commands as c
from motrix_workbench.loop.history import History, decimate


def test_pause_step_and_reset(bench):
    run = bench()
    paused = run.send(c.Pause())
    assert paused.paused and run.session.tick() is None
    assert (
        run.send(c.Step()).time == pytest.approx(paused.time + 0.02) and run.session.tick() is None
    )
    goal = run.frame.goal_pos
    assert run.send(c.Reset()).episode == 2 and (run.frame.goal_pos != goal).all()
    run.send(c.Set("loop.speed", 0.5))
    assert run.session.period == 0.04


def test_teleop_never_times_out_and_the_goal_can_be_dragged(bench):
    run = bench()
    run.run(10)
    run.send(c.MoveGoal(tuple(run.tool)))
    assert run.run(0.6).success and run.frame.episode == 1


@pytest.mark.parametrize(
    "command",
    [
        c.Drag("tab", (np.nan, 0, 0), (0, 0, 0, 1), True),
        c.Drag("tab", (0, 0, 0), (0, 0, 0, 0), True),
        c.Drag("tab", (0, 0, 0), (0, 0, 0, 1), True, arm=3),
        c.MoveGoal((0, 0)),
        c.MoveGoal((0, 0, 1e300)),
        c.Grip("tab", float("nan")),
        c.Pad("tab", (np.inf,) * 6, frozenset()),
        c.Set("ik.gain", 99),
        c.Set("ik.gain", "high"),
        c.Set("nothing", 1),
        c.SetController("unlisted.py:Name"),
        c.SetDecider("unlisted.py:Name"),
        c.Shove("moon"),
        c.GoOn(),
    ],
    ids=repr,
)
def test_a_bad_command_is_refused_and_changes_nothing(bench, command):
    run = bench()
    start, settings = run.tool, run.session.settings.values()
    run.send(command)
    assert len(run.errors) == 1 and run.session.settings.values() == settings
    np.testing.assert_allclose(run.run(0.2).arms[0].tool_pose[:3], start, atol=1e-5)


def test_any_setting_at_either_end_keeps_the_run_finite(bench):
    run = bench(controller=["osc"])
    for tunable in run.session.layout.tunables:
        limits = tunable.range
        ends = limits.choices or (
            (True, False) if isinstance(tunable.default, bool) else (limits.low, limits.high)
        )
        for value in (*ends, tunable.default):
            run.send(c.Set(tunable.name, value), c.Keys("tab", frozenset("wc")))
            assert np.isfinite(run.frame.link_poses).all() and not run.errors, (tunable.name, value)
        run.send(c.Reset())


def test_signals_have_names_and_follow_the_controller(bench):
    run = bench(env="lift")
    for controller, action in (("joint", "action.joint3"), ("osc", "action.vx")):
        frame, layout = run.send(c.SetController(controller)), run.session.layout
        names = [signal.name for signal in layout.signals]
        assert len(set(names)) == len(frame.values) and action in names
        assert {name for plot in layout.plots for name in plot.signals} <= set(names)
        assert run.value("privileged.ee_pos.z") == frame.arms[0].tool_pose[2]
        assert run.value("reward.total") == frame.reward


def test_rewinding_and_the_same_actions_give_the_same_states(bench):
    run = bench(env="lift")
    run.grasp_and_lift()
    run.send(c.Set("faults.noise", 0.001))
    moment = run.run(0.2).time

    def carry_on():
        run.run(0.5, c.Keys("tab", frozenset("wc")))
        run.send(c.Keys("tab", frozenset()), c.Shove("cube"), c.Set("faults.delay", 0.02))
        snapshot = run.run(0.2) and run.env.snapshot()
        return snapshot | {"next goal": run.send(c.Reset()).goal_pos}

    first, now = carry_on(), run.frame
    past = run.send(c.Scrub(moment))
    assert past.scrubbing and past.time == moment and run.holds_cube()
    assert past.settings["faults.delay"] == 0
    assert (run.send(c.Scrub(None)).link_poses == now.link_poses).all()
    run.send(c.Scrub(moment))
    run.session.handle(c.GoOn())
    second = carry_on()
    assert first.keys() == second.keys() and all((first[k] == second[k]).all() for k in first)


def test_the_timeline_holds_a_minute_and_no_more(bench):
    run = bench(env="sandbox")
    start, end = run.run(70).timeline
    assert 60 <= end - start < 66 and len(run.session.run.timeline.moments) < 3300


def test_a_preset_round_trips(bench, tmp_path):
    run = bench()
    changes = {"osc.stiffness.z": 300.0, "teleop.frame": "tool", "osc.force_axes.x": True}
    run.send(
        *(c.Set(*change) for change in changes.items()), c.Set("faults.noise", 0.01), c.SavePreset()
    )
    (path,) = tmp_path.glob("preset-*.toml")
    path.write_bytes(
        b"\xef\xbb\xbf" + path.read_bytes().replace(b'"pause"', b'"reset"').replace(b"\n", b"\r\n")
    )
    again = bench(config=[path]).session
    assert again.settings.values() == run.session.settings.values() | {"faults.noise": 0}
    assert again.layout.pad_help["Start (options)"] == "start a new episode"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[osc]\nstifness.z = 1", "osc.stifness.z.*osc.stiffness.z"),
        ("[ik]\ngain = -1", "ik.gain must be from 0 to 50"),
        ("[pad]\na = 'dance'", "dance"),
        ("[pad]\nz = 'pause'", "pad control 'z'"),
        ("version = 2", "version 2"),
        ("[ik", "not valid TOML"),
    ],
)
def test_a_bad_preset_names_the_cause(bench, tmp_path, text, message):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        bench(config=[tmp_path / "p.toml"])


def test_history_is_bounded_keeps_spikes_and_the_abandoned_branch():
    history = History(["a"], dt=0.1)
    for tick in range(5000):
        history.append(tick / 10, np.array([tick == 4321]))
    times, values = history.between(["a", "unknown"], 0, 500)
    assert np.array_equal(times, np.arange(3800, 5000) / 10) and np.isnan(values[:, 1]).all()
    few_times, few = decimate(times, values[:, :1], 50)
    assert len(few) == len(few_times) <= 50 and few.max() == 1
    history.append(430.0, np.array([2]))
    assert history.between(["a"], 429.95, 500)[1].tolist() == [[2]]
    assert history.abandoned.between(["a"], 0, 500)[1].max() == 1
    history.rename(["b", "a"])
    history.append(430.1, np.array([3, 4]))
    newest = history.between(["a", "b"], 429.95, 500)[1]
    np.testing.assert_array_equal(newest, [[2, np.nan], [4, 3]])
    history.rename(["b"])
    history.append(430.2, np.array([5]))
    newest = history.between(["a", "b"], 430.05, 500)[1]
    np.testing.assert_array_equal(newest, [[4, 3], [np.nan, 5]])


def test_costly_views_give_way_to_a_late_tick_but_not_for_long(bench):
    run = bench()
    ghost = run.send(c.Watch("tab", frozenset({"null_space", "jacobian"}))).views.null_space
    late = [run.session.tick(lateness=0.015).views for _ in range(5)]
    assert [views.null_space is ghost for views in late] == [True] * 4 + [False]
    assert late[0].jacobian is not late[1].jacobian  # which feeds plots
