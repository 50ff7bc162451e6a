"""Finds out where the loop is stuck, and stops users' code that does not return."""

import faulthandler
import multiprocessing
import os
import re
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import IO

from motrix_workbench import plugins
from motrix_workbench.errors import Hang

STUCK_AFTER = 1.3  # s without a tick
_PERIOD = 0.1  # s between looks
# These are slow only the first time, and may not survive being interrupted.
_IMPORTERS_AND_COMPILERS = ("importlib.", "numba.", "jax._src.pjit", "torch._dynamo.")


class Watchdog:
    """Watches the main thread, which must make it. `tell` gets where that is stuck, or "".

    Python cannot speak after a crash, or while compiled code keeps the GIL. A crash, or
    `ask_for_trace`, writes the stack to `traces`, for `place_in_trace` to read in another process.
    """

    def __init__(self, tell: Callable[[str], None], traces: IO[str]):
        self.before_raising: Callable[[Hang, list[FrameType]], None] = lambda *_: None
        self._tell = tell
        self._patience: float | None = None
        self._since_tick = self._in_call = 0.0
        self._call: FrameType | None = None  # the outermost of users' code
        self._main = threading.get_ident()
        faulthandler.enable(traces, all_threads=False)
        if sys.platform != "win32":
            faulthandler.register(signal.SIGUSR1, traces, all_threads=False)
        signal.signal(signal.SIGINT, self._interrupt)
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def ticked(self, patience: float | None) -> None:
        """The loop is well. From now on a call may take `patience` seconds, or any time if None."""
        self._since_tick, self._patience = 0.0, patience

    def _watch(self) -> None:
        while True:
            started = time.monotonic()
            time.sleep(_PERIOD)
            self._look(min(time.monotonic() - started, 3 * _PERIOD))  # the machine may have slept

    def _look(self, seconds: float) -> None:
        frames = stack(self._main)
        users = [frame for frame in frames if plugins.is_users(frame.f_code.co_filename)]
        self._since_tick += seconds
        if not users or users[-1] is not self._call:
            self._call, self._in_call = users[-1] if users else None, 0.0
        elif is_users_time(frames):
            self._in_call += seconds
        if self._is_overdue():
            # Only a real signal ends a sleep or a blocked read.
            if sys.platform == "win32":
                signal.raise_signal(signal.SIGINT)
            else:
                signal.pthread_kill(self._main, signal.SIGINT)
        stuck = self._since_tick > STUCK_AFTER and (users or self._patience)
        self._tell(place(frames) if stuck else "")
        parent = multiprocessing.parent_process()
        if users and self._in_call > 3 * STUCK_AFTER and parent and not parent.is_alive():
            os._exit(1)  # nobody is left to end it

    def _is_overdue(self) -> bool:
        return self._patience is not None and self._in_call > self._patience - _PERIOD

    def _interrupt(self, _signal: int, frame: FrameType | None) -> None:
        """A person's Ctrl-C comes here too, and is the panels' to answer."""
        frames = [frame for frame, _line in traceback.walk_stack(frame)]
        if self._is_overdue() and self._call in frames:
            hang = Hang(f"it hung at {place(frames)}, for longer than loop.patience")
            self.before_raising(hang, frames)
            raise hang


def stack(thread: int | None) -> list[FrameType]:
    """Innermost first."""
    frame = sys._current_frames().get(thread or 0)
    return [frame for frame, _line in traceback.walk_stack(frame)] if frame else []


def place(frames: list[FrameType]) -> str:
    return _likeliest([(frame.f_code.co_filename, frame.f_lineno) for frame in frames])


def ask_for_trace(pid: int) -> None:
    if sys.platform != "win32":
        os.kill(pid, signal.SIGUSR1)


def place_in_trace(text: str) -> str:
    """From the last stack that `faulthandler` wrote."""
    last = text.rpartition("(most recent call first)")[2]
    return _likeliest(re.findall(r'File "(.*)", line (\d+)', last))


def _likeliest(places: list[tuple[str, int]]) -> str:
    """The innermost in users' code, or else the innermost of all."""
    users = [(file, line) for file, line in places if plugins.is_users(file)]
    return next((f"{Path(file).name}:{line}" for file, line in users or places), "")


def is_users_time(frames: list[FrameType]) -> bool:
    """Whether users' code is running, or waits for anything but an import or a compiler."""
    for frame in frames:
        if plugins.is_users(frame.f_code.co_filename):
            return True
        if str(frame.f_globals.get("__name__")).startswith(_IMPORTERS_AND_COMPILERS):
            return False
    return False
