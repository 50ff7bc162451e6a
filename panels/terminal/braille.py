"""Curves in braille characters, which have 2 x 4 dots and one colour each."""

import numpy as np

from motrix_workbench.controllers.arrays import Array

_BLANK = 0x2800
_DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]], np.uint8)


def extremes(x: Array, values: Array, columns: int) -> tuple[Array, Array]:
    """The least and greatest value of each curve in each column of dots; NaN where there is none.

    `x` (samples,) ascends, in columns; `values` is (samples, curves). The curve is the line through
    the samples, so a spike of one sample survives and neighbouring columns touch.
    """
    low = np.full((columns, values.shape[1]), np.nan)
    if not len(x):
        return low, low
    values = np.where(np.isfinite(values), values, np.nan)
    edges = np.arange(columns + 1)
    crossing = np.transpose([np.interp(edges, x, curve, np.nan, np.nan) for curve in values.T])
    crossing = crossing.reshape(columns + 1, -1)
    low, high = np.fmin(crossing[:-1], crossing[1:]), np.fmax(crossing[:-1], crossing[1:])
    inside = (x >= 0) & (x < columns)
    if inside.any():
        column, starts = np.unique(x[inside].astype(int), return_index=True)
        low[column] = np.fmin(low[column], np.fmin.reduceat(values[inside], starts))
        high[column] = np.fmax(high[column], np.fmax.reduceat(values[inside], starts))
    return low, high


def rasterise(low: Array, high: Array, bottom: float, top: float, rows: int) -> tuple[Array, Array]:
    """Code points (rows, columns / 2), and the last curve that crosses each cell, or -1."""
    scale = (4 * rows - 1) / (top - bottom)
    first, last = np.rint((top - high.T) * scale), np.rint((top - low.T) * scale)
    y = np.arange(4 * rows)[:, None]
    dots = (y >= first[:, None]) & (y <= last[:, None])  # (curves, y, x); NaN lights nothing
    bits = np.zeros((len(dots), rows, len(low) // 2), np.uint8)
    for (row, column), bit in np.ndenumerate(_DOT_BITS):
        bits |= dots[:, row::4, column::2] * bit
    pattern = np.bitwise_or.reduce(bits, axis=0).astype(np.uint32)
    order = np.arange(len(bits), dtype=np.int16)[:, None, None]
    owner = np.where(bits, order, -1).max(axis=0, initial=-1)
    return np.where(pattern, _BLANK + pattern, ord(" ")).astype("<u4"), owner


def strokes(ends: Array, layers: Array, columns: int, rows: int) -> tuple[Array, Array]:
    """Code points (rows, columns) of straight lines, (n, 2 ends, x and y) in dots, and the highest
    of their layers in each cell, or -1."""
    size, start, way = np.array([2 * columns, 4 * rows]), ends[:, 0], ends[:, 1] - ends[:, 0] + 1e-9
    edges = np.stack([-start / way, (size - start) / way])  # where each line meets the frame
    enter, leave = edges.min(axis=0).max(axis=1).clip(0), edges.max(axis=0).min(axis=1).clip(max=1)
    lines = np.flatnonzero(enter < leave)
    counts = ((leave - enter) * np.abs(way).max(axis=1))[lines].astype(int) + 2
    line = np.repeat(lines, counts)
    share = (np.arange(len(line)) - np.repeat(counts.cumsum() - counts, counts)) / np.repeat(
        counts - 1, counts
    )
    along = enter[line] + share * (leave - enter)[line]
    x, y = (start[line] + along[:, None] * way[line]).astype(int).clip(0, size - 1).T
    pattern, owner = np.zeros((rows, columns), np.uint32), np.full((rows, columns), -1)
    np.bitwise_or.at(pattern, (y // 4, x // 2), _DOT_BITS[y % 4, x % 2])
    np.maximum.at(owner, (y // 4, x // 2), layers[line])
    return np.where(pattern, _BLANK + pattern, ord(" ")).astype("<u4"), owner
