"""Random commands at the real program, on loopback, for a bounded time. Exits with 1 on a fault.

Three run side by side: one is driven and records, one switches task and robot, one compares a log.
"""

import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import tyro
import viser
from harness import CIRCLE, COMMAND, HERE, Running, Wire, row, running, until
from websockets.sync.client import ClientConnection, connect

from motrix_workbench.loop.commands import PAD_BUTTONS

EXPECTED = ("Refused", "Paused: the simulation diverged")  # wild gains may well do the second
LEFT_ALONE = ("loop.speed", "loop.patience", "mpc.lockstep")
DEVICE = f"{HERE.parent}/examples/device.py:Circles"
# The timeline, its abandoned branches and the planner's worlds take half of a run to fill.
LEVEL = 1.05  # times the most memory of a full-length run's first half, that the second may take


def requests(rng: random.Random, layout: dict, now: float) -> Iterator[tuple[int, dict]]:
    """What a tab may send, each with how often."""

    def numbers(count: int, size: float) -> list[float]:
        return [rng.gauss(0, size) for _ in range(count)]

    setting = rng.choice([t for t in layout["tunables"] if t["name"] not in LEFT_ALONE])
    limits, default = setting["range"], setting["default"]
    value = (
        rng.choice(limits["choices"])
        if limits["choices"]
        else rng.uniform(limits["low"], limits["high"])
    )
    value = rng.choice(
        [default, default, rng.random() < 0.5 if isinstance(default, bool) else value]
    )
    yield 8, {"do": "Set", "name": setting["name"], "value": value}
    yield 3, {"do": "SetDecider", "name": rng.choice(layout["deciders"] or [None])}
    yield 3, {"do": "SetController", "name": rng.choice(layout["controllers"] or [None])}
    yield 6, {"do": "Pause", "paused": rng.random() < 0.1}
    yield 2, {"do": "Scrub", "time": now - rng.uniform(0, 80)}
    yield 2, {"do": rng.choice(["GoOn", "Reset", "Step", "Shove", "Leave"])}
    yield (
        6,
        {
            "do": "Drag",
            "pos": numbers(3, rng.choice([0.4, 30])),
            "quat_xyzw": numbers(4, 1),
            "held": rng.random() < 0.3,
        },
    )
    buttons = rng.sample([b for b in PAD_BUTTONS if b != "right_stick"], rng.choice([0, 0, 1]))
    yield 8, {"do": "Pad", "axes": numbers(6, rng.choice([0, 0.7])), "buttons": buttons}
    yield 4, {"do": "Keys", "down": rng.sample("wsadqezxtgcvk", 2)}
    yield 1, {"do": "MoveGoal", "pos": numbers(3, 0.5)}
    yield 1, {"do": "MoveJoint", "joint": rng.randrange(7), "position": rng.gauss(0, 2)}
    yield 1, {"do": "Swivel", "amount": rng.uniform(-1.5, 1.5)}
    yield 1, {"do": "RunTrial", "kind": rng.choice(["step", "circle"])}
    overlay, camera = rng.choice(sorted(layout["overlays"])), rng.choice(["front", "wrist"])
    yield 3, {"do": "Show", "overlay": overlay, "on": rng.random() < 0.3}
    yield 1, {"do": "ShowCamera", "name": camera, "on": rng.random() < 0.3}
    yield 1, {"do": "GoTo", "place": rng.choice(["home", " ".join(map(str, numbers(3, 0.4)))])}


def memory(command: Running) -> float:
    """MB of all its processes."""
    total = 0
    for process in command.family():
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


def stalled_tab(url: str) -> ClientConnection:
    """It never reads."""
    return connect(
        url.replace("http", "ws"),
        subprotocols=[f"viser-v{viser.__version__}"],
        proxy=None,
        max_size=None,
        max_queue=1,
        close_timeout=0,
        ping_interval=None,
    )


def faults_in(watcher: Wire) -> list[object]:
    """Errors that no bad request explains, and NaN, which arrives as null."""
    events, watcher.events = watcher.events, []

    def torques(arm: dict) -> list[float | None]:
        return arm["joint_torque"] or []  # a log has none

    return [
        *(e for e in events if e["kind"] == "error" and not e["text"].startswith(EXPECTED)),
        *(e for e in events if e["text"].startswith("Refused") and e["detail"]),
        *(arm for arm in watcher.state["arms"] if None in [*arm["joint_pos"], *torques(arm)]),
    ]


class Program:
    """One running command, with a tab that only watches and one that is closed now and then."""

    def __init__(self, stack: ExitStack, rng: random.Random, *flags: object, folder: str):
        self.command = stack.enter_context(running(*flags, cwd=folder))
        self.count, self.stalls, self.slowest_tab = 0, 0, 0.0
        self._rng, self._stalled = rng, list[ClientConnection]()
        self._watcher, self._tab = self._new_tab(), self._new_tab()
        stack.callback(lambda: [s.close() for s in (self._watcher, self._tab, *self._stalled)])

    def ask(self) -> list[object]:
        """Send one request. Returns the faults that have shown since the last."""
        rng, state = self._rng, self._watcher.state
        choices = requests(rng, state["layout"], state["clock"]["time"])
        weights, options = zip(*choices, strict=True)
        self._tab.ask(**rng.choices(options, weights)[0])
        self.count += 1
        if rng.random() < 0.02:
            self._tab.close()
            self._tab = self._new_tab()
        if rng.random() < 0.004:
            self._stalled.append(stalled_tab(self.command.url))
            while len(self._stalled) > 2:
                self._stalled.pop(0).close()
        if state["words"]["restart"]:  # a busy machine can stall a sound loop for a while
            self.stalls += 1
            time.sleep(10)
        words = self._watcher.state["words"]
        if self.command.process.poll() is not None or words["restart"]:
            return [f"{self.command.process.args[1:3]} or its loop ended: {words['reason']}"]
        return faults_in(self._watcher)

    def open(self, env: str, robot: str) -> None:
        self._tab.ask("Open", env=env, robot=robot)
        until(lambda: self._watcher.state["layout"]["env"] == env)

    def _new_tab(self) -> Wire:
        opened, tab = time.monotonic(), Wire(self.command.url, wait_for="/robot")
        until(lambda: "clock" in tab.state)
        self.slowest_tab = max(self.slowest_tab, time.monotonic() - opened)
        return tab


def soak(seconds: float = 1800, seed: int = 0) -> int:
    rng, faults, sizes, switches = random.Random(seed), [], [], 0
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        urdf = Path(shutil.copy(HERE / "six_joints.urdf", folder)).name
        log = ("--decider", CIRCLE, "--seconds", min(seconds, 20), "--record", "log.mcap")
        command = [COMMAND, "play", "--env", "sandbox", *map(str, log)]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        flags = {
            "driven": ("--env", "lift", "--record", "soak.mcap"),
            "switched": ("--env", "sandbox", "--device", DEVICE),
            "compared": ("compare", "log.mcap"),
        }
        programs = {k: Program(stack, rng, *words, folder=folder) for k, words in flags.items()}
        row("s", "commands", "switches", *(f"{name} [MB]" for name in flags), "slowest new tab [s]")
        start = time.monotonic()
        while (elapsed := time.monotonic() - start) < seconds and not faults:
            faults += rng.choices(list(programs.values()), (10, 2, 3))[0].ask()
            time.sleep(rng.expovariate(15))
            measures = elapsed > seconds * (len(sizes) + 0.95) / 10
            if rng.random() < 0.003 or (measures and (seconds > 60 or not switches)):
                programs["switched"].open("reach", urdf)
                programs["switched"].open("sandbox", "built-in arm")
                switches += 2
            if measures:
                time.sleep(min(seconds / 100, 3))  # for the last run's processes to end
                sizes.append([memory(program.command) for program in programs.values()])
                count = sum(program.count for program in programs.values())
                slowest = max(program.slowest_tab for program in programs.values())
                row(*map(round, (elapsed, count, switches, *sizes[-1])), f"{slowest:.2f}")
    for name, column in zip(flags, zip(*sizes, strict=True), strict=False):
        if seconds >= 1800 and not faults and max(column[5:]) > LEVEL * max(column[:5]):
            faults.append(f"{name}: memory rose from {max(column[:5]):.0f} to {max(column):.0f} MB")
    print("stalls that passed:", {name: program.stalls for name, program in programs.items()})
    print(*faults or ["no fault"], sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    raise SystemExit(tyro.cli(soak, description=__doc__))
