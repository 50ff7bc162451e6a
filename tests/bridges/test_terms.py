"""Our controllers and tasks in MotrixLab."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from motrix_workbench.envs import make
from motrix_workbench.errors import InputError


@pytest.fixture
def terms(lab):
    from motrix_workbench.bridges.motrixlab import actions

    return actions


def manager_env(lab, terms, action, num_envs=2, **changes):
    cfg = replace(lab.make_env_config("osc-arm"), actions={"arm": action}, **changes)
    return terms.SubstepManagerEnv(cfg, num_envs)


@pytest.mark.parametrize("kind", ["IkActionCfg", "OscActionCfg"])
def test_the_tool_follows_twists_on_position_servos(lab, terms, kind):
    env = manager_env(lab, terms, getattr(terms, kind)(), max_episode_seconds=1.0)
    start = env.init_state().obs.controller["ee_pos"]
    actions = np.float32([[0.1, 0, 0.05, 0, 0, 0.5, -1], [0] * 7])
    for _ in range(49):
        state = env.step(actions)
    truth = state.obs.privileged
    assert np.allclose(truth["ee_pos"], start + 0.98 * actions[:, :3], atol=1e-3)
    assert np.allclose(truth["grip"][:, 0], [0, 1], atol=0.02)
    assert np.array_equal(state.obs.policy, np.hstack([truth["joint_pos"], truth["ee_pos"]]))

    state = env.step(actions)  # the episode ends, and the next begins with the target at the tool
    assert np.allclose(state.final_obs.obs.policy[0, 7:], start[0] + actions[0, :3], atol=1e-3)
    assert np.allclose(state.obs.controller["target_pos"], start, atol=1e-6)
    assert np.allclose(state.obs.policy[:, 7:], start, atol=1e-6)
    assert np.allclose(state.obs.controller["grip_target"], 1)


def test_a_fault_misleads_the_controller_group_alone(lab, terms):
    action = terms.OscActionCfg(settings={"faults.tool_error.z": 0.02})
    obs = manager_env(lab, terms, action).init_state().obs
    gap = np.linalg.norm(obs.controller["ee_pos"] - obs.privileged["ee_pos"], axis=1)
    assert gap == pytest.approx(0.02, abs=1e-5)


def test_a_wrong_config_is_named(lab, terms):
    from motrix_env_core.manager import ManagerEnv

    with pytest.raises(InputError, match="must be a SubstepManagerEnv"):
        ManagerEnv(lab.make_env_config("osc-arm"))
    joints = tuple(f"joint{i}" for i in range(1, 8))
    for options, words in [
        ({"actuator_names": joints[:6]}, "joint7 of the arm needs one actuator"),
        ({"actuator_names": (*joints, "left_finger")}, "leave them out .*: left_finger"),
        ({"ee": "tip"}, "unknown frame 'tip'; choose from: tool"),
        ({"settings": {"ik.gian": 1}}, "ik.gain"),
    ]:
        with pytest.raises(InputError, match=words):
            manager_env(lab, terms, terms.IkActionCfg(**options))
    assert manager_env(lab, terms, terms.IkActionCfg(actuator_names=joints)).action_space.shape == (
        6,
    )


@pytest.mark.parametrize("task", ["reach", "push", "lift"])
def test_our_tasks_are_in_the_registry_by_entry_point(lab, task):
    spec = lab.resolve(f"workbench-{task}")
    spec.env_cfg.seed, spec.env_cfg.max_episode_seconds = 3, 0.1
    theirs, ours = pickle.loads(pickle.dumps(spec)).make(num_envs=2), make(task, 2, seed=3)
    assert theirs.action_space.is_bounded()
    assert np.array_equal(theirs.init_state().obs.policy, ours.reset().obs.policy)
    for actions in np.random.default_rng(0).uniform(-1, 1, (5, 2, 7)):
        state, expected = theirs.step(actions), ours.step(actions)
        assert np.array_equal(state.reward, expected.reward)
    assert state.truncated.all() and state.reward_terms.keys() == expected.reward_terms.keys()
    assert np.array_equal(state.final_obs.obs.value, expected.obs.value)
    assert np.array_equal(state.obs.policy, ours.reset().obs.policy)
    assert lab.make_env_config(f"workbench-{task}").max_episode_seconds == ours.task.episode_seconds
