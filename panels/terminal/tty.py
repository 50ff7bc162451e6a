"""Keeps the terminal for the UI alone, and turns the signals that end a run into a flag."""

import io
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# What Textual changes: reports of mouse, paste, size and focus; wrap, screen and cursor; keys.
_MODES_AT_REST = "1000l 1003l 1015l 1006l 1016l 2004l 2048l 1004l 2026l 7h 1049l 25h"
_UNDO_MODES = "\x1b[<u" + "".join(f"\x1b[?{mode}" for mode in _MODES_AT_REST.split())
_RESTORE_AT_END_OF_INPUT = 'trap "" INT TERM HUP; read -r _; stty "$1" <&1; printf %s "$2"'


class _Terminal(io.TextIOWrapper):
    """Writing fails after a hang-up, and Textual would wait for its dead writer for ever."""

    def write(self, text: str, /) -> int:
        with suppress(OSError):
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            super().flush()

    def close(self) -> None:
        with suppress(OSError):
            super().close()


@contextmanager
def reserved(log: Path) -> Iterator[None]:
    """Textual draws through a private descriptor, and 1 and 2 lead to the log meanwhile.

    Replacing `sys.stdout`, as Textual does, stops neither C code nor an older logging handler.
    """
    with ExitStack() as undo:
        # On Windows, `fdopen` knows a console and writes through its Unicode interface.
        console = os.fdopen(os.dup(1 if os.isatty(1) else 2), "wb")
        terminal = undo.enter_context(_Terminal(console, "utf-8", "replace"))
        sink = undo.enter_context(log.open("ab"))
        for descriptor, name in ((1, "__stdout__"), (2, "__stderr__")):
            stream, saved = getattr(sys, name), os.dup(descriptor)
            stream.flush()
            undo.callback(os.close, saved)
            undo.callback(os.dup2, saved, descriptor)
            undo.callback(stream.flush)
            undo.callback(setattr, sys, name, stream)
            os.dup2(sink.fileno(), descriptor)
            setattr(sys, name, terminal)
        yield


@contextmanager
def restored_if_killed() -> Iterator[None]:
    """No handler runs on SIGKILL or a crash, so a shell waits on a pipe that closes with us."""
    if os.name != "posix":
        yield
        return
    modes = subprocess.run(["stty", "-g"], capture_output=True, text=True).stdout.strip()
    command = ["sh", "-c", _RESTORE_AT_END_OF_INPUT, "sh", modes, _UNDO_MODES]
    # In a process group of its own, it outlives a signal to the whole job.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0
    ) as shell:
        try:
            yield
        finally:
            shell.kill()


@contextmanager
def signals_setting(stop: threading.Event) -> Iterator[None]:
    """An exception raised in the middle of drawing could leave the terminal raw."""
    with ExitStack() as undo:
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if number := getattr(signal, name, None):
                undo.callback(signal.signal, number, signal.signal(number, lambda *_: stop.set()))
        yield
