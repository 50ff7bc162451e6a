"""The real command, with its terminal UI and a websocket client that acts as a tab."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from harness import CIRCLE, Robot, Wire, row, running, until

from motrix_workbench.panels.web.overlays import OVERLAYS
from motrix_workbench.recording.reader import Recording

CAMERAS = ("--camera", "front", "--camera", "wrist")
FIRST_VIEW = [
    f"{term}.{x}" for term in ("controller.target_pos", "privileged.ee_pos") for x in "xyz"
]
FIRST_VIEW += ["error.position.believed", "error.position.true", "loop.takeover"]
JOINT_TERMS = ("joint_pos", "joint_vel", "joint_torque", "bias")
FORTY = [
    f"{g}.{t}.joint{j}"
    for g in ("privileged", "controller")
    for t in JOINT_TERMS
    for j in range(1, 6)
]

MJVISER = """
import sys, mujoco, mjviser, viser
model = mujoco.MjModel.from_xml_path(sys.argv[1])
server = viser.ViserServer(host="127.0.0.1", port=0, verbose=False)
mjviser.Viewer(model, mujoco.MjData(model), server=server)
print("scene built", flush=True)
"""


def latency(_: list[Robot]) -> None:
    """From a gizmo message to the first changed pose of the hand."""
    rng, delays = np.random.default_rng(0), []
    with running() as command, closing(Wire(command.url)) as tab:
        tab.ask("Look", signals=FIRST_VIEW)
        hand, gizmo = until(lambda: tab.nodes.get("/robot/7")), tab.nodes["/gizmos/arrows_0"]
        x, y, z = until(lambda: gizmo["position"][0] and gizmo["position"])
        tab.gizmo("DragStart")
        for index in range(60):
            time.sleep(0.9 + rng.uniform(0, 0.02))  # at rest again, and anywhere within a tick
            before, start = hand["position"], time.perf_counter()
            tab.gizmo("Update", position=(x, y + 0.03 * (-1) ** index, z), wxyz=gizmo["wxyz"])
            while abs(hand["position"][1] - before[1]) < 1e-4:
                time.sleep(0.0003)
            delays.append(1000 * (time.perf_counter() - start))
    row("p50 [ms]", "p95 [ms]")
    row(*(f"{delay:.1f}" for delay in np.percentile(delays, [50, 95])))


def lateness(_: list[Robot]) -> None:
    """Of each tick's start, in 60 s. A tick is missed if it ends after the next one is due."""
    everything = (("--env", "lift", "--decider", "mpc"), FORTY, OVERLAYS)
    lateness_of(
        {
            "first view": (("--decider", CIRCLE), FIRST_VIEW, ()),
            "two cameras": (("--decider", CIRCLE, *CAMERAS), FIRST_VIEW, ()),
            "every overlay, 40 traces, MPC on lift": everything,
        }
    )
    lateness_of(
        {"the same on one core": everything}, preexec_fn=partial(os.sched_setaffinity, 0, {0})
    )


def lateness_of(cases: dict[str, tuple], **options: object) -> None:
    """A case is the command's flags, the signals that are plotted, and the overlays."""
    row(
        "with both panels and a recording",
        "p50 [ms]",
        "p99 [ms]",
        "max [ms]",
        "missed",
        "real time",
        "plans a second",
    )
    for name, (flags, signals, overlays) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "run.mcap")
            with (
                running(*flags, "--record", file, **options) as command,
                closing(Wire(command.url)) as tab,
            ):
                tab.ask("Look", signals=signals)
                for overlay in overlays:
                    tab.ask("Show", overlay=overlay, on=True)
                time.sleep(5)
                start = tab.state["clock"]["time"]
                plans = []
                for _ in range(60):
                    time.sleep(1)
                    plans += re.findall(r"(\d+) Hz", tab.state["words"]["plan"])
                end = tab.state["clock"]["time"]
            moments = [m for m in Recording(file).moments(start) if m.stepped and m.time <= end]
        names = [signal.name for signal in moments[0].signals]
        late, tick = (
            np.array([m.values[names.index(f"loop.{x}")] for m in moments])
            for x in ("lateness", "tick")
        )
        missed = int((late[:-1] + tick[1:] > 20).sum())  # a tick's length is known in the next
        row(
            name,
            *(f"{x:.2f}" for x in np.percentile(late, [50, 99, 100])),
            missed,
            f"{(end - start) / 60:.3f}",
            f"{np.array(plans, float).mean():.1f}" if plans else "-",
        )


def traffic(robots: list[Robot]) -> None:
    row("robot", "state", "scene [kB/s]", "plots and status [kB/s]", "all processes [% of a core]")
    for robot in robots:
        flags = ("--robot", robot.path, "--ee", robot.ee, "--decider", CIRCLE)
        with running(*flags) as command, closing(Wire(command.url)) as tab:
            tab.ask("Look", signals=FIRST_VIEW)
            for state in ("moving", "paused"):
                tab.ask("Pause", paused=state == "paused")
                time.sleep(3)
                before = np.array([tab.scene_bytes, tab.feed_bytes, 1e5 * command.cpu_seconds()])
                time.sleep(10)
                after = np.array([tab.scene_bytes, tab.feed_bytes, 1e5 * command.cpu_seconds()])
                row(robot, state, *(f"{x:.1f}" for x in (after - before) / 1e4))


def start_up(robots: list[Robot]) -> None:
    """Ours ends when a client has the whole robot; mjviser's when its server has it."""
    row("robot", "first time [s]", "after that [s]", "mjviser [s]")
    for robot in robots:
        times = []
        for _ in range(5):
            with tempfile.TemporaryDirectory() as cache:
                times.append(
                    [_our_start(robot, cache), _our_start(robot, cache), _peer_start(robot)]
                )
        row(robot, *(f"{seconds:.2f}" for seconds in np.median(times, axis=0)))


def _our_start(robot: Robot, cache: str) -> float:
    start, flags = time.perf_counter(), ("--robot", robot.path, "--ee", robot.ee, "--no-terminal")
    with (
        running(*flags, env={"XDG_CACHE_HOME": cache}) as command,
        closing(Wire(command.url)) as tab,
    ):
        until(lambda: tab.nodes["/robot"].get("visible"))
        return time.perf_counter() - start


def _peer_start(robot: Robot) -> float:
    start, command = time.perf_counter(), [sys.executable, "-c", MJVISER, os.fspath(robot.path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as peer:
        next(line for line in peer.stdout if "scene built" in line)
        seconds = time.perf_counter() - start
        peer.kill()
    return seconds
