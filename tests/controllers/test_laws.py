"""Properties of the laws on random states of our arm."""

from dataclasses import replace

import numpy as np
import pytest

from motrix_workbench.controllers import (
    DifferentialIk,
    Limit,
    OperationalSpaceControl,
    OscSettings,
    Solver,
    SolverSettings,
    at_rest,
)
from motrix_workbench.envs import make


@pytest.fixture(scope="module")
def env():
    return make("sandbox")


def states(env, spread, speed=0.0, count=200):
    rng, chain = np.random.default_rng(0), env.arms[0].chain
    dof_pos = np.tile(env.scene.home_pos, (count, 1))
    moved = dof_pos[:, :7] + rng.uniform(-spread, spread, (count, 7))
    dof_pos[:, :7] = moved.clip(chain.limits.lower, chain.limits.upper)
    return env.kinematics.arms(dof_pos, speed * rng.normal(size=dof_pos.shape))[0]


def twists(size, count=200):
    return size * np.random.default_rng(1).normal(size=(count, 6))


def test_free_motion_is_the_pseudo_inverse(env):
    state, twist = states(env, 0.2), twists(0.03)
    solver = Solver(env.arms[0].limits, 0.02)
    velocity, status = solver.solve(state.joint_pos, state.jacobian, twist, state.joint_pos)
    np.testing.assert_allclose(
        velocity, np.matvec(np.linalg.pinv(state.jacobian), twist), atol=1e-3
    )
    assert (status.limit == Limit.NONE).all()


def test_speed_limits_keep_the_direction_and_name_the_joint(env):
    state, twist, limits = states(env, 0.2), twists(5), env.arms[0].limits
    velocity, status = Solver(limits, 0.02).solve(
        state.joint_pos, state.jacobian, twist, state.joint_pos
    )
    achieved = np.matvec(state.jacobian, velocity)
    cosine = (
        np.vecdot(achieved, twist)
        / np.linalg.norm(achieved, axis=1)
        / np.linalg.norm(twist, axis=1)
    )
    limited = status.limit == Limit.JOINT_SPEED
    assert limited.mean() > 0.9 and cosine[limited].min() > 0.999
    np.testing.assert_allclose(
        abs(velocity / limits.speed)[limited, status.joint[limited]], 1, 1e-4
    )


def test_other_joints_take_over_from_a_slow_one(env):
    state, twist = states(env, 0.05, count=1), np.array([[0, 0.2, 0, 0, 0, 0]])
    limits = replace(env.arms[0].limits, speed=np.array([0.05, *[2.5] * 6]))
    velocity, _ = Solver(limits, 0.02).solve(
        state.joint_pos, state.jacobian, twist, state.joint_pos
    )
    assert abs(velocity[0, 0]) <= 0.0501
    np.testing.assert_allclose(np.matvec(state.jacobian, velocity), twist, atol=2e-3)


def test_zero_weight_frees_an_axis(env):
    state, twist = states(env, 0.2), twists(0.03)
    solver = Solver(env.arms[0].limits, 0.02, SolverSettings(weights=(1, 1, 1, 0, 0, 0)))
    velocity, _ = solver.solve(state.joint_pos, state.jacobian, twist, state.joint_pos)
    expected = np.matvec(np.linalg.pinv(state.jacobian[:, :3]), twist[:, :3])
    np.testing.assert_allclose(velocity, expected, atol=1e-3)


@pytest.mark.parametrize("law", [DifferentialIk, OperationalSpaceControl])
def test_any_state_gives_a_command_within_all_limits(env, law):
    limits, state = env.arms[0].limits, states(env, 4, speed=2, count=2000)
    target = replace(at_rest(state, env.arms[0].home.joint_pos), twist=twists(1, 2000))
    command = law(limits)(state, target)
    assert (abs(command.torque(state.joint_vel)) <= limits.torque).all()
    assert (
        command.torque(state.joint_vel).flags.c_contiguous and command.velocity.flags.c_contiguous
    )
    assert (abs(command.velocity) <= limits.speed * 1.0001).all()
    reached = state.joint_pos + 0.02 * command.velocity
    assert ((reached >= limits.lower) & (reached <= limits.upper)).all()
    assert {Limit.TORQUE, Limit.JOINT_POSITION} <= set(command.status.limit.tolist())


@pytest.mark.parametrize("law", [DifferentialIk, OperationalSpaceControl])
@pytest.mark.parametrize("count", [200, 1100])
def test_a_batch_equals_its_rows(env, law, count):
    state, control = states(env, 0.6, speed=0.1, count=count), law(env.arms[0].limits)
    target = replace(at_rest(state, state.joint_pos), twist=twists(0.02, count))
    whole = control(state, target).torque(state.joint_vel)
    for i in range(0, count, count // 10):
        one, goal = (
            type(x)(**{k: getattr(x, k)[i : i + 1] for k in x.__slots__}) for x in (state, target)
        )
        np.testing.assert_allclose(control(one, goal).torque(one.joint_vel)[0], whole[i], atol=0.05)


def tool_acceleration(state, torque):
    return np.matvec(
        state.jacobian, np.linalg.solve(state.inertia, (torque - state.bias)[..., None])[..., 0]
    )


def test_osc_gives_each_axis_its_own_stiffness(env):
    state, stiffness = states(env, 0.2), (200.0, 800.0, 1600.0, 400.0, 400.0, 400.0)
    limits = replace(env.arms[0].limits, friction=np.zeros(7))
    target = replace(at_rest(state, state.joint_pos), pos=state.ee_pos + 1e-3)
    torque = OperationalSpaceControl(limits, settings=OscSettings(stiffness=stiffness))(
        state, target
    ).torque(state.joint_vel)
    np.testing.assert_allclose(
        tool_acceleration(state, torque) - [0.2, 0.8, 1.6, 0, 0, 0], 0, atol=0.02
    )


def test_osc_posture_torque_does_not_accelerate_the_tool(env):
    state, limits = states(env, 0.2), replace(env.arms[0].limits, friction=np.zeros(7))
    target = at_rest(state, state.joint_pos + np.array([0.1, 0, -0.1, 0, 0, 0, 0]))
    torque = OperationalSpaceControl(limits)(state, target).torque(state.joint_vel)
    assert abs(torque - state.bias).max(axis=1).min() > 0.5
    np.testing.assert_allclose(tool_acceleration(state, torque), 0, atol=0.01)
