"""Random commands at the real program, on loopback, for a bounded time. Exits with 1 on a fault."""

import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress

import psutil
import tyro
import viser
from harness import Running, Wire, row, running, until
from websockets.sync.client import ClientConnection, connect

from motrix_workbench.loop.commands import PAD_BUTTONS

EXPECTED = ("Refused", "Paused: the simulation diverged")  # wild gains may well do the second
LEVEL = 1.05  # times the memory at a fifth of a full-length run, that the rest may take


def requests(rng: random.Random, layout: dict, now: float) -> Iterator[tuple[int, dict]]:
    """What a tab may send, each with how often."""

    def numbers(count: int, size: float) -> list[float]:
        return [rng.gauss(0, size) for _ in range(count)]

    setting = rng.choice(
        [t for t in layout["tunables"] if t["name"] not in ("loop.speed", "mpc.lockstep")]
    )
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
    yield 3, {"do": "SetDecider", "name": rng.choice(layout["deciders"])}
    yield 3, {"do": "SetController", "name": rng.choice(layout["controllers"])}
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
    yield 4, {"do": "Keys", "down": rng.sample(sorted(layout["jog_keys"]), 2)}
    yield 1, {"do": "MoveGoal", "pos": numbers(3, 0.5)}
    yield 1, {"do": "MoveJoint", "joint": rng.randrange(7), "position": rng.gauss(0, 2)}
    yield 1, {"do": "Swivel", "amount": rng.uniform(-1.5, 1.5)}
    yield 1, {"do": "RunTrial", "kind": rng.choice(["step", "circle"])}
    yield (
        3,
        {"do": "Show", "overlay": rng.choice(sorted(layout["overlays"])), "on": rng.random() < 0.3},
    )


def memory(command: Running) -> list[float]:
    """MB of the panels' process, of the loop's, and of the planner's two together."""
    sizes = {"panels": 0.0, "loop": 0.0, "planner": 0.0}
    for process in command.family():
        with suppress(psutil.NoSuchProcess):
            child = "loop" if process.ppid() == command.process.pid else "planner"
            sizes["panels" if process == command.process else child] += process.memory_info().rss
    return [size / 1e6 for size in sizes.values()]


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
    return [
        *(e for e in events if e["kind"] == "error" and not e["text"].startswith(EXPECTED)),
        *(e for e in events if e["text"].startswith("Refused") and e["detail"]),
        *(arm for arm in watcher.state["arms"] if None in arm["joint_pos"] + arm["joint_torque"]),
    ]


def soak(seconds: float = 1800, seed: int = 0) -> int:
    rng, faults, count, slowest, totals = random.Random(seed), [], 0, 0.0, []
    row("s", "commands", "panels [MB]", "loop [MB]", "planner [MB]", "nodes", "slowest new tab [s]")
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        command = stack.enter_context(running("--env", "lift", "--record", "soak.mcap", cwd=folder))
        watcher, tab = (stack.enter_context(closing(Wire(command.url))) for _ in range(2))
        stalled, start = [], time.monotonic()
        while (elapsed := time.monotonic() - start) < seconds and not faults:
            weights, options = zip(
                *requests(rng, tab.state["layout"], watcher.state["clock"]["time"]), strict=True
            )
            tab.ask(**rng.choices(options, weights)[0])
            count += 1
            time.sleep(rng.expovariate(15))
            if rng.random() < 0.02:
                tab.close()
                opened, tab = time.monotonic(), Wire(command.url)
                until(lambda tab=tab: "clock" in tab.state and tab.nodes["/robot"].get("visible"))
                slowest = max(slowest, time.monotonic() - opened)
            if rng.random() < 0.004:
                stalled.append(stalled_tab(command.url))
                while len(stalled) > 2:
                    stalled.pop(0).close()

            faults += faults_in(watcher)
            faults += ["the program ended"] * (command.process.poll() is not None)
            if elapsed > seconds * (len(totals) + 0.95) / 10:
                totals.append(sum(sizes := memory(command)))
                cells = (elapsed, count, *sizes, len(watcher.nodes))
                row(*map(round, cells), f"{slowest:.2f}")
        for socket in (tab, *stalled):
            socket.close()
    if seconds >= 1800 and not faults and max(totals[2:]) > LEVEL * totals[1]:
        faults.append(f"memory rose from {totals[1]:.0f} to {max(totals):.0f} MB")
    print(*faults or ["no fault"], sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    raise SystemExit(tyro.cli(soak, description=__doc__))
