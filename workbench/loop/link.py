"""The panels' end of the loop: it starts the loop's process and keeps what that last said."""

import logging
import multiprocessing
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from motrix_workbench.diagnostics.views import Views
from motrix_workbench.errors import WorkbenchError
from motrix_workbench.loop.commands import Command
from motrix_workbench.loop.frames import Frame, Layout
from motrix_workbench.loop.history import History
from motrix_workbench.loop.process import UNCHANGED, serve
from motrix_workbench.recording.moment import Event
from motrix_workbench.settings import Value

if TYPE_CHECKING:
    from motrix_workbench.loop.session import Session

_WRITE_PATIENCE = 20.0  # s for which no file may grow before the loop counts as hung


class Link:
    """Shared by all panels, from any thread. Its attributes are valid once `ready` has returned.

    `open_session` is pickled and called in the loop's process.
    """

    layout: Layout
    frame: Frame  # the newest
    settings: dict[str, Value]  # a new dict whenever one has changed
    marks: tuple[Event, ...] = ()  # likewise
    history: History

    def __init__(self, open_session: Callable[[], "Session"]):
        self.closed = threading.Event()
        self.error: WorkbenchError | None = None  # why the loop ended, if it was not asked to
        self._events: deque[Event] = deque(maxlen=500)
        self._event_count = 0
        self._changed, self._sending = threading.Condition(), threading.Lock()
        self._closing = False
        context = multiprocessing.get_context("spawn")  # a fork would hang the engine's threads
        self._connection, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(open_session, far_end), name="loop")
        self.process.start()
        far_end.close()
        threading.Thread(target=self._receive, name="link", daemon=True).start()

    def ready(self) -> None:
        """Wait for the first frame. Raises what stopped the loop from starting."""
        with self._changed:
            self._changed.wait_for(lambda: hasattr(self, "frame") or self.closed.is_set())
        if not hasattr(self, "frame"):
            raise self.error or WorkbenchError("the loop was closed before it started")

    def send(self, command: Command | None) -> None:
        """None ends the loop."""
        with self._sending, suppress(OSError):  # a dead loop is reported through `closed`
            self._connection.send(command)

    def next_frame(self, seen: Frame | None, timeout: float | None = None) -> Frame:
        """The newest frame, once it is not `seen`; or `seen` after a time-out or the end."""
        with self._changed:
            self._changed.wait_for(lambda: self.frame is not seen or self.closed.is_set(), timeout)
            return self.frame

    def events_since(self, count: int) -> tuple[list[Event], int]:
        """The events after the first `count`, and the count to pass next time."""
        with self._changed:
            fresh = self._event_count - count
            return list(self._events)[-fresh:] if fresh else [], self._event_count

    def close(self) -> None:
        self._closing = True
        self.send(None)
        if hasattr(self, "frame"):
            self.closed.wait(1.2)
            self._wait_for_files()
            self.process.join(0.5)
        self.process.kill()
        self.process.join()

    def _wait_for_files(self) -> None:
        if paths := [Path(name) for name in self.frame.writing]:
            logging.getLogger(__name__).warning("Finishing %s", ", ".join(self.frame.writing))
            before = None
            while (sizes := [path.stat().st_size for path in paths if path.exists()]) != before:
                if self.closed.wait(_WRITE_PATIENCE):
                    return
                before = sizes

    def _receive(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                message = self._connection.recv()
                with self._changed:
                    self._take(message)
                    self._changed.notify_all()
        with self._changed:
            if not self._closing:
                self.error = self.error or WorkbenchError("the simulation's process was killed")
            self.closed.set()
            self._changed.notify_all()

    def _take(self, message: Layout | Frame | WorkbenchError) -> None:
        if isinstance(message, WorkbenchError):
            self.error = message
        elif isinstance(message, Layout):
            names = [signal.name for signal in message.signals]
            if hasattr(self, "layout"):
                self.history.rename(names)
                message = replace(message, visuals=self.layout.visuals)
            else:
                self.history = History(names, message.ctrl_dt)
            self.layout = message
        else:
            if message.past is not None:
                self.history.replace(*message.past)
            if message.values is not None:
                self.history.append(message.time, message.values)
            if message.settings is not None:
                self.settings = message.settings
            if message.marks is not None:
                self.marks = message.marks
            self._events += message.events
            self._event_count += len(message.events)
            views = {
                topic: getattr(self.frame.views, topic) if view is UNCHANGED else view
                for topic, view in vars(message.views).items()
            }
            self.frame = replace(message, views=Views(**views))
