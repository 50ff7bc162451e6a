"""Devices: a handover between two arms, and the time from an input to the page."""

import math
import mmap
import struct
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from harness import Robot, Wire, row, running, until

from motrix_workbench.deciders.teleop import Reading


def handover(robots: list[Robot]) -> None:
    """For each robot with two tools, as `--robot aloha/scene.xml:left/gripper,right/gripper`."""
    from handover import hand_over
    from support import Bench

    row("robot", "seed", "height [mm]", "from the giver [mm]", "from the taker [mm]", "handed over")
    for robot in (robot for robot in robots if "," in robot.ee):
        for seed in range(3):
            run = Bench(env="lift", robot=str(robot.path), ee=robot.ee.split(","), seed=seed)
            with closing(run.session):
                height, from_giver, from_taker = figures = hand_over(run, slant=0.5)
            done = height > 0.1 and from_giver > 0.1 and from_taker < 0.03
            row(robot, seed, *(f"{1000 * x:.0f}" for x in figures), "yes" if done else "no")


class Stick:
    """A device whose one axis is a number in a shared file."""

    def __init__(self, path: str):
        with Path(path).open("r+b") as file:
            self.memory = mmap.mmap(file.fileno(), 8)

    def push(self, level: float) -> None:
        self.memory[:] = struct.pack("d", level)

    def read(self) -> Reading:
        return Reading(twist=(0, *struct.unpack("d", self.memory), 0, 0, 0, 0))


def device_latency(_: list[Robot]) -> None:
    """From a push on a device to the hand's first move of 0.1 mm, as a tab's socket receives it."""
    rng, delays = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "stick")).write_bytes(bytes(8))
        stick, flag = Stick(str(path)), f"{__file__}:Stick,path={path}"
        with running("--device", flag) as command, closing(Wire(command.url)) as tab:
            hand = until(lambda: tab.nodes.get("/robot/7"))
            until(lambda: "words" in tab.state and not tab.state["words"]["warning"])
            for index in range(60):
                time.sleep(0.6 + rng.uniform(0, 0.02))  # at rest again, and anywhere within a tick
                before, start = hand["position"], time.perf_counter()
                stick.push((-1) ** index)
                while math.dist(hand["position"], before) < 1e-4:
                    assert time.perf_counter() < start + 5, "the device does not drive"
                    time.sleep(0.0003)
                delays.append(1000 * (time.perf_counter() - start))
                stick.push(0)
    row("p50 [ms]", "p95 [ms]", "two ticks [ms]")
    row(*(f"{delay:.1f}" for delay in np.percentile(delays, [50, 95])), 40)
