"""Success rates of the policies and of MPC, MPC's plan rate, and its rollouts' speed.

    python benchmarks/deciders.py policy lockstep realtime rollouts

An episode is a success if the task's rule holds for its stated time before the time limit.
"""

import time
from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tyro

from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.mpc import Mpc, MpcSettings
from motrix_workbench.deciders.mpc.mppi import improve
from motrix_workbench.deciders.mpc.plan import Request
from motrix_workbench.deciders.mpc.process import THREADS
from motrix_workbench.deciders.mpc.rollouts import Rollouts
from motrix_workbench.envs import Env, make
from motrix_workbench.sim.threads import use_threads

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


def requests(env: Env, rollouts: Rollouts, samples: int) -> Iterator[Request]:
    """Those of the first two seconds of an episode that MPC drives."""
    plan = None
    for tick in range(0, 100, 2):
        request = Request(
            time=tick * env.ctrl_dt,
            snapshot=env.snapshot(),
            controller=env.controller,
            revision=0,
            env_settings=env.settings.values(),
            settings=MpcSettings(samples=samples),
            previous=plan,
            delay=0.0,
            seed=(tick,),
        )
        yield request
        plan = improve(rollouts, request)
        for action in plan.actions(request.time + env.ctrl_dt * np.array([0.5, 1.5]))[0]:
            env.step(action[None])


def rollouts(samples: int, **options: Any) -> str:
    """Whole plans, against the engine alone replaying the same states and torques."""
    env = make(**options)
    twin, planning, bare, world_steps = Rollouts(env.source), 0.0, 0.0, 0
    for request in requests(env, twin, samples):
        twin.start(request)
        sim, torques = twin.env.sim, []
        first, step = sim.snapshot(), sim.step
        sim.step = lambda: (torques.append(sim.ctrl.copy()), step())  # noqa: B023
        improve(twin, request)
        del sim.step

        start = time.perf_counter()
        improve(twin, request)
        planning += time.perf_counter() - start
        sim.restore(first)
        start = time.perf_counter()
        for sim.data.actuator_ctrls in torques:
            twin.env.scene.model.step(sim.data)
        bare += time.perf_counter() - start
        world_steps += len(torques) * sim.num_worlds
    return f"{world_steps / planning:,.0f} world-steps/s, {bare / planning:.0%} of the bare engine"


def main(
    parts: tuple[Part, ...],
    /,
    tasks: tuple[str, ...] = ("reach", "push", "lift"),
    controllers: tuple[str, ...] = ("ik", "osc"),
    episodes: int | None = None,
    seed: int = 7000,
    robot: Path | None = None,
    threads: int = THREADS,
    samples: int = MpcSettings.samples,
) -> None:
    """Measure the deciders.

    Args:
        episodes: For each row. The default is 200 for a policy and 30 for MPC.
        seed: The default was used in neither training nor tuning.
        threads: The engine's, for `rollouts`. The default is the planner's in real time.
        samples: MPC's, for `rollouts`.
    """
    if "rollouts" in parts:
        use_threads(threads)
    measures = {"policy": policy, "lockstep": lockstep, "realtime": realtime, "rollouts": rollouts}
    for part, task, controller in product(parts, tasks, controllers):
        count = samples if part == "rollouts" else episodes or (200 if part == "policy" else 30)
        result = measures[part](count, name=task, controller=controller, seed=seed, robot=robot)
        print(f"{part:9}{task:6}{controller:4}{result}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
