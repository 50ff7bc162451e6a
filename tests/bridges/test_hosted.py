"""MotrixLab's envs in the workbench."""

import json

import numpy as np
import pytest
from bridges.networks import linear_policy
from support import EXAMPLES, command_line

from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.adapter import Adapter
from motrix_workbench.deciders.mpc.settings import MpcSettings
from motrix_workbench.envs import make
from motrix_workbench.errors import InputError, SimulationError
from motrix_workbench.loop import commands as c

pytestmark = pytest.mark.usefixtures("lab")

DELTAS = f"motrixlab:{EXAMPLES / 'motrixlab_direct.py'}:delta-reach"
SHIFT = np.array([0.08, 0.12, -0.1])


def their_tool(env):
    """By the engine, in MotrixLab's own simulation."""
    sim = env.plant.hosted.env.sim
    sim._model.forward_kinematic(sim._data)
    return sim._model.get_site("tool").get_position(sim._data)[0]


@pytest.mark.parametrize("controller", ["native", "ik"])
@pytest.mark.parametrize("name", ["delta-reach", "soft-arm", "integrating", "stock-arm"])
def test_the_gizmo_drives_it_to_a_target(bench, name, controller):
    run = bench(env=f"motrixlab:{name}", controller=[controller])
    assert (run.frame.controller, run.session.layout.unavailable.keys()) == (controller, {"policy"})
    start = their_tool(run.env)
    run.run(0.6)
    assert np.linalg.norm(their_tool(run.env) - start) < 2e-3
    run.drag(start + SHIFT, seconds=1.5 * 0.02 / run.env.ctrl_dt)
    assert np.linalg.norm(their_tool(run.env) - start - SHIFT) < 1e-3
    assert np.allclose(run.tool, their_tool(run.env), atol=1e-5)
    assert not run.errors


@pytest.mark.parametrize(
    ("name", "opening"), [("delta-reach", 0), ("soft-arm", 0), ("stock-arm", 0.3), ("osc-arm", 0.3)]
)
@pytest.mark.parametrize("decider", [[], ["teleop"]], ids=["ik", "native"])
def test_a_person_works_the_gripper_and_the_gizmo(bench, name, opening, decider):
    run = bench(env=f"motrixlab:{name}", decider=decider)
    assert run.frame.controller == "native" or not decider
    goal = run.tool + SHIFT
    run.send(c.Grip("tab", opening))
    frame = run.drag(goal, seconds=1.2 * 0.02 / run.env.ctrl_dt)
    assert frame.arms[0].grip == pytest.approx(opening, abs=0.02)
    assert np.linalg.norm(their_tool(run.env) - goal) < 2e-3


def test_each_of_two_arms_on_torques_has_its_own_gizmo(bench):
    run = bench(env="motrixlab:two-arms", controller=["native"])
    left, right = (arm.tool_pose for arm in run.frame.arms)
    run.send(c.Drag("tab", tuple(right[:3] + SHIFT), tuple(right[3:]), held=False, arm=1))
    ends = [arm.tool_pose[:3] for arm in run.run(2.5).arms]
    assert np.allclose(ends, [left[:3], right[:3] + SHIFT], atol=1e-3)


def test_it_gives_what_the_env_alone_gives(lab):
    env, alone = make("motrixlab:quadruped", 2), lab.make("quadruped", num_envs=2)
    alone.init_state()
    for actions in np.random.default_rng(0).uniform(-1, 1, (20, 2, 4)).astype(np.float32):
        assert np.allclose(env.step(actions).obs.policy, alone.step(actions).obs.policy, atol=1e-4)


def test_terms_appear_by_name_and_the_jacobian_is_right(bench):
    run = bench(env="motrixlab:stock-arm")
    run.send(c.Watch("tab", frozenset({"jacobian", "check"})))
    frame = run.drag(run.tool + SHIFT, seconds=0.1)
    theirs = run.env.plant.hosted.env.state
    assert run.value("policy.joints.3") == theirs.obs.policy[0, 3]
    assert run.value("policy.last_action.1") == theirs.obs.policy[0, 10] != 0
    assert run.value("reward.smooth") == theirs.reward_terms["smooth"][0] < 0
    assert frame.views.check.passed and frame.views.jacobian[0].singular_values.min() > 0.01


def test_contacts_torques_meshes_and_markers_are_shown(bench):
    run = bench(env="motrixlab:soft-arm")
    layout = run.session.layout
    marker = run.frame.link_poses[layout.links.index("marker"), :3]
    assert np.allclose(marker, run.env.plant.hosted.env.goal[0])
    assert [v.mesh.is_file() for v in layout.visuals if v.shape == "mesh"] == [True]
    run.run(2.0)
    # The hand is 0.8 kg heavier than the model has it, and the shoulder carries that.
    extra = run.value("privileged.joint_torque.joint2") - run.value("privileged.bias.joint2")
    assert extra == pytest.approx(-0.8 * 9.81 * run.tool[0], rel=0.05)
    frame = run.drag([*run.tool[:2], -0.1], seconds=3)
    assert frame.reason.cause == "contact" and run.value("privileged.contact_force.z") > 5


def test_it_resets_only_when_told_and_repeats_a_seed():
    env = make("motrixlab:delta-reach", 3, seed=5)
    first, before = env.state.obs.policy, np.random.get_state()[1].copy()
    assert np.array_equal(env.reset().obs.policy, first)
    for _ in range(160):
        state = env.step(np.full((3, 8), 0.05))
    assert state.truncated.all() and (state.obs.privileged["joint_pos"][:, 0] > 0.1).all()
    state = env.reset([1])
    assert state.truncated.tolist() == [True, False, True]
    assert (state.obs.privileged["joint_pos"][:, 0] == 0).tolist() == [False, True, False]
    assert np.array_equal(env.reset(seed=5).obs.policy, first)
    assert not np.allclose(env.reset(seed=6).obs.policy, first)
    assert np.array_equal(np.random.get_state()[1], before)


@pytest.mark.parametrize("name", ["integrating", "stock-arm", "osc-arm"])
def test_going_on_from_the_past_repeats_it(bench, name):
    run = bench(env=f"motrixlab:{name}")
    run.drag(run.tool + SHIFT, seconds=0.2)
    past = run.frame.time
    run.run(0.3)
    later = [m for m in run.session.run.timeline.moments if m.time > past]
    run.send(c.Scrub(past))
    for moment in later:
        observed = run.env.step(moment.snapshot["action"]).obs.policy
        assert np.allclose(observed, moment.snapshot["motrixlab/policy"], atol=1e-4)
    assert len(later) == 15


@pytest.mark.parametrize(
    ("name", "reasons"),
    [
        ("unseeded", {"timeline": "observation differs", "mpc": "does not replay"}),
        ("random-mass", {"timeline": "does not replay", "mpc": "does not replay"}),
        ("byindex", {"mpc": "copies of byindex do not follow it: its reward"}),
        ("mixing", {"teleop": "joint1 alone", "mpc": "joint1 alone"}),
        ("cartpole", {"teleop": "pivot has no actuator", "mpc": "no arm"}),
        ("quadruped", {"teleop": "fixed base", "mpc": "fixed base"}),
        ("paddle", {"teleop": "no actuator moves a joint", "mpc": "no arm"}),
    ],
)
def test_what_it_cannot_do_is_greyed_out_with_the_reason(bench, name, reasons):
    run = bench(env=f"motrixlab:{name}")
    assert run.env.unavailable.keys() == reasons.keys()
    for feature, words in reasons.items():
        assert words in run.session.layout.unavailable[feature]
    assert run.run(0.1).time == pytest.approx(0.1) and not run.errors
    run.send(c.SetDecider("mpc"), c.Shove(None))
    assert reasons["mpc"] in run.errors[0].text and "shoved" in run.errors[1].text


def test_a_policy_steps_an_env_without_an_arm(bench, tmp_path):
    linear_policy(tmp_path / "run/checkpoints/policy.onnx", np.array([[-1], [0]]), "cartpole")
    run = bench(env="motrixlab:cartpole", decider=["run"])
    for _ in range(10):
        run.env.step([[1]])
    away = run.env.state.obs.policy[0, 0]
    frame = run.run()
    assert run.value("action.action_0") == -away < -0.01
    assert frame.link_poses[0, 0] == run.env.state.obs.policy[0, 0]


def test_a_policy_of_another_env_is_refused(tmp_path):
    path = linear_policy(tmp_path / "policy.onnx", np.zeros((2, 1)), "pendulum")
    with pytest.raises(InputError, match="trained on pendulum; open that with --env motrixlab:"):
        make_decider(str(path), make("motrixlab:cartpole"))


def test_mpc_plans_on_its_reward():
    env = make(DELTAS)
    planner, adapter = make_decider("mpc", env, mpc=MpcSettings(samples=16)), Adapter(env)
    try:
        start = np.linalg.norm(env.state.obs.policy[0, 9:])
        for _ in range(30):
            state = env.step(adapter.act(planner, env.state.obs))
    finally:
        planner.close()
    assert np.linalg.norm(state.obs.policy[0, 9:]) < 0.3 * start


def test_bench_takes_a_file_and_a_run_directory(tmp_path):
    linear_policy(tmp_path / "checkpoints/policy.onnx", np.zeros((12, 8)), "delta-reach")
    options = ("--decider", tmp_path, "--decider", "hold", "--episodes", 3, "--seconds", 0.5)
    done = command_line("bench", "--env", DELTAS, *options, "--json")
    assert done.returncode == 0, done.stderr
    sagging, held = json.loads(done.stdout)
    assert sagging["episodes"] == 3 and sagging["mean_return"] != held["mean_return"]


def test_mistakes_are_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"unknown MotrixLab env 'nope'; .*cartpole"):
        make("motrixlab:nope")
    with pytest.raises(InputError, match="own robot"):
        make("motrixlab:cartpole", robot="arm.xml")
    with pytest.raises(InputError, match="cannot take the controller osc"):
        make("motrixlab:cartpole", controller="osc")
    (tmp_path / "broken_env.py").write_text("1 / 0")
    with pytest.raises(InputError, match="failed to load: ZeroDivisionError"):
        make(f"motrixlab:{tmp_path / 'broken_env.py'}:x")
    env = make("motrixlab:cartpole")
    monkeypatch.setattr(env.plant.hosted.env, "compute_transition", lambda state: {}["pole"])
    with pytest.raises(SimulationError, match="cartpole failed in a step: KeyError: 'pole'"):
        env.step([[0]])
