"""Changing task and robot from a tab, and how soon a hang is named there."""

import shutil
import tempfile
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from harness import Robot, Wire, row, running, until

HANGS = """
import os, time
class Spins:
    def reset(self, env_ids): pass
    def act(self, obs):
        while True: pass
class Sleeps(Spins):
    def act(self, obs): time.sleep(1000)
class Reads(Spins):
    def act(self, obs): os.read(os.pipe()[0], 1)
class Builds(Spins):
    def __init__(self):
        while True: pass
"""


def switches(robots: list[Robot], count: int = 50) -> None:
    """Each changes both. Memory is resident, and read at runs of the same task and robot."""
    runs = [("reach", robots[-1].path.name), ("lift", "built-in arm")]
    row("switches", "panels [MB]", "all processes [MB]", "processes", "threads", "open files")
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(robots[-1].path, folder)
        with running(cwd=folder) as command, closing(Wire(command.url)) as tab:
            panels, processes = command.process, len(command.family())
            time.sleep(1)  # the working folder is being searched for models
            for number, (env, robot) in enumerate(islice(cycle(runs), count), 1):
                start = time.perf_counter()
                tab.ask("Open", env=env, robot=robot)
                until(lambda env=env: tab.state["layout"]["env"] == env)
                seconds.append(time.perf_counter() - start)
                if number == 2 or number % 10 == 0:
                    until(lambda: len(command.family()) == processes)
                    time.sleep(0.5)
                    sizes = [process.memory_info().rss / 1e6 for process in command.family()]
                    counts = len(sizes), panels.num_threads(), panels.num_fds()
                    row(number, f"{sizes[0]:.0f}", f"{sum(sizes):.0f}", *counts)
    print(f"\nA switch takes {np.median(seconds):.2f} s at the median.")


def hangs(_: list[Robot]) -> None:
    """From choosing a decider that hangs, to its file and line in the tab's log."""
    row("decider", "named after [s]")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "hangs.py").write_text(HANGS)
        names = [f"hangs.py:{name}" for name in ("Spins", "Sleeps", "Reads", "Builds")]
        flags = [word for name in ("teleop", *names) for word in ("--decider", name)]
        with running(*flags, cwd=folder) as command, closing(Wire(command.url)) as tab:
            for name in names:
                tab.events.clear()
                start = time.perf_counter()
                tab.ask("SetDecider", name=name)
                until(lambda: any("at hangs.py:" in event["text"] for event in tab.events))
                row(name, f"{time.perf_counter() - start:.2f}")
