"""Success rates of the policies and of MPC, MPC's plan rate, and its rollouts' speed.

    python benchmarks/deciders.py policy lockstep realtime rollouts

An episode is a success if the task's rule holds for its stated time before the time limit.
"""

import time
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any, Literal
from unittest.mock import patch

import numpy as np
import tyro

from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.mpc import Mpc, MpcSettings
from motrix_workbench.deciders.mpc.mppi import explore
from motrix_workbench.deciders.mpc.plan import Plan, Request
from motrix_workbench.deciders.mpc.planner import Planner
from motrix_workbench.deciders.mpc.rollouts import Rollouts
from motrix_workbench.envs import Env, make

Part = Literal["policy", "lockstep", "realtime", "rollouts"]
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


def lockstep(episodes: int, **options: Any) -> str:
    env = make(num_envs=LOCKSTEP_BATCH, **options)
    with closing(Mpc(env, lockstep=True)) as mpc:
        batches = [play(env, mpc)[0] for _ in range(0, episodes, LOCKSTEP_BATCH)]
    return summary(np.concatenate(batches)[:episodes])


class CountingMpc(Mpc):
    plans = 0

    def act(self, obs: Any) -> np.ndarray:
        before, actions = self.view(), super().act(obs)
        self.plans += self.view() is not before
        return actions


def realtime(episodes: int, **options: Any) -> str:
    env = make(**options)
    with closing(CountingMpc(env)) as mpc:
        mpc.wait_ready()
        start = time.perf_counter()
        times, lateness = zip(*(play(env, mpc, paced=True) for _ in range(episodes)), strict=True)
        rate = mpc.plans / (time.perf_counter() - start)
    late = 1e3 * np.percentile(np.concatenate(lateness), 99)
    return f"{summary(np.concatenate(times))}, {rate:.1f} plans/s, ticks {late:.1f} ms late at p99"


class TimedPlanner(Planner):
    """Times each plan from request to answer, and then the engine alone on the same worlds."""

    def __init__(self, source: dict[str, Any]):
        super().__init__(source, background=True)
        self.twin, self.rows = Rollouts(source), []

    def send(self, request: Request) -> None:
        start = time.perf_counter()
        super().send(request)
        self.plan = super().receive()
        planning = time.perf_counter() - start
        self.rows.append((request.settings.samples, planning, *self.bare(request)))

    def has_news(self) -> bool:
        return True

    def receive(self) -> Plan | None:
        return self.plan

    def bare(self, request: Request) -> tuple[float, int]:
        """Seconds and world-steps of `step_n` on all cores, from the start of each action."""
        self.twin.start(request, request.settings.samples)
        env, states, seconds = self.twin.env, [], 0.0
        with patch.object(
            env, "substep", lambda: (states.append(env.sim.snapshot()), env.sim.step())
        ):
            explore(self.twin, request)
        for state in states[:: env.substeps]:
            env.sim.restore(state)
            env.sim.data.actuator_ctrls = env.sim.ctrl
            start = time.perf_counter()
            env.scene.model.step_n(env.sim.data, env.substeps)
            seconds += time.perf_counter() - start
        return seconds, len(states) * env.num_envs


def rollouts(budget: float, **options: Any) -> str:
    """Over the first four seconds of an episode that MPC drives."""
    env = make(**options)
    with closing(Mpc(env, settings=MpcSettings(budget=budget))) as mpc:
        mpc.planner.close()
        mpc.planner = timed = TimedPlanner(env.description)
        mpc.wait_ready()
        for _ in range(100):
            actions = mpc.act(env.state.obs)
            for _tick in range(2):  # as many as pass in real time
                env.step(actions)
    samples, planning, bare, world_steps = np.mean(timed.rows, axis=0)
    rate = f"{world_steps / planning:,.0f} world-steps/s"
    return f"{samples:.0f} candidates, {rate}, {bare / planning:.0%} of the bare engine"


def main(
    parts: tuple[Part, ...],
    /,
    tasks: tuple[str, ...] = ("reach", "push", "lift"),
    controllers: tuple[str, ...] = ("ik", "osc"),
    episodes: int | None = None,
    seed: int = 7000,
    robot: Path | None = None,
    budget: float = MpcSettings.budget,
) -> None:
    """Measure the deciders.

    Args:
        episodes: For each row. The default is 200 for a policy and 30 for MPC.
        seed: The default was used in neither training nor tuning.
        budget: MPC's, for `rollouts`. With 0 it tries as many candidates as in lock-step.
    """
    measures = {"policy": policy, "lockstep": lockstep, "realtime": realtime, "rollouts": rollouts}
    for part, task, controller in product(parts, tasks, controllers):
        count = budget if part == "rollouts" else episodes or (200 if part == "policy" else 30)
        result = measures[part](count, name=task, controller=controller, seed=seed, robot=robot)
        print(f"{part:9}{task:6}{controller:4}{result}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
