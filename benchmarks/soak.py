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
from websockets.sync.client import connect

from motrix_workbench.loop.commands import PAD_BUTTONS

EXPECTED = ("Refused", "Paused: the simulation diverged")  # wild gains may well do the second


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


def memory(command: Running) -> list[int]:
    """MB of the panels' process, and of all the others."""
    sizes = []
    for process in command.family():
        with suppress(psutil.NoSuchProcess):
            sizes.append(process.memory_info().rss / 1e6)
    return [round(sizes[0]), round(sum(sizes[1:]))]


def soak(seconds: float = 1800, seed: int = 0) -> int:
    rng, faults, count, slowest = random.Random(seed), [], 0, 0.0
    row("s", "commands", "panels [MB]", "loop and planner [MB]", "nodes", "slowest new tab [s]")
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        command = stack.enter_context(running("--env", "lift", "--record", "soak.mcap", cwd=folder))
        watcher, tab = (stack.enter_context(closing(Wire(command.url))) for _ in range(2))
        stalled, start, reports = [], time.monotonic(), 0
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
            if rng.random() < 0.004:  # a tab that never reads, until the next but one replaces it
                address, protocols = (
                    command.url.replace("http", "ws"),
                    [f"viser-v{viser.__version__}"],
                )
                stalled.append(
                    connect(
                        address,
                        subprotocols=protocols,
                        proxy=None,
                        max_size=None,
                        max_queue=1,
                        close_timeout=0,
                        ping_interval=None,
                    )
                )
                while len(stalled) > 2:
                    stalled.pop(0).close()

            events, watcher.events = watcher.events, []
            faults += [
                e for e in events if e["kind"] == "error" and not e["text"].startswith(EXPECTED)
            ]
            faults += [e for e in events if e["text"].startswith("Refused") and e["detail"]]
            faults += [
                arm
                for arm in watcher.state["arms"]
                if None in arm["joint_pos"] + arm["joint_torque"]
            ]
            faults += ["the program ended"] * (command.process.poll() is not None)
            if elapsed > seconds * (reports + 0.95) / 10:
                reports += 1
                row(round(elapsed), count, *memory(command), len(watcher.nodes), f"{slowest:.2f}")
        for socket in (tab, *stalled):
            socket.close()
    print(*faults or ["no fault"], sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    raise SystemExit(tyro.cli(soak, description=__doc__))
