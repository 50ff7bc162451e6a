"""The same episodes under many settings, side by side in one batch."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product

import numpy as np

from motrix_workbench.deciders.base import Decider
from motrix_workbench.deciders.evaluation import Episodes, run_episodes
from motrix_workbench.envs import Env
from motrix_workbench.errors import InputError
from motrix_workbench.settings import Settings, Value

Point = dict[str, Value]  # a value for each setting that is swept

MAX_EPISODES = 1_000_000  # over all points
_MAX_BATCH = 256  # larger ones are hardly faster for each env


def grid(sweeps: Mapping[str, Sequence[Value]], episodes: int) -> list[Point]:
    """Every combination, with the last setting changing fastest. No sweep gives one empty point."""
    if (total := episodes * math.prod(map(len, sweeps.values()))) > MAX_EPISODES:
        raise InputError(f"that is {total} episodes, and the limit is {MAX_EPISODES}")
    return [dict(zip(sweeps, values, strict=True)) for values in product(*sweeps.values())]


class Sweep:
    """Episode k is the seed's first in the env of index k, whichever point and batch it is in.

    `env` may have any size: it only tells which settings can differ within a batch.
    """

    def __init__(self, env: Env, points: Sequence[Point], episodes: int):
        self._points, self._episodes = points, episodes
        self._by_env = [
            name
            for name in points[0]
            if name in env.settings.tunables
            and type(env.settings.tunables[name].default) in (int, float)
            and env.plant.independent
        ]
        # Flags, choices and the planner's settings hold for a whole batch.
        self._groups: dict[tuple[tuple[str, Value], ...], list[int]] = {}
        for index, point in enumerate(points):
            shared = tuple(item for item in point.items() if item[0] not in self._by_env)
            self._groups.setdefault(shared, []).append(index)
        count = episodes * len(points) // len(self._groups)
        self._rounds = math.ceil(count / _MAX_BATCH)
        self.batch_size = math.ceil(count / self._rounds)
        self.batches = self._rounds * len(self._groups)

    def run(
        self,
        env: Env,
        settings: Settings,
        decider: Decider,
        steps: int,
        on_step: Callable[[], object],
    ) -> list[Episodes]:
        """For each point. `env` has `batch_size` envs, and `settings` includes its own."""
        first, count = env.indices[0], self._episodes
        results: dict[int, Episodes] = {}
        for shared, members in self._groups.items():
            settings.update(dict(shared))
            batches = []
            for jobs in np.resize(np.arange(len(members) * count), (self._rounds, env.num_envs)):
                points = [self._points[members[job // count]] for job in jobs]
                env.configure({name: [point[name] for point in points] for name in self._by_env})
                env.indices = first + jobs % count
                env.reset(seed=env.seed)
                batches.append(run_episodes(env, decider, steps, on_step))
            whole = Episodes.joined(batches)
            for place, index in enumerate(members):
                results[index] = whole[place * count : (place + 1) * count]
        return [results[index] for index in range(len(self._points))]
