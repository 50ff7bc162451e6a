"""The real command, in a pseudo-terminal and without one."""

import io
import os
import re
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from motrix_workbench.panels.terminal import tty

termios = pytest.importorskip("termios")

COMMAND = [Path(sys.executable).with_name("motrix-workbench"), "--no-browser", "--port", "0"]
UNDER_SSH = os.environ | {"SSH_CONNECTION": "192.0.2.1 50000 192.0.2.7 22", "TERM": "xterm"}
NOISY_DECIDER = """
import os
import numpy as np

class Noisy:
    def __init__(self, env):
        self.actions = np.zeros((env.num_envs, *env.action_space.shape))

    def reset(self, env_ids):
        pass

    def act(self, obs):
        print("CHATTER", flush=True)
        os.write(2, b"CHATTER")
        return self.actions
"""
NOISY_LIBRARY = """
import logging, os, signal, sys
from motrix_workbench.panels.cli import main

def chatter(*_):
    print("CHATTER", flush=True)
    logging.warning("CHATTER")
    os.write(1, b"CHATTER")
    os.write(2, b"CHATTER")

if __name__ == "__main__":
    logging.basicConfig()
    signal.signal(signal.SIGUSR1, chatter)
    sys.exit(main())
"""


class Terminal:
    def __init__(self, command):
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.slave, (24, 80))
        self.modes, self.output = termios.tcgetattr(self.slave), b""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.process = subprocess.Popen(command, env=UNDER_SSH, start_new_session=True, **streams)

    def read_until(self, condition):
        deadline = time.monotonic() + 40
        while not condition():
            assert time.monotonic() < deadline, self.output[-3000:]
            if select.select([self.master], [], [], 0.05)[0]:
                self.output += os.read(self.master, 1 << 16)

    def sees(self, text):
        self.read_until(lambda: text.encode() in self.output)

    def ends_restored(self):
        self.sees("\x1b[?1049l")
        self.sees("\x1b[?25h")
        self.read_until(lambda: self.process.poll() is not None)
        assert termios.tcgetattr(self.slave) == self.modes
        last = dict(re.findall(rb"\x1b\[\?(\d+)([hl])", self.output))
        assert {mode for mode, switch in last.items() if switch == b"h"} <= {b"7", b"25"}
        assert self.output.rfind(b"\x1b[<u") > self.output.rfind(b"\x1b[>")
        assert b"Traceback" not in self.output


@pytest.fixture
def run_in_terminal():
    opened = []

    def run(*command):
        opened.append(terminal := Terminal(command))
        terminal.sees("Tracking error")
        terminal.children = psutil.Process(terminal.process.pid).children(recursive=True)
        return terminal

    yield run
    (terminal,) = opened
    terminal.process.kill()
    terminal.process.wait()
    os.close(terminal.slave)
    if terminal.master:
        os.close(terminal.master)


def all_gone(processes):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        states = [p.as_dict(["status"])["status"] for p in processes if p.is_running()]
        if set(states) <= {psutil.STATUS_ZOMBIE}:
            return True
        time.sleep(0.05)
    return False


def test_ctrl_c_quits_and_restores_the_terminal(run_in_terminal):
    terminal = run_in_terminal(*COMMAND)
    terminal.sees("ssh -L")
    assert termios.tcgetattr(terminal.slave) != terminal.modes
    os.write(terminal.master, b" ")
    terminal.sees("paused")
    os.write(terminal.master, b"\x03")
    terminal.ends_restored()
    assert terminal.process.returncode == 0
    assert all_gone(terminal.children)


def test_nothing_is_printed_over_it_and_sigterm_restores_it(run_in_terminal, tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY_DECIDER)
    (tmp_path / "library.py").write_text(NOISY_LIBRARY)
    decider = ("--decider", f"{tmp_path}/noisy.py:Noisy")
    terminal = run_in_terminal(sys.executable, tmp_path / "library.py", *COMMAND[1:], *decider)
    terminal.process.send_signal(signal.SIGUSR1)
    terminal.sees("Noisy")
    os.write(terminal.master, b" ")
    terminal.sees("paused")
    terminal.process.terminate()
    terminal.ends_restored()
    assert b"CHATTER" not in terminal.output
    assert all_gone(terminal.children)


@pytest.mark.parametrize("victim", ["panels", "loop", "job"])
def test_sigkill_leaves_the_terminal_as_it_was(run_in_terminal, victim):
    terminal = run_in_terminal(*COMMAND)
    loop = next(child for child in terminal.children if "spawn_main" in " ".join(child.cmdline()))
    panels = terminal.process.pid
    os.kill({"panels": panels, "loop": loop.pid, "job": -panels}[victim], signal.SIGKILL)
    if victim == "loop":  # the panel outlives it, to offer a restart
        terminal.sees("Restart")
        os.write(terminal.master, b"\x03")
    terminal.ends_restored()
    assert all_gone(terminal.children)


def test_a_dropped_connection_ends_the_run(run_in_terminal):
    terminal = run_in_terminal(*COMMAND)
    os.close(terminal.master)
    terminal.master = None
    terminal.process.send_signal(signal.SIGHUP)
    terminal.process.wait(20)
    assert all_gone(terminal.children)


def test_without_a_terminal_there_are_plain_lines():
    pipes = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(COMMAND, env=UNDER_SSH, text=True, **pipes) as process:
        log = ""
        for line in process.stderr:
            log += line
            if "real time" in line:
                process.send_signal(signal.SIGINT)
    port = re.search(r"http://127\.0\.0\.1:(\d+)", log)[1]
    assert f"ssh -L {port}:127.0.0.1:{port} " in log
    assert re.search(r"teleop through ik, \d\.\d\dx real time", log)
    assert "\x1b" not in log and "Traceback" not in log


def test_the_screen_is_written_through_the_layer_that_knows_a_windows_console(
    tmp_path, monkeypatch
):
    """`io.open` picks that layer for a console. Here one that keeps the bytes stands in for it."""

    class Console(io.BytesIO):
        def __init__(self, descriptor, *options):
            super().__init__()
            os.close(descriptor)

    real_open = io.open

    def console_open(file, *options, **named):
        return Console(file) if isinstance(file, int) else real_open(file, *options, **named)

    monkeypatch.setattr(io, "open", console_open)
    with tty.reserved(tmp_path / "log"):
        screen = sys.__stdout__
        print("σ ⠿", end="", file=screen, flush=True)
        assert isinstance(screen.buffer, Console) and screen.buffer.getvalue().decode() == "σ ⠿"
