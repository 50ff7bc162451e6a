"""The solver with objectives and constraints of a user's own."""

import numpy as np
import pytest

from motrix_workbench.controllers import Constraint, Limit, Objective, Rows, Solver


class Floor(Constraint):
    """The tool may not go down, and in its second row nothing is bounded."""

    name, size = "floor", 2

    def __init__(self, slides, least=0.0, envs=None):
        self.slides, self.least, self.envs = slides, least, envs

    def rows(self, problem):
        matrix = problem.jacobian[:, [2, 0]]
        matrix = matrix if self.envs is None else matrix[self.envs]
        return Rows(
            matrix=matrix, low=np.tile([self.least, -np.inf], (len(matrix), 1)), envs=self.envs
        )


def solve(env, state, twist, *constraints, objectives=()):
    solver = Solver(env.arms[0].limits, 0.02)
    solver.constraints += constraints
    solver.objectives += objectives
    twist = np.tile(twist, (len(state.joint_pos), 1))
    velocity, status = solver.solve(state.joint_pos, state.jacobian, twist, state.joint_pos)
    return velocity, np.matvec(state.jacobian, velocity), status


@pytest.mark.parametrize(("slides", "forward"), [(True, 0.1), (False, 0.0)])
def test_the_tool_slides_along_a_constraint_or_stops_at_it(env, states, slides, forward):
    _, twist, status = solve(env, states(0.2), [0.1, 0, -0.1, 0, 0, 0], Floor(slides))
    np.testing.assert_allclose(twist - [forward, 0, 0, 0, 0, 0], 0, atol=1e-3)
    assert (status.limit == Limit.OTHER).all() and (status.joint == 0).all()
    assert status.binding.keys() == {"floor"}
    assert (status.binding["floor"][:, 0] > 0).all() and not status.binding["floor"][:, 1].any()
    np.testing.assert_allclose(status.withheld - [0.1 - forward, 0, -0.1, 0, 0, 0], 0, atol=1e-3)


def test_rows_may_be_given_for_some_envs_only(env, states):
    chosen = np.array([3, 4, 150])
    _, twist, status = solve(env, states(0.2), [0, 0, -0.1, 0, 0, 0], Floor(True, envs=chosen))
    np.testing.assert_array_equal(np.flatnonzero(twist[:, 2] > -0.09), chosen)
    np.testing.assert_array_equal(np.flatnonzero(status.limit), chosen)


def test_rows_for_no_env_bind_nothing(env, states):
    _, _, status = solve(env, states(0.2), [0, 0, -5, 0, 0, 0], Floor(True, envs=np.arange(0)))
    assert "speed" in status.binding and "floor" not in status.binding


def test_a_demand_for_motion_is_met_if_it_can_be(env, states):
    _, twist, _ = solve(env, states(0.2), [0, 0, -0.1, 0, 0, 0], Floor(True, least=0.05))
    np.testing.assert_allclose(twist[:, 2], 0.05, atol=1e-4)


@pytest.mark.parametrize("slides", [True, False])
def test_an_impossible_demand_breaks_no_limit(env, states, slides):
    velocity, twist, _ = solve(env, states(0.2), [0, 0, -0.1, 0, 0, 0], Floor(slides, least=50))
    assert (abs(velocity) <= env.arms[0].limits.speed).all() and (twist[:, 2] > -1e-4).all()


def test_an_objective_of_ones_own_uses_the_spare_joint(env, states):
    class TurnTheBase(Objective):
        def rows(self, problem):
            batch, joints = problem.joint_pos.shape
            return 0.03 * np.tile(np.eye(1, joints), (batch, 1, 1)), np.full((batch, 1), 0.03 * 0.2)

    velocity, twist, _ = solve(env, states(0.05), np.zeros(6), objectives=[TurnTheBase()])
    np.testing.assert_allclose(velocity[:, 0], 0.2, atol=0.01)
    np.testing.assert_allclose(twist, 0, atol=1e-3)


def test_a_constraint_can_be_taken_away(env, states):
    state, solver = states(0.2), Solver(env.arms[0].limits, 0.02)
    solver.constraints = [each for each in solver.constraints if each.name != "speed"]
    twist = np.tile([0, 0, 0, 0, 0, 8.0], (200, 1))
    velocity, status = solver.solve(state.joint_pos, state.jacobian, twist, state.joint_pos)
    assert "speed" not in status.binding
    np.testing.assert_allclose(np.matvec(state.jacobian, velocity), twist, atol=0.02)


@pytest.mark.parametrize("controller", ["ik", "osc", "joint"])
def test_the_status_line_names_a_users_constraint(bench, controller):
    run = bench(controller=[controller])
    run.env.arms[0].constrain(Floor(slides=True))
    frame = run.drag(np.add(run.tool, [0, 0, -0.1]), seconds=0.5)
    assert frame.reason.text == "Constraint: the tool is held back by floor"


def test_a_tool_is_not_trapped_where_several_joints_are_at_their_ends(env):
    limits, dof_pos = env.arms[0].limits, np.tile(env.scene.home_pos, (100, 1))
    dof_pos[:, :7] += np.random.default_rng(0).uniform(-0.4, 0.4, (100, 7))
    dof_pos[:, [0, 2, 4, 6]] = limits.upper[[0, 2, 4, 6]] - 0.02
    state = env.kinematics.arms(dof_pos, 0 * dof_pos)[0]
    shares = []
    for direction in np.vstack([np.eye(6)[:3], -np.eye(6)[:3]]):
        twist = np.tile(0.1 * direction, (100, 1))
        velocity, _ = Solver(limits, 0.02).solve(
            state.joint_pos, state.jacobian, twist, state.joint_pos
        )
        assert velocity[:, [0, 2, 4, 6]].max() < 1e-4
        shares.append(np.matvec(state.jacobian, velocity) @ direction / 0.1)
    assert np.max(shares, axis=0).min() > 0.3
