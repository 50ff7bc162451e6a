from itertools import groupby

import numpy as np
import pytest
from support import our_arm, six_joints

from motrix_workbench.deciders.adapter import Adapter
from motrix_workbench.deciders.catalog import make_decider
from motrix_workbench.diagnostics.reason import Explainer
from motrix_workbench.envs import make
from motrix_workbench.loop import commands as c


@pytest.fixture(params=["ik", "osc", "joint"])
def controller(request):
    """Under `joint`, the law that follows the keys runs outside the env."""
    return request.param


def jog(run, keys, seconds):
    return run.run(seconds, c.Keys("tab", frozenset(keys))).reason


def lines(run, keys, seconds):
    """Each text that the line shows in that time, in order."""
    texts = (jog(run, keys, 0.02).text for _ in range(round(seconds / 0.02)))
    return [text for text, _ in groupby(texts)]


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
    assert reason.cause == "contact" and "left_finger and right_finger press on" in reason.text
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


def test_a_payload_that_is_too_heavy(bench, controller, tmp_path):
    run = bench(
        controller=[controller], **our_arm(tmp_path, ('forcerange="-70 70"', 'forcerange="-22 22"'))
    )
    run.send(c.Set("faults.payload", 4.5))
    reason = jog(run, "q", 0.4)
    assert reason.cause == "too_weak" and "joint4" in reason.text


def test_torque_limit(bench, controller):
    run = bench(controller=[controller])
    run.send(c.Set("plant.damping.joint2", 100.0), c.Set("plant.force_limit.joint2", 25.0))
    reason = jog(run, "s", 0.8)
    assert reason.cause == "torque_limit" and "joint2 is saturated at 25 N m" in reason.text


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


@pytest.mark.parametrize(("keys", "words"), [("e", "Contact: "), ("w", "Out of reach: ")])
def test_the_line_is_steady_and_stays_while_paused(bench, controller, keys, words):
    run = bench(env="sandbox", controller=[controller])
    jog(run, keys, 4.5)
    (line,) = lines(run, keys, 1.5)
    assert line.startswith(words)
    paused = run.send(c.Pause(True)).reason
    assert (paused.text, paused.severity) == (f"Paused. {line}", "warn")


@pytest.mark.parametrize(
    ("controller", "delay", "gain"),
    [("ik", 0.06, "ik.gain"), ("joint", 0.06, "ik.gain"), ("osc", 0.1, "osc.stiffness")],
)
def test_an_oscillation_is_named_with_the_gain_that_ends_it(bench, controller, delay, gain):
    run = bench(env="sandbox", controller=[controller])
    run.send(c.Set("faults.delay", delay))
    jog(run, "a", 0.5)
    assert jog(run, "", 1.5).cause == "oscillation"
    (line,) = lines(run, "", 1)
    assert f"lower {gain}" in line
    for name, value in run.env.settings.values().items():
        if name.startswith(gain):
            run.send(c.Set(name, value / 4))
    assert jog(run, "", 5).cause == "no_input"


def test_holding_still_in_a_takeover_is_put_down_to_the_person(bench):
    run = bench(decider=["policy"])
    run.run(0.1)
    pose = tuple(map(float, run.frame.arms[0].target_pose))
    frame = run.run(1, c.Drag("tab", pose[:3], pose[3:], held=True))
    assert frame.takeover and "you have taken over" in frame.reason.text


class Steady:
    action_kind = "twist"

    def __init__(self, twists):
        self.twists = twists

    def act(self, obs):
        return self.twists


def explained(env, decider, seconds, watched=0):
    """The explainer at the end, and each env's cause at each step."""
    adapter, explainer, causes = Adapter(env), Explainer(env, watched), []
    for _ in range(round(seconds / env.ctrl_dt)):
        env.step(adapter.act(decider, env.state.obs))
        explainer.update(adapter.requests)
        causes.append(explainer.causes())
    return explainer, np.array(causes)


def test_each_env_of_a_batch_has_its_own_cause(controller):
    twists = np.zeros((4, 7))
    twists[1, 1], twists[2, 0], twists[3, 2] = 0.02, 0.2, -0.2
    env = make("sandbox", 4, controller)
    explainer, causes = explained(env, Steady(twists), 3.5, watched=3)
    assert causes[-1].tolist() == ["no_input", "none", "out_of_reach", "contact"]
    assert "right_finger press on" in explainer.reason().text
    explainer.restart([3])
    assert explainer.causes().tolist() == ["no_input", "none", "out_of_reach", "no_input"]


@pytest.mark.parametrize(("delay", "share"), [(0.0, 0), (0.1, 1)])
def test_a_controller_that_swings_under_a_policy_is_told_from_the_policy(delay, share):
    env = make("reach", 8, settings={"faults.delay": delay})
    _, causes = explained(env, make_decider("policy", env), 3)
    assert (causes == "oscillation").any(axis=0).mean() == share


def test_following_a_shaking_input_is_no_oscillation():
    class Shaking(Steady):
        def act(self, obs):
            self.twists = np.roll(self.twists, 1, axis=0)
            return self.twists

    twists = np.zeros((8, 7))
    twists[:, 1] = np.repeat([0.3, -0.3], 4)
    assert "oscillation" not in explained(make("sandbox", 8), Shaking(twists), 2)[1]


def test_a_joint_sent_to_its_end_by_its_own_slider(bench):
    run = bench(env="sandbox")
    run.send(c.MoveJoint("tab", 6, float(run.env.arms[0].limits.upper[6])))
    reason = run.run(3).reason
    assert (reason.cause, reason.joint) == ("joint_limit", 6)


def test_looking_back_shows_the_cause_of_that_time(bench):
    run = bench(env="sandbox")
    jog(run, "w", 4)
    stuck = run.frame.time
    jog(run, "s", 1)
    assert run.send(c.Scrub(stuck)).reason.text.startswith("Looking back. Out of reach")


def test_a_broken_decider_is_named_and_not_the_hold_that_stands_in(bench, tmp_path):
    (path := tmp_path / "mine.py").write_text(
        "class Mine:\n def reset(self, env_ids): pass\n def act(self, obs): return 1 / 0"
    )
    reason = bench(decider=[f"{path}:Mine"]).run(0.5).reason
    assert reason.severity == "bad" and "Mine" in reason.text and "ZeroDivision" in reason.text


@pytest.mark.parametrize("controller", ["ik", "osc", "joint", "native"])
def test_a_motor_that_is_too_weak_is_named_even_once_the_arm_lies_on_the_table(bench, controller):
    run = bench(env="sandbox", controller=[controller])
    run.send(c.Set("plant.force_limit.joint2", 10.0))
    for seconds in (0.4, 1.5):
        reason = run.run(seconds).reason
        assert (reason.cause, reason.joint) == ("too_weak", 1)
        assert reason.text.startswith("Too weak: joint2 needs") and "has 10 N m" in reason.text


@pytest.mark.parametrize("controller", ["ik", "osc", "joint", "native"])
def test_friction_that_stops_the_arm_short_is_named(bench, controller):
    run = bench(env="sandbox", controller=[controller])
    run.send(c.Set("plant.friction.joint2", 30.0), c.Set("plant.force_limit.joint2", 24.0))
    reason = jog(run, "s", 0.8)
    assert (reason.cause, reason.joint) == ("friction", 1)
    assert "joint2 sticks with 30 N m" in reason.text


def test_friction_that_the_model_knows_of_is_not_blamed(bench, controller, tmp_path):
    robot = our_arm(tmp_path, ('<joint damping="0.5"', '<joint frictionloss="4" damping="0.5"'))
    run = bench(env="sandbox", controller=[controller], **robot)
    assert jog(run, "a", 0.6).cause == "none" and run.run(0.6).reason.cause == "no_input"
