"""What the benchmarks share: timing side by side, and the real command with a client on it."""

import os
import re
import sys
import termios
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "tests"))
from web.clients import Wire, until  # noqa: E402

COMMAND = str(Path(sys.executable).with_name("motrix-workbench"))

__all__ = ["CIRCLE", "COMMAND", "HERE", "Robot", "Wire", "race", "row", "running", "until"]


@dataclass(frozen=True)
class Robot:
    path: Path
    ee: str

    @property
    def options(self) -> dict[str, str]:
        return {"robot": str(self.path), "ee": self.ee}

    def __str__(self) -> str:
        return self.path.name


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def race(*runners: Callable[[], object], seconds: float = 1.0, warm_up: int = 1) -> list[float]:
    """Each runner's median time. They take turns, so a busy machine slows all of them alike.

    A turn begins with `warm_up` untimed calls, as the others' turns have emptied the caches.
    """
    times: list[list[float]] = [[] for _ in runners]
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(times[0]) < 7:
        for runner, own in zip(runners, times, strict=True):
            for _ in range(warm_up):
                runner()
            start = time.perf_counter()
            runner()
            own.append(time.perf_counter() - start)
    return [float(np.median(own)) for own in times]


class Circle:
    """A decider that keeps every joint and every curve moving."""

    action_kind = "twist"

    def __init__(self, env):
        self._turn, self._angle, self._width = np.pi * env.ctrl_dt, 0.0, env.action_space.shape[0]

    def reset(self, env_ids):
        pass

    def act(self, obs):
        self._angle += self._turn
        x, y = 0.2 * np.cos(self._angle), 0.2 * np.sin(self._angle)
        return np.array([[x, y, x, 0, 0, y, 0][: self._width]])


CIRCLE = f"{__file__}:Circle"


@dataclass
class Running:
    process: psutil.Popen
    url: str
    terminal: int  # write keys to it

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.family())


@contextmanager
def running(*flags: object, size: tuple[int, int] = (120, 40), **options) -> Iterator[Running]:
    """The real command on loopback, in a pseudo-terminal whose output is read and dropped."""
    terminal, far_end = os.openpty()
    termios.tcsetwinsize(far_end, size[::-1])
    environment = os.environ | {"TERM": "xterm-256color"} | options.pop("env", {})
    command = [COMMAND, *map(str, flags), "--no-browser", "--port", "0"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), far_end)
    process = psutil.Popen(command, env=environment, **streams, **options)
    os.close(far_end)
    urls: list[str] = []

    def drain() -> None:
        with suppress(OSError):
            while data := os.read(terminal, 1 << 16):
                if not urls:
                    urls.extend(
                        re.findall(r"http://127\.0\.0\.1:\d+", data.decode(errors="replace"))
                    )

    threading.Thread(target=drain, daemon=True).start()
    try:
        yield Running(process, until(lambda: urls)[0], terminal)
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.wait()
        os.close(terminal)
