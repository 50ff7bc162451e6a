"""The size of each joint's errors, by Student's t: a bump or a glitch must not bend the fit."""

from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers.arrays import Array

_FREEDOM = 8.0  # degrees of it; with fewer, large errors count less
_ROUNDS = 12


@dataclass(frozen=True)
class Spread:
    squares: Array  # (joints,): what takes the place of the sum of squares
    weights: Array  # as the errors: the slope of log(squares) by each one's square


def spread_of(errors: Array, samples: Array, floor: Array) -> Spread:
    """Of (segments, samples, joints). `samples` counts those compared; `floor` adds to sums."""
    squares, samples = np.moveaxis(errors, -1, 0).reshape(len(samples), -1) ** 2, samples.clip(1)
    trust = np.ones_like(squares)
    for _ in range(_ROUNDS):
        scale = ((trust * squares).sum(axis=1) + floor) / samples
        relative = squares / (_FREEDOM * scale[:, None])
        trust = (1 + 1 / _FREEDOM) / (1 + relative)
    surprise = ((_FREEDOM + 1) * np.log1p(relative).sum(axis=1) + floor / scale) / samples
    weights = (trust.T / (samples * scale)).reshape(errors.shape)
    return Spread(samples * scale * np.exp(surprise - 1), weights)
