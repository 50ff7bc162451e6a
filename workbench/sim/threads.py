"""The threads in which the engine works. It hands nearly every call to one of them."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from motrix_workbench.engine import mx


def use_threads(count: int) -> None:
    """Call it once, before any model is loaded. The default is a thread for each core."""
    mx.init_thread_pool(count)


class CloseThread:
    """One engine thread, kept on its caller's core. Make it in place of calling `use_threads`.

    Between two calls that thread yields its core. Beside the caller, that costs nothing. On another
    core it would lose a whole time slice to whatever else runs there, dozens of times in a step.
    """

    def __init__(self) -> None:
        before = _threads()
        use_threads(1)
        self._ids = _threads() - before

    @contextmanager
    def beside_us(self) -> Iterator[None]:
        """Keeps both on the caller's present core. A thread that starts in it stays there."""
        if sys.platform != "linux":
            yield
            return
        allowed = os.sched_getaffinity(0)
        core = int(Path("/proc/thread-self/stat").read_bytes().rpartition(b")")[2].split()[36])
        try:
            for thread in (0, *self._ids):
                os.sched_setaffinity(thread, {core})
            yield
        finally:
            os.sched_setaffinity(0, allowed)


def _threads() -> set[int]:
    return {int(task.name) for task in Path("/proc/self/task").glob("*")}
