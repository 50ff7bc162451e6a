import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from motrix_workbench.envs import make
from motrix_workbench.envs.tasks.reach import Reach
from motrix_workbench.errors import InputError
from motrix_workbench.gym import WorkbenchVectorEnv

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
    with pytest.raises(InputError, match="do not render"):
        WorkbenchVectorEnv(2, render_mode="human")
    with pytest.raises(InputError, match="one integer"):
        WorkbenchVectorEnv(2).reset(seed=[1, 2])


def test_the_example_runs(capsys):
    runpy.run_path(str(Path(__file__).parents[1] / "examples/gymnasium_batch.py"))
    assert "16 of 16" in capsys.readouterr().out
