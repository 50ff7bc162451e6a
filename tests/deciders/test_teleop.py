import numpy as np
import pytest
from support import angle_between

from motrix_workbench.controllers import rotations
from motrix_workbench.deciders.teleop import bindings
from motrix_workbench.deciders.teleop.device import shaped
from motrix_workbench.loop import commands as c


def pad(*buttons, source="pad", **axes):
    return c.Pad(source, tuple(axes.get(name, 0.0) for name in c.PAD_AXES), frozenset(buttons))


@pytest.mark.parametrize("controller", ["ik", "osc", "joint"])
def test_gizmo_moves_and_turns_the_tool(bench, controller):
    run = bench(controller=[controller])
    start = run.frame.arms[0].tool_pose
    quat = rotations.integrate(start[3:], np.array([np.pi / 2, 0, 0]))
    frame = run.drag([0.4, 0.1, 0.4], quat, 3)
    np.testing.assert_allclose(run.tool, [0.4, 0.1, 0.4], atol=5e-4)
    fingers = rotations.rotate(frame.arms[0].tool_pose[3:], np.array([0, 0, 1.0]))
    np.testing.assert_allclose(fingers, [0, 1, 0], atol=2e-3)  # from down, +90° about x
    assert frame.reason.cause == "no_input"


def test_a_gizmo_far_away_ends_in_a_calm_stop_and_comes_back(bench, controller):
    run = bench(controller=[controller])
    frame = run.drag([3, 0, 0.3], seconds=3)
    assert frame.reason.cause == "out_of_reach"
    assert abs(run.env.arms[0].truth.joint_vel).max() < 0.01
    far = run.tool
    run.drag([0.45, 0, 0.25], seconds=0.18)
    assert far[0] - run.tool[0] > 0.03


def test_every_key_does_what_the_help_says(bench):
    run = bench()
    for key, meaning in run.session.layout.jog_keys.items():
        if meaning[-2] in "+-":
            run.run(0.3, c.Keys("tab", frozenset(key)))
            twist = run.env.arms[0].truth.ee_twist[0]
            axis = "xyz".index(meaning[-1]) + 3 * meaning.startswith("turn")
            assert abs(twist).argmax() == axis and np.sign(twist[axis]) == int(meaning[-2] + "1")


def test_tool_frame_and_precision(bench):
    run = bench()
    run.send(pad(), pad("left_stick"))
    assert run.session.settings["teleop.frame"] == "tool"
    run.run(0.4, pad("lb", right_y=-1))  # +z of a tool that points down
    np.testing.assert_allclose(run.env.arms[0].truth.ee_twist[0, :3], [0, 0, -0.05], atol=2e-3)


def test_stick_bias_gives_exactly_nothing_and_the_edge_is_continuous(bench):
    run = bench()
    start = run.target
    run.run(60, pad(left_x=0.06, left_y=0.06, right_y=-0.06, lt=0.06))
    assert (run.target == start).all()
    levels = np.array([shaped([x, 0], 0.12)[0] for x in np.linspace(0, 1, 1001)])
    assert levels[:121].max() == 0 and levels[-1] == pytest.approx(1)
    assert np.diff(levels).min() >= 0 and np.diff(levels).max() < 0.003
    assert any(shaped([0.1, 0.1], 0.12))  # the dead zone is round


def test_a_pad_that_connects_off_centre_waits_for_neutral(bench):
    run = bench()
    start = run.target
    assert "Let go" in run.run(1, pad(left_y=-1)).pad.note and (run.target == start).all()
    run.send(pad())
    run.run(0.2, pad(left_y=-1))
    assert run.target[0] > start[0] + 0.04


@pytest.mark.parametrize(
    "held", [pad(left_y=-1), c.Keys("pad", frozenset("w")), c.Nudge("pad", "w")]
)
def test_stale_input_stops_the_target(bench, held):
    run = bench()
    run.send(pad())
    run.run(0.2, held)
    run.run(0.24)
    stopped = run.target
    assert run.run(0.5).driver is None and (run.target == stopped).all() and stopped[0] > 0.47


def test_closing_the_tab_in_a_drag_stops_the_target_and_keeps_the_grip(bench):
    run = bench()
    run.send(c.Grip("tab", 0.5))
    run.run(0.5)
    run.send(c.Drag("tab", (0.45, 0.4, 0.25), tuple(run.frame.arms[0].target_pose[3:]), held=True))
    run.send(c.Leave("tab"))
    stopped = run.target
    assert (
        run.run(0.5).arms[0].grip == pytest.approx(0.5, abs=0.02) and (run.target == stopped).all()
    )


def test_one_source_drives_at_a_time(bench):
    run = bench()
    start, first, second = run.target, c.Keys("tab 1", frozenset("w")), pad(left_x=-1)
    run.send(pad(), first)
    frame = run.run(0.2, second, first)
    assert (
        frame.driver == "tab 1" and "tab 1 drives" in frame.pad.note and run.target[1] == start[1]
    )
    assert (
        run.run(0.2, c.Keys("tab 1", frozenset()), second).driver == "pad" and run.target[1] > 0.03
    )


def test_a_held_terminal_key_toggles_the_grip_once(bench):
    run = bench()
    assert run.run(1, c.Nudge("terminal", "k")).arms[0].grip < 0.05


def test_a_joint_slider_moves_that_joint_alone(bench):
    run = bench()
    wanted = run.frame.arms[0].joint_pos.copy()
    wanted[5] = 0
    run.send(c.MoveJoint("tab", 5, 0.0))
    frame = run.run(2)
    np.testing.assert_allclose(frame.arms[0].joint_pos, wanted, atol=1e-3)
    run.send(c.SetController("osc"))
    assert angle_between(run.run(0.2).arms[0].tool_pose[3:], frame.arms[0].tool_pose[3:]) < 1e-3


def test_help_covers_every_control():
    assert set(bindings.PAD) == {*c.PAD_AXES, *c.PAD_BUTTONS}
    help_text = bindings.pad_help(bindings.pad_bindings({"left_y": "+z"}))
    assert len(help_text) == len(bindings.PAD) and help_text["Left stick up"] == "move along -z"


@pytest.mark.parametrize("lag", [0, 3, 20])
def test_a_pad_that_sdl_and_the_page_both_see_acts_once_a_press(bench, lag):
    local = [pad(source="pad 1")]
    run = bench(local_pads=lambda: local)

    def press(button, times):
        states = ([(button,)] * 3 + [()] * 3) * times
        rest = [()] * (lag + 1)
        for here, there in zip([(), *states, *rest], [*rest, *states, ()], strict=True):
            local[0] = pad(*here, source="pad 1")
            run.send(pad(*there, source="tab 1"))

    press("start", times=1)
    assert run.frame.paused
    press("start", times=2)
    assert run.frame.paused
    press("start", times=1)
    assert not run.frame.paused


def test_two_local_pads_are_not_taken_for_one(bench):
    local = [pad(source="pad 1"), pad(source="pad 2")]
    run = bench(local_pads=lambda: local)
    run.run()
    local[0] = pad("start", source="pad 1")
    assert run.run().paused
    local[1] = pad("start", source="pad 2")
    assert not run.run().paused
