import runpy
from pathlib import Path

import gymnasium
import numpy as np
import onnx
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from motrix_workbench.deciders import make_decider
from motrix_workbench.envs import make
from motrix_workbench.envs.tasks.reach import Reach
from motrix_workbench.errors import InputError
from motrix_workbench.gym import WorkbenchVectorEnv

REACH = "MotrixWorkbench/Reach-v0"
FORWARD = np.tile(np.float32([0.2, 0, 0, 0, 0, 0, 0]), (2, 1))


class Brief(Reach):
    """It lasts four steps, and ends sooner once the tool has moved 6 mm."""

    episode_seconds = 0.08

    def failed(self, truth):
        return np.abs(truth["ee_pos"] - self.arm.home.ee_pos).max(axis=1) > 0.006


def tool_x(envs, obs):
    """In mm from home."""
    env = envs.workbench
    return 1e3 * (
        obs[..., env.policy_layout.slices["ee_pos"].start] - env.arms[0].home.ee_pos[0, 0]
    )


def brief(mode):
    envs = WorkbenchVectorEnv(2, Brief, mode, settings={"noise.scale": 0})
    envs.reset(seed=0)
    return envs


def until_the_first_ends(envs):
    for _ in range(3):
        result = envs.step(FORWARD * [[1], [0]])
        if result[2].any():
            assert result[2].tolist() == [True, False]
            return result
    pytest.fail("the first env did not end")


@pytest.mark.filterwarnings("ignore:.*(Box observation space|symmetric and normalized)")
@pytest.mark.parametrize("name", ["Reach", "Push", "Lift"])
def test_passes_gymnasiums_checks(name):
    check_env(gymnasium.make(f"MotrixWorkbench/{name}-v0").unwrapped)


def test_a_seed_gives_the_episodes_and_rewards_of_make():
    envs = gymnasium.make_vec("MotrixWorkbench/Push-v0", 2, controller="osc")
    env = make("push", 2, "osc", seed=5)
    assert isinstance(envs, WorkbenchVectorEnv)
    np.testing.assert_array_equal(envs.reset(seed=5)[0], env.reset().obs.policy)
    (obs, reward, _, _, info), state = envs.step(FORWARD), env.step(FORWARD)
    np.testing.assert_array_equal(obs, state.obs.policy)
    np.testing.assert_array_equal(reward, state.reward)
    np.testing.assert_array_equal(info["reward/detour"], state.reward_terms["detour"])
    assert obs in envs.observation_space
    assert not np.array_equal(envs.reset()[0], envs.reset()[0])


def test_next_step_mode_shows_the_last_observation_and_then_resets():
    envs = brief(AutoresetMode.NEXT_STEP)
    assert tool_x(envs, until_the_first_ends(envs)[0])[0] > 6
    obs, reward, terminated, truncated, info = envs.step(FORWARD)
    assert tool_x(envs, obs)[0] == pytest.approx(0, abs=1e-3)
    assert tool_x(envs, obs)[1] > 1
    assert reward[0] == 0 != reward[1]
    assert not terminated[0] and not truncated[0]
    assert info["_is_success"].tolist() == [False, True]


def test_same_step_mode_keeps_the_last_observation_in_the_info():
    envs = brief("SameStep")
    obs, reward, _, _, info = until_the_first_ends(envs)
    assert tool_x(envs, obs)[0] == pytest.approx(0, abs=1e-3)
    assert tool_x(envs, info["final_obs"][0]) > 6
    assert info["final_obs"][1] is None
    assert info["_final_obs"].tolist() == [True, False]
    assert reward[0] != 0 != info["final_info"]["task_reward"][0]


def test_disabled_mode_resets_by_mask():
    envs = brief(AutoresetMode.DISABLED)
    until_the_first_ends(envs)
    before = envs.step(FORWARD)[0]
    after, _ = envs.reset(options={"reset_mask": np.array([True, False])})
    assert tool_x(envs, before)[0] > 6
    np.testing.assert_allclose(tool_x(envs, after), [0, tool_x(envs, before)[1]], atol=1e-3)


def test_gymnasiums_statistics_count_whole_episodes():
    envs = RecordEpisodeStatistics(brief(AutoresetMode.NEXT_STEP))
    envs.reset(seed=0)
    truncations = [envs.step(0 * FORWARD)[3][0] for _ in range(9)]
    assert np.flatnonzero(truncations).tolist() == [3, 8]
    assert list(envs.length_queue) == [4] * 4


def test_bad_arguments_are_explained():
    with pytest.raises(InputError, match="NextStep"):
        WorkbenchVectorEnv(2, autoreset_mode="later")
    with pytest.raises(InputError, match="choose from: rgb_array"):
        WorkbenchVectorEnv(2, render_mode="human")
    with pytest.raises(InputError, match="positive integer or -1, not 0"):
        WorkbenchVectorEnv(2, max_episode_steps=0)
    with pytest.raises(InputError, match="must have shape"):
        WorkbenchVectorEnv(2, scaled_actions=True).step(np.zeros((2, 1)))
    with pytest.raises(InputError, match="one integer"):
        WorkbenchVectorEnv(2).reset(seed=[1, 2])


def test_the_example_runs(capsys):
    runpy.run_path(str(Path(__file__).parents[1] / "examples/gymnasium_batch.py"))
    assert "16 of 16" in capsys.readouterr().out


def length(env, most=40):
    """The steps until an episode at rest is truncated, or None."""
    env.reset(seed=0)
    still = np.zeros(env.action_space.shape, np.float32)
    return next((step for step in range(1, most) if np.all(env.step(still)[3])), None)


@pytest.mark.parametrize(
    "build",
    [
        lambda **options: gymnasium.make(REACH, **options),
        lambda **options: gymnasium.make(gymnasium.make(REACH, **options).spec),
        lambda **options: gymnasium.make_vec(REACH, 2, **options),
        lambda **options: gymnasium.make_vec(REACH, 1, "sync", **options),
    ],
    ids=["make", "spec", "batch", "sync"],
)
def test_max_episode_steps_takes_the_place_of_the_tasks_limit(build):
    assert length(build(task=Brief)) == 4
    assert length(build(task=Brief, ctrl_dt=0.01)) == 8
    assert length(build(task=Brief, max_episode_steps=2)) == 2
    assert length(build(task=Brief, max_episode_steps=10)) == 10


def test_there_may_be_no_limit():
    assert length(gymnasium.make(REACH, task=Brief, max_episode_steps=-1)) is None
    assert length(gymnasium.make_vec(REACH, 2, task=Brief, max_episode_steps=-1)) is None


@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_it_opens_in_the_way_that_stable_baselines3_opens_an_id():
    try:
        env = gymnasium.make(REACH, render_mode="rgb_array")
    except TypeError:
        env = gymnasium.make(REACH)
    assert env.reset(seed=0)[0] in env.observation_space


def network(path, space, width, ending, **metadata):
    """A random linear layer, then the nodes of `ending`. Returns that layer's weights."""
    weights = np.random.default_rng(0).normal(0, 0.1, (width, *space.shape)).astype(np.float32)
    nodes = [onnx.helper.make_node("MatMul", ["obs", "weights"], ["0"])]
    nodes += [onnx.helper.make_node(op, [str(i)], [str(i + 1)]) for i, op in enumerate(ending)]
    obs, actions = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, size])
        for name, size in (("obs", width), (str(len(ending)), *space.shape))
    )
    constants = [onnx.numpy_helper.from_array(weights, "weights")]
    graph = onnx.helper.make_graph(nodes, "policy", [obs], [actions], constants)
    opsets = [onnx.helper.make_opsetid("", 17)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return weights


@pytest.mark.parametrize("controller", ["ik", "joint"])
@pytest.mark.parametrize(
    ("ending", "metadata", "how"),
    [
        ([], {}, "as it is"),  # PPO
        (["Tanh"], {}, "stretched"),  # SAC, TD3
        (["Tanh", "Identity"], {}, "scaled env"),  # robomimic, on an export
        ([], {"action_scale": "bounds"}, "scaled env"),
        (["Tanh"], {"action_scale": "units"}, "as it is"),
        (["Tanh"], {"action_names": "[]"}, "as it is"),
    ],
)
def test_a_network_drives_as_it_did_in_gymnasium(tmp_path, controller, ending, metadata, how):
    trained_in = gymnasium.make(REACH, controller=controller, scaled_actions=how == "scaled env")
    space, (obs, _) = trained_in.action_space, trained_in.reset(seed=4)
    weights = network(tmp_path / "net.onnx", space, len(obs), ending, **metadata)
    env = make("reach", controller=controller)
    policy, state = make_decider(str(tmp_path / "net.onnx"), env), env.reset(seed=4)
    for _ in range(8):
        action = np.tanh(obs @ weights) if ending else obs @ weights
        if how == "stretched":
            action = space.low + (action + 1) / 2 * (space.high - space.low)
        obs, state = trained_in.step(action)[0], env.step(policy.act(state.obs))
    np.testing.assert_allclose(state.obs.policy[0], obs, atol=2e-3)


def test_an_unknown_scale_is_refused(tmp_path):
    env, path = make(), tmp_path / "net.onnx"
    network(path, env.action_space, env.policy_layout.size, [], action_scale="unit")
    with pytest.raises(InputError, match="bounds"):
        make_decider(str(path), env)
