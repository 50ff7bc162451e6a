"""Opening and scrubbing a long log of a real arm."""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from harness import Robot, row

from motrix_workbench.description import RunDescription
from motrix_workbench.loop import commands as c
from motrix_workbench.panels.cli.assembly import open_session
from motrix_workbench.robots.load import load_robot

RATE = 500  # Hz


def long_logs(robots: list[Robot]) -> None:
    """CSV files of our arm's positions and commands. Each opens in a new process; times are CPU."""
    row("minutes", "file [MB]", "open [s]", "peak memory [MB]", "scrub [ms]", "simulated there [s]")
    for minutes in (1, 6, 60):
        with tempfile.TemporaryDirectory() as folder:
            path = _write(Path(folder, "log.csv"), robots[0], minutes)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                figures = pool.submit(_open_and_scrub, path, robots[0]).result()
            row(minutes, f"{path.stat().st_size / 1e6:.0f}", *figures)


def _write(path: Path, robot: Robot, minutes: int) -> Path:
    """The same ten seconds over and over, which is quick to write."""
    model = load_robot(str(robot.path), [robot.ee])
    joints, phase = model.arms[0].joints, np.arange(10 * RATE)[:, None] / RATE * 2 * np.pi / 10
    home, turns = np.concatenate([model.home_pos[j] for j in joints]), np.arange(len(joints)) + 1
    rows = np.hstack([home + 0.2 * np.sin(turns * (phase - lag)) for lag in (0.02, 0)])
    cells = [",".join(f"{x:.5f}" for x in each) for each in rows]
    with path.open("w") as file:
        file.write(",".join(["time", *joints, *(f"{name}_command" for name in joints)]) + "\n")
        for sample in range(60 * minutes * RATE):
            file.write(f"{sample / RATE:.3f},{cells[sample % len(cells)]}\n")
    return path


def _open_and_scrub(path: Path, robot: Robot) -> tuple[str, ...]:
    start = time.process_time()
    run = RunDescription(env="sandbox", robot=str(robot.path), ee=[robot.ee], log=path)
    session = open_session(run, list)
    end, scrubs = session.frame().timeline[1], []
    opening = time.process_time() - start
    for moment in np.random.default_rng(0).uniform(0, end, 20):
        start = time.process_time()
        session.handle(c.Scrub(moment))
        session.tick()
        scrubs.append(time.process_time() - start)

    start = time.process_time()
    while session.frame().reason.text.startswith("Simulating"):
        session.use_spare_time(time.perf_counter() + 0.1)
    waited = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return f"{opening:.1f}", f"{peak:.0f}", f"{1000 * np.median(scrubs):.0f}", f"{waited:.1f}"
