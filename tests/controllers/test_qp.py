"""The quadratic programs, with DAQP as the oracle."""

import daqp
import numpy as np
import pytest

from motrix_workbench.controllers import qp

JOINTS, ROWS, COUNT = 7, 9, 2000
KINDS = ("plain", "repeated", "corner", "pinned", "demanding")


def problems(kind):
    """Bounds on each joint, then general rows, in a metric as lopsided as the solver's."""
    rng = np.random.default_rng(KINDS.index(kind))
    point = rng.normal(size=(COUNT, JOINTS)) * rng.choice([0.1, 1, 4], (COUNT, 1))
    give = rng.normal(size=(COUNT, JOINTS, JOINTS + 2))
    give[..., -2:] *= rng.choice([1, 15, 500, 3000], (COUNT, 1, 2))
    rows = rng.normal(size=(COUNT, ROWS, JOINTS)) * rng.choice([0.05, 0.5], (COUNT, ROWS, 1))
    low, high = -rng.uniform(0, 2.5, (2, COUNT, JOINTS)) * [[[1]], [[-1]]]
    floor, ceiling = -rng.uniform(0, 0.3, (COUNT, ROWS)), np.full((COUNT, ROWS), np.inf)
    if kind == "repeated":  # equal, opposite, summed and empty rows, and one that is a joint's
        rows[:, 1], rows[:, 2], rows[:, 4] = rows[:, 0], -rows[:, 0], rows[:, 0] + rows[:, 3]
        floor[:, 1], floor[:, 4] = floor[:, 0], floor[:, 0] + floor[:, 3]
        rows[:, 5], rows[:, 6], floor[:, 6] = 0, np.eye(JOINTS)[0], low[:, 0]
    if kind == "corner":  # more rows pass through standing still than there are joints
        floor[:], low[:, :2], high[:, 2] = 0, 0, 0
    if kind == "pinned":
        low[:, 0] = high[:, 0] = floor[:, :2] = ceiling[:, :2] = 0
    if kind == "demanding":  # about half of these have no answer
        floor[:, :4] = rng.uniform(0, 0.15, (COUNT, 4))
    matrix = np.concatenate([np.tile(np.eye(JOINTS), (COUNT, 1, 1)), rows], axis=1)
    return point, give, matrix, np.c_[low, floor], np.c_[high, ceiling]


def by_daqp(point, give, matrix, low, high):
    at, size = matrix @ point, give.shape[1]
    sense = np.zeros(len(low), np.int32)
    bounds = np.minimum(high - at, 1e30), low - at
    u, _, flag, _ = daqp.solve(
        np.eye(size), np.zeros(size), matrix @ give, *bounds, sense, primal_tol=1e-9
    )
    return point + give @ u if flag > 0 else np.full(JOINTS, np.nan)


@pytest.mark.parametrize("kind", KINDS)
def test_it_matches_daqp_and_breaks_no_limit(kind):
    _, _, matrix, low, high = given = problems(kind)
    x, force = qp.nearest(*given)
    expected = np.array([by_daqp(*one) for one in zip(*given, strict=True)])
    answered = ~np.isnan(expected[:, 0])
    print(f"{kind}: DAQP answered {answered.sum()}, within {abs(x - expected)[answered].max():.0e}")
    assert 0.2 < answered.mean() < 0.8 if kind == "demanding" else answered.mean() > 0.9
    np.testing.assert_allclose(x[answered], expected[answered], atol=1e-3)

    values = np.matvec(matrix, x)
    assert (values > np.minimum(low, 0) - 2e-5).all() and (values < high + 2e-5).all()
    np.testing.assert_allclose(
        np.where(force > 0, low, high)[answered][force[answered] != 0],
        values[answered][force[answered] != 0],
        atol=1e-4,
    )


def test_contradicting_rows_only_keep_things_from_getting_worse():
    given = problems("demanding")
    x, _ = qp.nearest(*given)
    unanswered = [i for i in range(200) if np.isnan(by_daqp(*(a[i] for a in given))[0])]
    relaxed = (*given[:3], np.minimum(given[3], 0), given[4])
    expected = [by_daqp(*(a[i] for a in relaxed)) for i in unanswered]
    np.testing.assert_allclose(x[unanswered], expected, atol=1e-3)


def test_a_row_of_nan_stops_its_env_and_no_other():
    given = [a[:4].copy() for a in problems("plain")]
    before, _ = qp.nearest(*given)
    given[2][1, -1] = np.nan
    after, force = qp.nearest(*given)
    assert not after[1].any() and np.isfinite(force).all()
    np.testing.assert_array_equal(after[[0, 2, 3]], before[[0, 2, 3]])
