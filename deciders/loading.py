"""A decider that is being made on another thread."""

import ctypes
import time
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread

from motrix_workbench.deciders.base import Decider
from motrix_workbench.errors import Hang
from motrix_workbench.loop import watchdog

_SLOW = 1.0  # s


class Loading:
    """It has no time limit, since a model may take minutes to load. `held_up` says where it is."""

    def __init__(self, make: Callable[[], Decider]):
        self.future: Future[Decider] = Future()
        self._got_on = time.monotonic()
        # Not an executor: the process must be able to end while a load hangs.
        self._thread = Thread(target=self._work, args=[make], name="loader", daemon=True)
        self._thread.start()

    def held_up(self) -> str:
        """The file and line, once it has been in the user's code for a while. Ask often."""
        frames = watchdog.stack(self._thread.ident)
        if not watchdog.is_users_time(frames):
            self._got_on = time.monotonic()
        return watchdog.place(frames) if time.monotonic() > self._got_on + _SLOW else ""

    def abandon(self) -> None:
        """A loop that spins on would slow every tick. A blocked call is left to wait."""
        if self._thread.ident and watchdog.is_users_time(watchdog.stack(self._thread.ident)):
            thread = ctypes.c_ulong(self._thread.ident)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Hang))

    def _work(self, make: Callable[[], Decider]) -> None:
        try:
            self.future.set_result(make())
        except BaseException as error:
            self.future.set_exception(error)
