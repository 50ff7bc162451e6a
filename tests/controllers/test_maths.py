import subprocess
import sys

import mujoco
import numpy as np
import pytest

from motrix_workbench.controllers import arrays, jacobians, rotations
from motrix_workbench.envs import make


def quats(seed, count=200):
    raw = np.random.default_rng(seed).normal(size=(count, 4))
    return raw / rotations.norm(raw)


def test_matrices_agree_with_mujoco():
    for quat, matrix in zip(quats(0), rotations.to_matrix(quats(0)), strict=True):
        expected = np.empty(9)
        mujoco.mju_quat2Mat(expected, np.roll(quat, 1))
        np.testing.assert_allclose(matrix.ravel(), expected, atol=1e-12)


def test_product_composes_rotations():
    a, b = quats(1), quats(2)
    expected = rotations.to_matrix(a) @ rotations.to_matrix(b)
    np.testing.assert_allclose(rotations.to_matrix(rotations.multiply(a, b)), expected, atol=1e-9)


def test_pose_error_leads_the_short_way_to_the_goal():
    start, goal, zero = quats(3), quats(4), np.zeros((200, 3))
    turn = rotations.pose_error(zero, goal, zero, start)[:, 3:]
    assert rotations.norm(turn).max() <= np.pi
    np.testing.assert_allclose(abs(rotations.dot(rotations.integrate(start, turn), goal)), 1)


def test_body_velocity():
    yawed = rotations.from_rotvec(np.array([0, 0, np.pi / 2]))
    twist = rotations.twist_in_frame(yawed, np.array([1.0, 0, 0, 0, 0, 0]))
    np.testing.assert_allclose(twist, [0, -1, 0, 0, 0, 0], atol=1e-9)


@pytest.mark.parametrize("batch", [1, 300, 1100])
def test_inverse(batch):
    root = arrays.laid_out(np.random.default_rng(batch).normal(size=(batch, 6, 9)))
    gram = arrays.symmetric_product(root, root.mT)
    np.testing.assert_allclose(gram, root @ root.mT, atol=1e-4)
    np.testing.assert_allclose(arrays.product(gram, arrays.inverse(gram)) - np.eye(6), 0, atol=1e-3)


@pytest.mark.parametrize("joints", [4, 5])
def test_the_inverse_holds_for_an_arm_with_too_few_joints(joints):
    root = np.random.default_rng(joints).normal(size=(2000, 6, joints))
    gram = arrays.laid_out(root @ root.mT + 1e-3 * np.eye(6))
    exact = np.linalg.inv(gram.astype(float))
    assert np.abs(arrays.inverse(gram) - exact).max() < 0.01 * np.abs(exact).max()


@pytest.mark.parametrize("batch", [20, 100])
def test_the_jacobians_change_agrees_with_finite_differences(batch):
    env, rng, step = make("sandbox"), np.random.default_rng(5), 2e-3
    q = env.arms[0].home.joint_pos + rng.uniform(-0.5, 0.5, (batch, 7))
    velocity, weights = rng.normal(size=(batch, 7)), rng.normal(size=(batch, 6, 7))
    before, now, after = (
        env.kinematics.tool(env.arms[0].chain, q + t * velocity)[1] for t in (-step, 0, step)
    )
    rate = (after - before) / (2 * step)
    drift = jacobians.drift(now, arrays.laid_out(velocity))
    np.testing.assert_allclose(drift, np.matvec(rate, velocity), atol=5e-3)
    found = np.vecdot(jacobians.gradient(now, weights), velocity)
    np.testing.assert_allclose(found, (weights * rate).sum(axis=(1, 2)), atol=5e-3)


def test_controllers_import_numpy_alone():
    code = (
        "import sys; before = set(sys.modules); import motrix_workbench.controllers;"
        "print(*{m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert set(loaded.stdout.split()) == {"numpy", "motrix_workbench"}
