"""The shipped policies, on the default time steps rather than those that they trained at."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import ROOT

from motrix_workbench import assets
from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.evaluation import run_episodes
from motrix_workbench.envs import make


def succeed(env, seconds):
    return run_episodes(env, make_decider("policy", env), round(seconds / env.ctrl_dt)).success


@pytest.mark.parametrize("controller", ["ik", "osc"])
@pytest.mark.parametrize(("name", "seconds"), [("reach", 1.5), ("push", 5), ("lift", 3)])
def test_a_policy_solves_its_task(name, seconds, controller):
    assert succeed(make(name, 8, controller, seed=11), seconds).sum() >= 7


def test_the_lift_policy_takes_over_a_held_cube_and_follows_a_moved_goal():
    env = make("lift", 4, seed=12)
    assert succeed(env, 3).all()
    for _ in range(20):  # someone else carries it off, and turns the hand
        env.step(np.tile([0.1, -0.3, 0.1, 0.5, 0.3, 1, 0], (4, 1)))
    env.memory["goal_pos"] = env.memory["goal_pos"] + np.float32([-0.05, 0.1, 0.05])
    env.set_controller("osc")
    policy, state = make_decider("policy", env), env.refresh()
    for _ in range(100):
        state = env.step(actions := policy.act(state.obs))
        assert (state.obs.privileged["grip_force"] > 2).all()
    assert state.success.all()
    assert np.abs(actions[:, :3]).max() < 0.05


@pytest.mark.parametrize("name", ["reach", "push", "lift"])
def test_a_policy_and_the_docs_agree_on_how_it_was_made(name):
    model = onnx.load(Path(assets.__file__).parent / "policies" / f"{name}.onnx")
    facts = {entry.key: entry.value for entry in model.metadata_props}
    assert re.fullmatch("[0-9a-f]{40}", facts["trained_commit"])  # and not a changed checkout
    assert (facts["trained_ctrl_dt"], facts["ctrl_dt"]) == ("0.06", "0.02")
    row = facts["trained_seed"], f"{int(facts['trained_steps']):,}", facts["trained_commit"][:7]
    assert f"| `{name}` | {' | '.join(row)} |" in (ROOT / "docs/tasks.md").read_text()
