"""Properties of the laws on random states of our arm."""

from dataclasses import fields, replace

import numpy as np
import pytest

from motrix_workbench.controllers import (
    ArmState,
    DifferentialIk,
    IkSettings,
    LeashSettings,
    Limit,
    OperationalSpaceControl,
    OscSettings,
    Solver,
    SolverSettings,
    at_rest,
    track,
)
from motrix_workbench.controllers.tracker import moved

STATE_ARRAYS = [entry.name for entry in fields(ArmState) if entry.default is not None]


def twists(size, count=200):
    return size * np.random.default_rng(1).normal(size=(count, 6))


def test_free_motion_is_the_pseudo_inverse(env, states):
    state, twist = states(0.2), twists(0.03)
    solver = Solver(env.arms[0].limits, 0.02)
    velocity, status = solver.solve(state.joint_pos, state.jacobian, twist, state.joint_pos)
    np.testing.assert_allclose(
        velocity, np.matvec(np.linalg.pinv(state.jacobian), twist), atol=1e-3
    )
    assert (status.limit == Limit.NONE).all()


def test_speed_limits_keep_the_direction_and_name_the_joint(env, states):
    state, twist, limits = states(0.2), twists(5), env.arms[0].limits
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


def test_other_joints_take_over_from_a_slow_one(env, states):
    state, twist = states(0.05, count=1), np.array([[0, 0.2, 0, 0, 0, 0]])
    limits = replace(env.arms[0].limits, speed=np.array([0.05, *[2.5] * 6]))
    velocity, _ = Solver(limits, 0.02).solve(
        state.joint_pos, state.jacobian, twist, state.joint_pos
    )
    assert abs(velocity[0, 0]) <= 0.0501
    np.testing.assert_allclose(np.matvec(state.jacobian, velocity), twist, atol=2e-3)


def test_zero_weight_frees_an_axis(env, states):
    state, twist = states(0.2), twists(0.03)
    solver = Solver(env.arms[0].limits, 0.02, SolverSettings(weights=(1, 1, 1, 0, 0, 0)))
    velocity, _ = solver.solve(state.joint_pos, state.jacobian, twist, state.joint_pos)
    expected = np.matvec(np.linalg.pinv(state.jacobian[:, :3]), twist[:, :3])
    np.testing.assert_allclose(velocity, expected, atol=1e-3)


@pytest.mark.parametrize("law", [DifferentialIk, OperationalSpaceControl])
def test_any_state_gives_a_command_within_all_limits(env, states, law):
    limits, state = env.arms[0].limits, states(4, speed=2, count=2000)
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
def test_a_batch_equals_its_rows(env, states, law, count):
    state, control = states(0.6, speed=0.1, count=count), law(env.arms[0].limits)
    target = replace(at_rest(state, state.joint_pos), twist=twists(0.02, count))
    whole = control(state, target).torque(state.joint_vel)
    for i in range(0, count, count // 10):
        one, goal = (
            type(x)(**{k: getattr(x, k)[i : i + 1] for k in x.__slots__ if k != "passive"})
            for x in (state, target)
        )
        np.testing.assert_allclose(control(one, goal).torque(one.joint_vel)[0], whole[i], atol=0.05)


def tool_acceleration(state, torque):
    return np.matvec(
        state.jacobian, np.linalg.solve(state.inertia, (torque - state.bias)[..., None])[..., 0]
    )


def test_osc_gives_each_axis_its_own_stiffness(env, states):
    state, stiffness = states(0.2), (200.0, 800.0, 1600.0, 400.0, 400.0, 400.0)
    limits = replace(env.arms[0].limits, friction=np.zeros(7))
    target = replace(at_rest(state, state.joint_pos), pos=state.ee_pos + 1e-3)
    torque = OperationalSpaceControl(limits, settings=OscSettings(stiffness=stiffness))(
        state, target
    ).torque(state.joint_vel)
    np.testing.assert_allclose(
        tool_acceleration(state, torque) - [0.2, 0.8, 1.6, 0, 0, 0], 0, atol=0.02
    )


def test_osc_posture_torque_does_not_accelerate_the_tool(env, states):
    state, limits = states(0.2), replace(env.arms[0].limits, friction=np.zeros(7))
    target = at_rest(state, state.joint_pos + np.array([0.1, 0, -0.1, 0, 0, 0, 0]))
    torque = OperationalSpaceControl(limits)(state, target).torque(state.joint_vel)
    assert abs(torque - state.bias).max(axis=1).min() > 0.5
    np.testing.assert_allclose(tool_acceleration(state, torque), 0, atol=0.01)


def steps(law, state, twist, posture, leash=None):
    """Two steps' commands and the target after them, from a target that leads the tool."""
    target = moved(at_rest(state, posture), 0.02 * twist)
    results = []
    for asked in (twist, 0 * twist):
        command, target = track(law, state, target, asked, 0.02, leash or LeashSettings())
        status = command.status
        results += [command.torque(state.joint_vel), command.velocity, status.brake, status.limit]
    return [*results, target.pos, target.quat_xyzw]


@pytest.mark.parametrize("law", [DifferentialIk, OperationalSpaceControl])
@pytest.mark.parametrize("count", [12, 100])
def test_no_neighbour_changes_a_bit_of_an_envs_result(env, states, law, count):
    limits, wild, calm = env.arms[0].limits, states(3, 1, count), states(0.01, 0, count)
    twist, posture = twists(1, count).astype(np.float32), calm.joint_pos
    among_wild = steps(law(limits), wild, twist, posture)
    for i in range(12):
        mixed = {name: getattr(calm, name).copy(order="K") for name in STATE_ARRAYS}
        for name, rows in mixed.items():
            rows[i] = getattr(wild, name)[i]
        alone = twist * (np.arange(count) == i)[:, None]
        among_calm = steps(law(limits), ArmState(**mixed), alone, posture)
        for a, b in zip(among_wild, among_calm, strict=True):
            np.testing.assert_array_equal(a[i], b[i])


def settings_from(rng, kind, count):
    """Every number and flag differs from env to env."""

    def draw(default, valid):
        if isinstance(default, bool):
            return rng.random(count) < 0.2
        return rng.uniform(valid.low, valid.high, count).astype(np.float32)

    return kind(
        **{
            entry.name: tuple(draw(x, entry.metadata["range"]) for x in entry.default)
            if isinstance(entry.default, tuple)
            else draw(entry.default, entry.metadata["range"])
            for entry in fields(kind)
            if entry.metadata
        }
    )


def of_env(settings, i):
    def pick(x):
        return tuple(map(pick, x)) if isinstance(x, tuple) else x[i].item()

    return type(settings)(**{name: pick(value) for name, value in vars(settings).items()})


@pytest.mark.parametrize(
    ("law", "kind"), [(DifferentialIk, IkSettings), (OperationalSpaceControl, OscSettings)]
)
@pytest.mark.parametrize("count", [6, 70])
def test_every_gain_may_differ_from_env_to_env(env, states, law, kind, count):
    limits, state, rng = env.arms[0].limits, states(0.5, 0.1, count), np.random.default_rng(2)
    settings = [settings_from(rng, k, count) for k in (kind, SolverSettings, LeashSettings)]
    twist, posture = twists(0.1, count).astype(np.float32), states(0.1, 0, count).joint_pos

    def run(own, of_solver, leash):
        control = law(limits, settings=own, solver=Solver(limits, 0.02, of_solver))
        return steps(control, state, twist, posture, leash)

    together = run(*settings)
    for i in range(6):
        for a, b in zip(together, run(*(of_env(s, i) for s in settings)), strict=True):
            np.testing.assert_allclose(a[i], b[i], rtol=2e-3, atol=2e-3)
