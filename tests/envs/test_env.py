import numpy as np
import pytest
from support import angle_between, drive, six_joints

from motrix_workbench.controllers import Limit, rotations
from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.evaluation import run_episodes
from motrix_workbench.envs import IkTerm, OscTerm, make
from motrix_workbench.errors import InputError

FAULTS = {"faults.noise": 1e-3, "faults.delay": 0.03, "faults.payload": 0.5}


def random_steps(env, seed, count=30):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        state = env.step(0.3 * rng.normal(size=(env.num_envs, *env.action_space.shape)))
    return state


def test_the_same_seed_gives_the_same_run():
    first, again, other = (make("reach", 3, seed=seed) for seed in (1, 1, 2))
    runs = [random_steps(env, 0).obs.policy for env in (first, again, other)]
    assert (runs[0] == runs[1]).all() and not np.allclose(runs[0], runs[2], atol=0.01)
    assert len(np.unique(first.state.obs.privileged["goal_pos"], axis=0)) == 3


@pytest.mark.parametrize("env_ids", [[1], np.array([False, True, False])])
def test_partial_reset_leaves_the_others_alone(controller, env_ids):
    env, twin = (make("lift", 3, controller, settings=FAULTS) for _ in range(2))
    before, _ = random_steps(env, 0), random_steps(twin, 0)
    after = env.reset(env_ids).obs.privileged
    assert (after["joint_pos"][1] == env.arms[0].home.joint_pos[0]).all()
    assert (after["goal_pos"][1] != before.obs.privileged["goal_pos"][1]).any()
    assert (random_steps(env, 1).obs.policy == random_steps(twin, 1).obs.policy)[[0, 2]].all()


def test_a_snapshot_continues_bit_for_bit(controller):
    env = make("lift", 2, controller, settings=FAULTS)
    random_steps(env, 0)
    env.shove("cube", np.array([1.0, 0, 0]))
    snapshot, runs = env.snapshot(), []
    for _ in range(2):
        env.restore(snapshot)
        runs.append((random_steps(env, 1).obs.policy, env.reset().obs.policy))
    np.testing.assert_array_equal(*runs)


def test_a_state_does_not_change_later():
    env = make("reach", 2)
    state = random_steps(env, 0)
    terms = state.obs.controller | state.obs.privileged
    kept = {name: value.copy() for name, value in terms.items()}
    env.reset([0])
    random_steps(env, 1)
    assert all((terms[name] == value).all() for name, value in kept.items())


def test_groups_are_labelled_and_only_flat_ones_are_noisy():
    env = make("lift", 500)
    obs = env.reset().obs
    for name, value in (obs.controller | obs.privileged).items():
        assert len(env.terms[name].labels) == len(env.terms[name].units) == value[0].size
    assert (obs.controller["ee_pos"] == obs.privileged["ee_pos"]).all()
    for flat in (obs.policy, obs.value):
        noise = flat[:, env.policy_layout.slices["ee_pos"]] - obs.privileged["ee_pos"]
        assert noise.std() == pytest.approx(5e-4, rel=0.1)


def test_rl_only_terms_are_left_out_of_the_task_reward():
    state = random_steps(make("reach", 4), 0, 3)
    assert (state.reward_terms["action_rate"] < 0).all()
    np.testing.assert_allclose(state.reward, sum(state.reward_terms.values()), atol=1e-6)
    np.testing.assert_allclose(
        state.task_reward, state.reward - state.reward_terms["action_rate"], atol=1e-6
    )


def test_success_must_hold_and_time_runs_out():
    env = make("reach")
    env.memory["goal_pos"] = env.arms[0].truth.ee_pos
    states = [env.step(np.zeros((1, 7))) for _ in range(150)]
    assert [state.success[0] for state in states] == [False] * 24 + [True] * 126
    assert [state.truncated[0] for state in states] == [False] * 149 + [True]


def test_absolute_pose_and_position_actions(controller):
    quat = rotations.integrate(make().arms[0].home.ee_quat_xyzw[0], np.array([0.3, 0, 0.5]))
    log = drive(make("sandbox", controller=controller, action="pose"), [0.4, 0.2, 0.4, *quat], 1.5)
    np.testing.assert_allclose(log["ee_pos"][-1], [0.4, 0.2, 0.4], atol=5e-4)
    assert angle_between(log["ee_quat_xyzw"][-1], quat) < 2e-3
    far = [0.85, 0, 0.4]  # out of reach while the tool points down
    log = drive(make("sandbox", controller=controller, action="position"), far, 2.5)
    np.testing.assert_allclose(log["ee_pos"][-1], far, atol=1e-3)


def test_joint_action_and_gripper():
    env = make("sandbox", controller="joint")
    log = drive(env, [0.3, 0, 0, -0.2, 0, 0, 0, -1], 1)
    np.testing.assert_allclose(
        log["joint_pos"][-1] - env.arms[0].home.joint_pos[0], [0.3, 0, 0, -0.2, 0, 0, 0], atol=1e-3
    )
    assert log["grip"][0] > 0.9 and log["grip"][-1] < 0.02


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (np.zeros(7), r"\(2, 7\), not \(7,\)"),
        (np.zeros((2, 6)), r"\(2, 7\), not \(2, 6\)"),
        ([[0] * 7, [0, np.nan, 0, 0, 0, 0, 0]], "vy of env 1 is nan"),
        (np.full((2, 7), np.inf), "inf"),
        ("fast", "numbers"),
    ],
)
def test_bad_actions_change_nothing(actions, message):
    env = make("reach", 2)
    before = env.snapshot()
    with pytest.raises(InputError, match=message):
        env.step(actions)
    assert all((env.snapshot()[name] == rows).all() for name, rows in before.items())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "reech"}, "reach.*sandbox"),
        ({"controller": "pid"}, "ik, osc, joint"),
        ({"ee": "nose"}, "tool"),
        ({"robot": "missing.xml"}, "missing.xml"),
        ({"num_envs": 0}, "num_envs"),
        ({"ctrl_dt": 0.005}, "multiple"),
        ({"settings": {"osc.stifness.x": 1}}, "osc.stiffness.x"),
        ({"settings": {"ik.gain": float("nan")}}, "from 0 to 50"),
    ],
)
def test_bad_arguments_name_the_valid_ones(arguments, message):
    with pytest.raises(InputError, match=message):
        make(**arguments)


def test_two_arms_move_separately(tmp_path, controller):
    six_joints(tmp_path)
    text = (tmp_path / "six.xml").read_text()
    body = text[text.index('<body name="base"') : text.index("</worldbody>")]
    other = body.replace('name="', 'name="other_').replace("0.3 -0.2 0.1", "0.3 1.2 0.1")
    text = text.replace(body, body + other).replace('1.2 0"', '1.2 0 0 0.4 1.4 0 1.2 0"')
    (tmp_path / "two.xml").write_text(text)
    env = make(
        "sandbox", controller=controller, robot=tmp_path / "two.xml", ee=["tip", "other_tip"]
    )
    start, log = env.state.obs.privileged, drive(env, [0, 0, 0.05, 0, 0, 0, 0.05], 1)
    np.testing.assert_allclose(log["ee_pos"][-1] - start["ee_pos"][0], [0, 0, 0.05], atol=1e-3)
    np.testing.assert_allclose(log["ee_pos_2"][-1] - start["ee_pos_2"][0], [0.05, 0, 0], atol=1e-3)


def test_reach_goals_are_reachable_from_a_nearly_stretched_home(tmp_path):
    env = make("reach", 40, **six_joints(tmp_path, base="", home="0 0.7 0.7 0 1.2 0"))
    assert run_episodes(env, make_decider("policy", env), 150).success.all()


@pytest.mark.parametrize("controller", [IkTerm, OscTerm])
def test_a_large_batch_steps_in_blocks_as_it_would_whole(controller):
    class Whole(controller):
        def apply(self):
            assert len(self.arm.joint_vel()) == 1100
            super().apply()

    blocks, whole = (make("reach", 1100, term) for term in (controller, Whole))
    for actions in np.random.default_rng(0).normal(0, 0.3, (2, 1100, 7)):
        for env in (blocks, whole):
            env.step(actions)
        np.testing.assert_array_equal(blocks.sim.dof_vel, whole.sim.dof_vel)
        np.testing.assert_array_equal(blocks.arms[0].status.limit, whole.arms[0].status.limit)
        assert (blocks.arms[0].status.limit[-300:] == Limit.TORQUE).any()
