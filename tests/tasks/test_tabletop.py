"""Push and lift, solved by simple scripts as a person would solve them."""

import re

import numpy as np
import pytest

from motrix_workbench import assets
from motrix_workbench.envs import make
from motrix_workbench.errors import InputError


def drive(env, goal, seconds, grip=0.0, speed=0.4):
    """Send the tool towards `goal(privileged terms)`."""
    for _ in range(round(seconds / env.ctrl_dt)):
        truth = env.state.obs.privileged
        velocity = 8 * (goal(truth) - truth["ee_pos"])
        actions = np.zeros((env.num_envs, 7))
        actions[:, :3] = velocity / np.maximum(np.linalg.norm(velocity, axis=1) / speed, 1)[:, None]
        actions[:, 6] = grip
        env.step(actions[:, : env.action_space.shape[0]])
    return env.state


def variant(tmp_path, *changes):
    text = assets.ROBOT.read_text()
    for pattern, replacement in changes:
        text, count = re.subn(pattern, replacement, text, flags=re.DOTALL)
        assert count
    (path := tmp_path / "variant.xml").write_text(text)
    return path


@pytest.fixture
def moved_arm(tmp_path):
    placed = '<body name="base" pos="1 0.5 0" euler="0 0 2"'
    return variant(tmp_path, ('<body name="base"', placed))


@pytest.fixture
def bare_arm(tmp_path):
    return variant(
        tmp_path,
        (r'<body name="\w+_finger".*?</body>', ""),
        (r'<position name="\w+_finger".*?/>', ""),
        (' 0.04 0.04"', '"'),
    )


@pytest.mark.parametrize("name", ["push", "lift"])
def test_starts_vary_and_waiting_achieves_nothing(name):
    env = make(name, 32)
    start = env.reset().obs.privileged
    for term in ("object_pos", "goal_pos", "object_yaw"):
        assert start[term][:, :2].std(axis=0).min() > 0.02
    assert np.linalg.norm(start["object_to_goal"], axis=1).min() > 4 * env.task.goal_radius
    state = drive(env, lambda truth: start["ee_pos"], 0.6)
    np.testing.assert_allclose(state.obs.privileged["object_pos"], start["object_pos"], atol=5e-4)
    assert not state.success.any() and not state.terminated.any()


@pytest.mark.parametrize("controller", ["ik", "osc"])
def test_lift_is_solved_by_grasping_on_an_arm_that_stands_elsewhere(controller, moved_arm):
    env = make("lift", 4, controller, robot=moved_arm)
    cube = env.reset().obs.privileged["object_pos"]
    drive(env, lambda truth: cube + np.array([0, 0, 0.06]), 0.8)
    before = drive(env, lambda truth: cube, 0.5).task_reward
    grasping = drive(env, lambda truth: cube, 0.5, grip=-1).task_reward
    state = drive(env, lambda truth: truth["ee_pos"] + truth["object_to_goal"], 1.6)
    assert state.success.all()
    assert (before < grasping).all() and (grasping < state.task_reward).all()
    assert not drive(env, lambda truth: truth["ee_pos"], 0.5, grip=1).success.any()


def test_the_block_moves_only_when_it_is_pushed_and_cannot_be_grasped():
    env = make("push", 4)
    start = env.reset().obs.privileged
    block, way = start["object_pos"], start["object_to_goal"]
    behind = block - 0.09 * way / np.linalg.norm(way, axis=1, keepdims=True)
    drive(env, lambda truth: behind + np.array([0, 0, 0.08]), 0.9, grip=-1)
    ready = drive(env, lambda truth: behind, 0.5).obs.privileged
    np.testing.assert_allclose(ready["object_pos"], block, atol=1e-3)
    pushed = drive(env, lambda truth: block, 0.8, speed=0.15).obs.privileged
    assert (np.einsum("bi,bi->b", pushed["object_pos"] - block, way) > 0.03 * 0.1).all()
    assert 2 * env.task.half[:2].min() > env.arms[0].gripper.width


def test_success_must_last():
    env = make("push")
    env.memory["goal_pos"] = env.reset().obs.privileged["object_pos"]
    assert [env.step(np.zeros((1, 7))).success[0] for _ in range(25)] == [False] * 24 + [True]


def test_an_object_out_of_reach_ends_the_episode():
    env = make("push", 2)
    snapshot = env.snapshot()
    snapshot["dof_pos"][0, env.task.body.pos_index.start] = 2.0
    assert env.restore(snapshot).terminated.tolist() == [True, False]


def test_an_arm_without_a_gripper_can_push_but_not_lift(bare_arm):
    assert np.isfinite(make("push", robot=bare_arm).step(np.zeros((1, 6))).reward).all()
    with pytest.raises(InputError, match="lift needs a gripper"):
        make("lift", robot=bare_arm)


def test_a_floor_out_of_reach_is_refused(tmp_path):
    high = variant(tmp_path, ('<body name="base"', '<body name="base" pos="0 0 0.9"'))
    with pytest.raises(InputError, match=r"out of reach: 0\.90 m below"):
        make("push", robot=high)
