"""Many small quadratic programs at once, by Goldfarb and Idnani's dual active-set method."""

import numpy as np

from motrix_workbench.controllers.arrays import Array, envs_with

MET = 1e-6  # a row that is this near its bound, in its own unit, is met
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
    met = np.abs(gaps(np.matvec(matrix, x), low, high)) <= _BROKEN  # which NaN is not
    if np.count_nonzero(met) < met.size:
        failed = envs_with(~met)
        x[failed] = 0
        again = failed[envs_with((low[failed] > 0) | (high[failed] < 0))]
        if len(again):
            bounds = np.minimum(low[again], 0), np.maximum(high[again], 0)
            x[again], force[again] = nearest(point[again], give[again], matrix[again], *bounds)
    return x, force


def gaps(values: Array, low: Array, high: Array) -> Array:
    """How far each value is from lying within its bounds, with the sign of the way there."""
    return np.minimum(np.maximum(values, low), high) - values


def _multipliers(table: Array, values: Array, low: Array, high: Array) -> Array:
    """Push the most broken row to its bound, letting go of any row that would have to pull.

    `table[i, j]` is how far row j's value moves for a unit of row i's multiplier. It is kept swept
    on the rows that bind, so for those it holds how far their multipliers fall instead. Each round
    binds or frees one row in every env that is not done. Rows are indexed across envs, flat.
    """
    batch, size = values.shape
    result, force, side = np.zeros((3, batch, size))  # side is 1 at low, -1 at high, 0 if free
    least = _DEPENDENT * table.diagonal(0, 1, 2)
    envs: Array = np.arange(batch)
    first, row = size * envs, 0 * envs
    pivot = row  # they differ while a row is pushed and does not bind yet
    possible: Array | bool = True
    for done in range(4 * size + 8):
        missing, pushing = gaps(values, low, high), row != pivot
        row = np.where(pushing, row, np.abs(missing).argmax(axis=1))
        gap = missing.take(first + row)
        going = (pushing | (np.abs(gap) > MET)) & possible
        if (count := np.count_nonzero(going)) < len(envs):
            result[envs] = force
            if not count:
                break
            kept = (envs, table, values, low, high, force, side, least, row, pivot, gap)
            envs, table, values, low, high, force, side, least, row, pivot, gap = (
                x.compress(going, axis=0) for x in kept
            )
            first = first[:count]
        if done:  # only now, since most envs need no second round
            _sweep(table, pivot)

        at, direction = first + row, np.copysign(1.0, gap)
        rates = table.reshape(-1, size).take(at, axis=0)
        freedom = rates.take(at)
        rates *= direction[:, None]
        falling = side * rates
        steps = np.where(falling > 1e-10, side * force, np.inf) / (np.abs(falling) + 1e-200)
        steps.put(at, np.where(freedom > least.take(at), np.abs(gap / (freedom + 1e-200)), np.inf))
        pivot = steps.argmin(axis=1)
        step = steps.take(changed := first + pivot)
        step = np.where(possible := step < np.inf, step, 0.0)

        rates *= step[:, None]
        of_bound = rates * np.abs(side)
        values = values + (rates - of_bound)
        force -= of_bound
        force.put(at, force.take(at) + direction * step)
        side.put(changed, direction * (binds := pivot == row))
        force.put(changed, force.take(changed) * binds)
    return result


def _sweep(table: Array, rows: Array) -> None:
    """Exchange a row's value with its multiplier, in place. Doing it again undoes it."""
    each = np.arange(len(rows))
    column = table[each, rows]
    pivot = column[each, rows]
    scaled = column / pivot[:, None]
    table -= column[:, :, None] * scaled[:, None]
    scaled *= np.sign(pivot)[:, None]
    scaled[each, rows] = -1 / pivot
    table[each, rows] = table[each, :, rows] = scaled
