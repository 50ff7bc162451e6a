"""The loop's own process: it paces a session in real time, and never waits for a panel."""

import gc
import logging
import os
import pickle
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

from motrix_workbench.diagnostics.views import Views
from motrix_workbench.errors import WorkbenchError
from motrix_workbench.loop.frames import Frame, Layout
from motrix_workbench.recording.moment import Event

if TYPE_CHECKING:
    from motrix_workbench.loop.session import Session

UNCHANGED = ...  # stands for a view that the panels already have
_BACKLOG = 250  # frames that wait for a stalled panel before new ones are dropped
_IDLE_PERIOD = 0.02  # s between looks at the gamepad while paused


class Outbox:
    """Sends on a thread of its own. What a dropped frame had to say goes with the next one."""

    def __init__(self, connection: Connection):
        self._connection = connection
        self._queue: queue.Queue[bytes] = queue.Queue()
        self._layout: Layout | None = None
        self._views = Views()
        self._events: tuple[Event, ...] = ()
        self._settings: dict[str, Any] | None = None
        self._marks: tuple[Event, ...] | None = None
        threading.Thread(target=self._drain, daemon=True).start()

    def post(self, layout: Layout, frame: Frame) -> None:
        self._events = (self._events + frame.events)[-_BACKLOG:]
        self._settings = frame.settings or self._settings
        if frame.marks is not None:
            self._marks = frame.marks
        if self._queue.qsize() > _BACKLOG:
            return
        if layout is not self._layout:
            self._put(replace(layout, visuals=()) if self._layout else layout)
            self._layout = layout
        views: dict[str, Any] = {
            topic: UNCHANGED if view is not None and view is getattr(self._views, topic) else view
            for topic, view in vars(frame.views).items()
        }
        news = replace(frame, events=self._events, settings=self._settings, marks=self._marks)
        self._put(replace(news, views=Views(**views)))
        self._views, self._events, self._settings, self._marks = frame.views, (), None, None

    def _put(self, message: Layout | Frame) -> None:
        self._queue.put(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def _drain(self) -> None:
        with suppress(OSError):  # the panels have gone, which the loop learns when it reads
            while True:
                self._connection.send_bytes(self._queue.get())


def serve(open_session: Callable[[], "Session"], connection: Connection) -> None:
    """Run until the panels' process says so or dies, or until SIGTERM."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the panels' to answer
    stop = threading.Event()
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: stop.set())
    _keep_off_the_terminal()
    sys.setswitchinterval(0.0005)  # a loading or writing thread must not hold up a tick
    try:
        with closing(open_session()) as session:
            gc.freeze()
            with suppress(EOFError, ConnectionError):
                _pace(session, connection, stop)
    except WorkbenchError as error:
        connection.send(error)
    except Exception as error:
        logging.getLogger(__name__).exception("the loop failed")
        connection.send(WorkbenchError(f"the loop failed: {error!r}; {log_path()} has more"))


def log_path() -> str:
    from platformdirs import user_log_path

    return str(user_log_path("motrix-workbench", ensure_exists=True) / "loop.log")


def _keep_off_the_terminal() -> None:
    """The engine, libraries and users' code all print; the terminal belongs to the panels."""
    log = os.open(log_path(), os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
    os.dup2(log, 1)
    os.dup2(log, 2)
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    logging.getLogger("motrix_workbench").setLevel(logging.DEBUG)


def _pace(session: "Session", connection: Connection, stop: threading.Event) -> None:
    outbox = Outbox(connection)
    outbox.post(session.layout, session.frame())
    due = time.perf_counter()
    while not stop.is_set():
        time.sleep(max(due - time.perf_counter(), 0))
        woke = time.perf_counter()
        # Bounded, so that a flood of commands cannot stop the clock.
        while time.perf_counter() < woke + 0.005 and connection.poll():
            if (command := connection.recv()) is None:
                outbox.post(session.layout, session.frame())  # it names the files to wait for
                return
            session.handle(command)
        try:
            if frame := session.tick(lateness=woke - due):
                outbox.post(session.layout, frame)
        except Exception as error:  # the timeline and the recording are still worth having
            if session.paused:
                raise
            session.paused = True
            session.events.failure("Paused by an error", error)
        period = _IDLE_PERIOD if session.paused else session.period
        due = max(due + period, time.perf_counter() - period)  # missed ticks are not made up for
        session.use_spare_time(until=due)
