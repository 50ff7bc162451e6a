"""The env beside the bare engine, the whole tick, and how recordings scale."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from harness import CIRCLE, COMMAND, Robot, race, row

from motrix_workbench.description import RunDescription
from motrix_workbench.envs import make
from motrix_workbench.panels.cli.assembly import open_session


def env_step(robots: list[Robot]) -> None:
    row("robot", "envs", "IK, OSC / bare", "the same with avoidance", "IK [µs an env]")
    for robot in robots:
        for count in (1, 64, 1024, 10_000):
            _env_step(robot, count)


def _env_step(robot: Robot, count: int) -> None:
    envs = [make("reach", count, name, **robot.options) for name in ("ik", "osc") * 2]
    for env in envs[:2]:
        env.configure({"avoid.enabled": False})
    actions = np.random.default_rng(0).normal(0, 0.1, (count, *envs[0].action_space.shape))
    bare = make("reach", count, **robot.options)
    bare.step(0 * actions)  # which leaves the torques that hold it still

    def step(env):
        return env.step(actions if env.memory["steps"][0] % 20 < 10 else -actions).obs.policy

    *times, engine = race(
        *(partial(step, env) for env in envs),
        lambda: bare.scene.model.step_n(bare.sim.data, bare.substeps),
        seconds=10 if count > 64 else 1,
    )
    ratios = [f"{ik / engine:.2f}, {osc / engine:.2f}" for ik, osc in (times[:2], times[2:])]
    row(robot, count, *ratios, f"{1e6 * times[0] / count:.0f}")


def memory(_: list[Robot]) -> None:
    row("envs", "peak memory [MB]")
    for count in (1, 1000, 4000, 10_000):
        code = (
            f"from motrix_workbench.envs import make; env = make('reach', {count}, 'osc')\n"
            "for _ in range(5): env.step(env.memory['action']).obs.policy"
        )
        row(count, f"{_cost([sys.executable, '-c', code])[1]:.0f}")


def tick(robots: list[Robot]) -> None:
    row("robot", "IK [× real time]", "OSC [× real time]")
    for robot in robots:
        options = {"env": "reach", "robot": str(robot.path), "ee": [robot.ee], "decider": [CIRCLE]}
        sessions = [
            open_session(RunDescription(controller=[name], **options)) for name in ("ik", "osc")
        ]
        row(robot, *(f"{0.02 / t:.1f}" for t in race(*(s.tick for s in sessions), seconds=3)))


def sweep(_: list[Robot]) -> None:
    """Ten points of 16 episodes under the shipped policy, as one command and as ten."""
    bench = [COMMAND, "bench", "--env", "reach", "--decider", "policy", "--episodes", 16]
    delays = [f"{0.002 * point:g}" for point in range(10)]
    swept = _cost([*bench, "--sweep", f"faults.delay={','.join(delays)}"])[0]
    apart = sum(_cost([*bench, "--set", f"faults.delay={delay}"])[0] for delay in delays)
    row("sweep [s]", "ten runs [s]", "ratio")
    row(f"{swept:.1f}", f"{apart:.1f}", f"{swept / apart:.2f}")


def recordings(_: list[Robot]) -> None:
    row(
        "length [s]",
        "file [MB]",
        *(f"{job} [s, peak MB]" for job in ("write", "verify", "CSV", "HDF5")),
    )
    for seconds in (70, 700):  # the shorter one already fills the timeline
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "run.mcap")
            jobs = (
                (
                    "play",
                    "--env",
                    "sandbox",
                    "--decider",
                    CIRCLE,
                    "--seconds",
                    seconds,
                    "--record",
                    file,
                ),
                ("replay", file, "--verify"),
                ("export", file, file.with_suffix(".csv")),
                ("export", file, file.with_suffix(".h5")),
            )
            costs = ["{:.1f}, {:.0f}".format(*_cost([COMMAND, *job])) for job in jobs]
            row(seconds, f"{file.stat().st_size / 1e6:.1f}", *costs)


def _cost(command: list[object]) -> tuple[float, float]:
    """Seconds, and peak MB."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1e6
