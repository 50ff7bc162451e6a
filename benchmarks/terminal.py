"""The share of a core that the panels' process takes, with the terminal UI and without it.

The real command runs in a pseudo-terminal while the tool circles, so every curve keeps changing.
"""

import os
import select
import subprocess
import sys
import termios
import time
from pathlib import Path

import numpy as np
import psutil

SECONDS = 10  # of each measurement, after as long again to fill the plots
COMMAND = [
    Path(sys.executable).with_name("motrix-workbench"),
    *("--no-browser", "--port", "0", "--decider", f"{__file__}:Circle"),
]
KEYS = {"plots": b"1", "seven joints twice": b"\x1b[C" * 3 + b"\t" + b"\x1b[C" * 3}
KEYS |= {"jacobian": b"3", "paused": b"1 "}


class Circle:
    action_kind = "twist"

    def __init__(self, env):
        self._turn, self._angle = np.pi * env.ctrl_dt, 0.0

    def reset(self, env_ids):
        pass

    def act(self, obs):
        self._angle += self._turn
        x, y = 0.2 * np.cos(self._angle), 0.2 * np.sin(self._angle)
        return np.array([[x, y, x, 0, 0, y, 0]])


def drain(terminal, seconds):
    """The number of bytes drawn meanwhile."""
    count, end = 0, time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            count += len(os.read(terminal, 1 << 16))
    return count


def measure(columns, rows, scenes, *flags):
    terminal, far_end = os.openpty()
    termios.tcsetwinsize(far_end, (rows, columns))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), far_end)
    environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
    with subprocess.Popen([*COMMAND, *flags], env=environment, **streams) as command:
        process = psutil.Process(command.pid)
        drain(terminal, SECONDS)
        for scene, keys in scenes.items():
            os.write(terminal, keys)
            drain(terminal, SECONDS if scene == "jacobian" else 4)
            process.cpu_percent()
            drawn = drain(terminal, SECONDS) / SECONDS / 1000
            if command.poll() is not None:
                sys.exit("the command ended early")
            print(f"{columns}x{rows} {scene:20} {process.cpu_percent():5.1f}% {drawn:5.0f} kB/s")
        command.terminate()
        drain(terminal, 2)


if __name__ == "__main__":
    measure(80, 24, {"no terminal UI": b""}, "--no-terminal")
    measure(80, 24, KEYS)
    measure(160, 50, KEYS)
    measure(280, 75, KEYS)
