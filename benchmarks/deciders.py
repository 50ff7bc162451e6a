"""Success rates of the policies and of MPC, and how old MPC's plans are.

    python benchmarks/deciders.py policy lockstep realtime

An episode is a success if the task's rule holds for its stated time before the time limit.
"""

import time
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tyro

from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.mpc import Mpc, MpcSettings
from motrix_workbench.envs import Env, make

Part = Literal["policy", "lockstep", "realtime"]
LOCKSTEP_BATCH = 5  # a batch runs until its last success, so a large one wastes plans


def play(env: Env, decider: Any, paced: bool = False) -> tuple[np.ndarray, list[float]]:
    """An episode in each env. Returns the times to success, NaN for none, and ticks' lateness."""
    state, times, lateness = env.reset(), np.full(env.num_envs, np.nan), []
    decider.reset(np.arange(env.num_envs))
    running, due = np.ones(env.num_envs, bool), time.perf_counter()
    while running.any():
        if paced:
            time.sleep(max(due - time.perf_counter(), 0))
            lateness.append(time.perf_counter() - due)
            due += env.ctrl_dt
        state = env.step(decider.act(state.obs))
        times[running & state.success] = env.memory["steps"][0] * env.ctrl_dt
        running &= ~(state.success | state.done)
    return times, lateness


def summary(times: np.ndarray) -> str:
    done = times[np.isfinite(times)]
    return f"{len(done)}/{len(times)}" + (f" in {np.median(done):.1f} s" if len(done) else "")


def policy(episodes: int, **options: Any) -> str:
    env = make(num_envs=episodes, **options)
    return summary(play(env, make_decider("policy", env))[0])


def lockstep(episodes: int, samples: int, **options: Any) -> str:
    env = make(num_envs=LOCKSTEP_BATCH, **options)
    with closing(Mpc(env, lockstep=True, settings=MpcSettings(samples=samples))) as mpc:
        batches = [play(env, mpc)[0] for _ in range(0, episodes, LOCKSTEP_BATCH)]
    return summary(np.concatenate(batches)[:episodes])


class WatchedMpc(Mpc):
    """Counts its plans, and keeps the age of the one that it plays at each tick."""

    def __init__(self, env: Env, settings: MpcSettings):
        super().__init__(env, settings=settings)
        self.plans, self.ages = 0, []

    def act(self, obs: Any) -> np.ndarray:
        before, actions = self.view(), super().act(obs)
        self.plans += self.view() is not before
        self.ages.append(self.plan_age)
        return actions


def realtime(episodes: int, samples: int, **options: Any) -> str:
    env = make(**options)
    with closing(WatchedMpc(env, MpcSettings(samples=samples))) as mpc:
        mpc.wait_ready()
        start = time.perf_counter()
        times, lateness = zip(*(play(env, mpc, paced=True) for _ in range(episodes)), strict=True)
        rate = mpc.plans / (time.perf_counter() - start)
    late = 1e3 * np.percentile(np.concatenate(lateness), 99)
    plans = f"{rate:.0f} plans/s, {1e3 * np.mean(mpc.ages):.0f} ms old"
    return f"{summary(np.concatenate(times))}, {plans}, ticks {late:.1f} ms late at p99"


def main(
    parts: tuple[Part, ...],
    /,
    tasks: tuple[str, ...] = ("reach", "push", "lift"),
    controllers: tuple[str, ...] = ("ik", "osc"),
    episodes: int | None = None,
    seed: int = 7000,
    robot: Path | None = None,
    samples: tuple[int, ...] = (MpcSettings.samples,),
) -> None:
    """Measure the deciders.

    Args:
        episodes: For each row. The default is 200 for a policy and 30 for MPC.
        seed: The default was used in neither training nor tuning.
        samples: MPC's candidates for each plan; several give a row each.
    """
    planners = {"lockstep": lockstep, "realtime": realtime}
    for part, task, controller in product(parts, tasks, controllers):
        options = {"name": task, "controller": controller, "seed": seed, "robot": robot}
        title = f"{part:9}{task:6}{controller:4}"
        if part == "policy":
            print(title + policy(episodes or 200, **options), flush=True)
            continue
        for count in samples:
            result = planners[part](episodes or 30, count, **options)
            print(f"{title}{count} candidates: {result}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
