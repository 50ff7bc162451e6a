"""Random numbers of which each env has its own, whatever the batch's size and its neighbours do."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from motrix_workbench.controllers.arrays import Array

Size = int | Sequence[int] | None

# The constants of the SplitMix64 generator.
_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = ((30, np.uint64(0xBF58476D1CE4E5B9)), (27, np.uint64(0x94D049BB133111EB)))


def scrambled(keys: Array, *counters: Array | int) -> Array:
    """Keys that have nothing in common with the given ones, or with those of other counters."""
    keys = keys.astype(np.uint64)
    for counter in counters:
        keys = keys + np.array(counter, np.uint64, ndmin=1) * _STRIDE + _STRIDE
        for shift, factor in _ROUNDS:
            keys = (keys ^ (keys >> shift)) * factor
        keys ^= keys >> 31
    return keys


class EnvRandom:
    """Has the methods of `numpy.random.Generator`. Give each `size` the envs as its first axis.

    Row i of `random`, `uniform`, `normal`, `standard_normal`, `integers` or `choice` then depends
    on key i alone. Any other draw comes from the first env's key.
    """

    def __init__(self, keys: Array):
        self._keys, self._drawn = keys[:, None], 0

    def random(self, size: Size = None) -> Array:
        return (self._bits(size) >> 11) * 2.0**-53

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None) -> Array:
        low, high = np.asarray(low), np.asarray(high)
        return low + (high - low) * self.random(_size_of(size, low, high))

    def standard_normal(self, size: Size = None, dtype: Any = float) -> Array:
        bits = self._bits(size)  # Box and Muller's method, on the two halves of each word
        radius = np.sqrt(-2 * np.log(((bits >> 40).astype(np.float32) + 1) * np.float32(2**-24)))
        angle = (bits & 0xFFFFFF).astype(np.float32) * np.float32(2 * np.pi * 2**-24)
        return (radius * np.cos(angle)).astype(dtype, copy=False)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Array:
        return loc + np.asarray(scale) * self.standard_normal(_size_of(size, loc, scale))

    def integers(self, low: Any, high: Any = None, size: Size = None, **options: Any) -> Array:
        low, high = (0, low) if high is None else (low, high)
        drawn = np.floor(self.uniform(low, np.add(high, options.get("endpoint", False)), size))
        return drawn.astype(options.get("dtype", np.int64))

    def choice(self, a: Any, size: Size = None, replace: bool = True, p: Any = None) -> Array:
        if not replace:  # such draws depend on each other by their nature
            return self._common().choice(a, size, replace, p)
        items = np.arange(a) if np.ndim(a) == 0 else np.asarray(a)
        edges = np.cumsum(np.ones(len(items)) if p is None else p)
        return items[np.searchsorted(edges, edges[-1] * self.random(size), "right")]

    def __getattr__(self, method: str) -> Any:
        """The rarer methods are numpy's own, and their draws are common to the envs."""
        if not hasattr(np.random.Generator, method) or method.startswith("_"):
            raise AttributeError(f"a random generator has no {method}")
        return getattr(self._common(), method)

    def _common(self) -> np.random.Generator:
        return np.random.default_rng(int(self._bits(None)))

    def _bits(self, size: Size) -> Array:
        shape = () if size is None else tuple(np.atleast_1d(size).tolist())
        by_env = shape[:1] == (len(self._keys),)
        keys, count = (self._keys, shape[1:]) if by_env else (self._keys[:1], shape)
        first, self._drawn = self._drawn, self._drawn + 2**32  # so no size shifts a later draw
        return scrambled(keys, np.arange(first, first + math.prod(count))).reshape(shape)


def _size_of(size: Size, *parameters: Any) -> Size:
    return np.broadcast(*parameters).shape if size is None else size
