"""Many small quadratic programs at once, by Goldfarb and Idnani's dual active-set method."""

import numpy as np

from motrix_workbench.controllers.arrays import Array, envs_with

_MET = 1e-6  # a row that is this near its bound, in its own unit, is met
_BROKEN = 2e-5
_DEPENDENT = 1e-11  # of a row's freedom: with less left, the rows that bind decide its value


def nearest(
    point: Array, give: Array, matrix: Array, low: Array, high: Array
) -> tuple[Array, Array]:
    """The x = point + give u with the least |u| for which low ≤ matrix x ≤ high.

    That minimises (x − point)ᵀ H (x − point), where H⁻¹ = give giveᵀ. If the rows contradict each
    other, those that x = 0 would break are widened until it does not. So no row is ever left
    worse off than by standing still.

    Args, all float64:
        point: (batch, n).
        give: (batch, n, r). Its columns are the ways in which x may yield: the longer, the sooner.
        matrix: (batch, m, n).
        low, high: (batch, m), infinite where there is no bound.

    Returns:
        x, (batch, n), and each row's multiplier, (batch, m): positive where it binds at `low`,
        negative at `high`, and zero where it does not bind.
    """
    spread = matrix @ give
    force = _multipliers(spread @ spread.mT, np.matvec(matrix, point), low, high)
    x = point + np.matvec(give, np.vecmat(force, spread))
    values = np.matvec(matrix, x)
    broken = ~(np.maximum(low - values, values - high) <= _BROKEN)  # so that NaN counts
    if np.count_nonzero(broken):
        failed = envs_with(broken)
        x[failed] = 0
        again = failed[envs_with((low[failed] > 0) | (high[failed] < 0))]
        if len(again):
            bounds = np.minimum(low[again], 0), np.maximum(high[again], 0)
            x[again], force[again] = nearest(point[again], give[again], matrix[again], *bounds)
    return x, force


def _multipliers(table: Array, values: Array, low: Array, high: Array) -> Array:
    """Push the most broken row to its bound, letting go of any row that would have to pull.

    `table[i, j]` is how far row j's value moves for a unit of row i's multiplier. It is kept swept
    on the rows that bind, so for those it holds how far their multipliers fall instead. Each round
    binds or frees one row in every env that is not done.
    """
    batch, size = values.shape
    result, force, side = np.zeros((3, batch, size))  # side is 1 at low, -1 at high, 0 if free
    least = _DEPENDENT * table.diagonal(0, 1, 2)
    envs: Array = np.arange(batch)
    each, row = envs, np.zeros_like(envs)
    pushing, possible = np.zeros(batch, bool), np.ones(batch, bool)
    for _ in range(4 * size + 8):
        gaps = np.minimum(np.maximum(values, low), high) - values
        row = np.where(pushing, row, np.abs(gaps).argmax(axis=1))
        gap = gaps[each, row]
        going = possible & (pushing | (np.abs(gap) > _MET))
        if (count := np.count_nonzero(going)) < len(envs):
            result[envs] = force
            if not count:
                break
            kept = (envs, table, values, low, high, force, side, least, row, gap)
            envs, table, values, low, high, force, side, least, row, gap = (
                x.compress(going, axis=0) for x in kept
            )
            each = each[:count]

        at, direction = (each, row), np.copysign(1.0, gap)
        rates = table[at]
        freedom = rates[at]
        rates *= direction[:, None]
        falling = side * rates
        steps = np.full(falling.shape, np.inf)
        np.divide(side * force, falling, out=steps, where=falling > 1e-10)
        steps[at] = np.where(freedom > least[at], np.abs(gap / (freedom + 1e-300)), np.inf)
        pivot = steps.argmin(axis=1)
        step = steps[each, pivot]
        possible, pushing = step < np.inf, pivot != row
        step = np.where(possible, step, 0)

        rates *= step[:, None]
        of_bound = rates * np.abs(side)
        values = values + (rates - of_bound)
        force -= of_bound
        force[at] += direction * step
        binds = ~pushing
        side[each, pivot] = direction * binds
        force[each, pivot] *= binds
        _sweep(table, (each, pivot), possible)
    return result


def _sweep(table: Array, at: tuple[Array, Array], possible: Array) -> None:
    """Exchange a row's value with its multiplier, in place. Doing it again undoes it."""
    column = table[at]
    pivot = np.where(possible, column[at], 1)[:, None]
    scaled = column / pivot
    table -= column[:, :, None] * scaled[:, None]
    scaled *= np.sign(pivot)
    scaled[at] = -1 / pivot[:, 0]
    table[at] = table[at[0], :, at[1]] = scaled
