"""Whatever came before, a zero twist brings the arm to rest, and a jog moves it again."""

import numpy as np
import pytest
from support import drive, six_joints

from motrix_workbench.controllers import rotations
from motrix_workbench.envs import make


@pytest.mark.parametrize("home", ["0 0 0 0 0 0", "0 0 0.01 0 0.01 0"])
@pytest.mark.parametrize("margin", [0.0, 0.03])
def test_a_straight_arm_bends_when_it_is_jogged_inwards(controller, home, margin, tmp_path):
    robot = six_joints(tmp_path, base="", tool='pos="-0.02 0 0.05"', home=home)
    env = make("sandbox", controller=controller, **robot)
    env.configure({"solver.singularity_margin": margin})
    start = env.arms[0].truth.ee_pos[0]
    drive(env, [0, 0, -0.1], 1)
    np.testing.assert_allclose(
        drive(env, seconds=0.3)["ee_pos"][-1] - start, [0, 0, -0.1], atol=5e-3
    )


def test_a_straight_arm_stays_straight_when_it_is_jogged_outwards(controller, tmp_path):
    robot = six_joints(tmp_path, base="", tool='pos="-0.02 0 0.05"', home="0 0 0 0 0 0")
    log = drive(make("sandbox", controller=controller, **robot), [0, 0, 0.3], 1)
    assert abs(log["joint_vel"]).max() < 0.05


@pytest.mark.parametrize("avoiding", [True, False])
def test_after_random_twists_every_arm_comes_to_rest(controller, avoiding):
    env = make("sandbox", 16, controller, settings={"avoid.enabled": avoiding})
    arm, space, rng = env.arms[0], env.action_space, np.random.default_rng(0)
    for _ in range(5):
        actions = rng.uniform(space.low, space.high, (16, *space.shape))
        for _ in range(30):
            env.step(actions)
    drive(env, seconds=2)
    assert abs(arm.truth.joint_vel).max() < 0.05


def test_a_wrist_in_a_singularity_does_not_thrash_for_a_target_out_of_reach(controller, tmp_path):
    env = make("sandbox", 8, controller, **six_joints(tmp_path, home="0 0.4 1.4 0 0.02 0"))
    arm, rng = env.arms[0], np.random.default_rng(0)
    turn = 0.4 * rng.normal(size=(8, 3))
    arm["target_quat_xyzw"] = rotations.integrate(arm["target_quat_xyzw"], turn)
    arm["target_pos"] = arm["target_pos"] + rng.normal(size=(8, 3))
    drive(env, seconds=2)
    assert abs(arm.truth.joint_vel).max() < 0.05
