import numpy as np
import pytest
from support import drive, six_joints

from motrix_workbench.deciders.evaluation import run_episodes, summarise
from motrix_workbench.envs import make
from motrix_workbench.errors import InputError


class Script:
    """Lines up `short` metres before the goal, and then goes in."""

    action_kind = "twist"

    def __init__(self, env, short):
        self.env, self.short = env, short

    def reset(self, env_ids):
        pass

    def act(self, obs):
        truth, actions = obs.privileged, np.zeros((self.env.num_envs, *self.env.action_space.shape))
        early = self.env.memory["steps"][0] < 70
        actions[:, :3] = 3 * (truth["tool_to_goal"] - [self.short * early, 0, 0])
        actions[:, 3:6] = 3 * truth["turn_to_goal"]
        return actions


def score(env, decider, steps):
    return summarise([run_episodes(env, decider, steps)])


def test_lining_up_first_solves_it(controller):
    env = make("shelf", 12, controller)
    result = score(env, Script(env, short=0.2), 170)
    assert result.success_rate == 1 and result.collisions == 0 and result.peak_force_n == 0


def test_touching_the_shelf_ends_the_episode():
    env = make("shelf")
    drive(env, [1.0], seconds=0.1)
    assert not env.state.terminated.any()
    drive(env, [1.0], seconds=0.9)
    assert env.state.terminated.all() and not env.state.success.any()


def test_an_arm_that_cannot_take_a_full_pose_is_refused(tmp_path):
    with pytest.raises(InputError, match="6 joints"):
        make("shelf", **six_joints(tmp_path) | {"ee": ["e"]})
