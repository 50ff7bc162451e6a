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
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from motrix_workbench import plugins
from motrix_workbench.description import RunDescription
from motrix_workbench.diagnostics.views import Views
from motrix_workbench.errors import Hang, WorkbenchError
from motrix_workbench.loop.commands import Command
from motrix_workbench.loop.events import details, explanation
from motrix_workbench.loop.frames import Frame, Layout
from motrix_workbench.loop.watchdog import Watchdog, place
from motrix_workbench.recording.moment import Event

if TYPE_CHECKING:
    from motrix_workbench.loop.session import Session

UNCHANGED = ...  # stands for a view that the panels already have
_BACKLOG = 250  # frames that wait for a stalled panel before new ones are dropped
_IDLE_PERIOD = 0.02  # s between looks at the gamepad while paused

Opener = Callable[[RunDescription], "Session"]
Order = (
    Command | Path | None
)  # a path is recorded to, which no panel may choose; None ends the loop


@dataclass(frozen=True)
class Built:
    """Comes once, before the first frame."""

    envs: tuple[str, ...]  # the built-in ones
    files: tuple[str, ...]  # that the task and the robot were read from


@dataclass(frozen=True)
class Stuck:
    place: str  # file and line; "" if all is well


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
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self._thread.start()

    def post(self, layout: Layout, frame: Frame) -> None:
        self._events = (self._events + frame.events)[-_BACKLOG:]
        self._settings = frame.settings or self._settings
        if frame.marks is not None:
            self._marks = frame.marks
        if self._queue.qsize() > _BACKLOG:
            return
        if layout is not self._layout:
            self.put(replace(layout, visuals=()) if self._layout else layout)
            self._layout = layout
        views: dict[str, Any] = {
            topic: UNCHANGED if view is not None and view is getattr(self._views, topic) else view
            for topic, view in vars(frame.views).items()
        }
        news = replace(frame, events=self._events, settings=self._settings, marks=self._marks)
        self.put(replace(news, views=Views(**views)))
        self._views, self._events, self._settings, self._marks = frame.views, (), None, None

    def put(self, message: Built | Layout | Frame | Stuck | WorkbenchError) -> None:
        self._queue.put(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def tell_stuck(self, where: str) -> None:
        if self._queue.qsize() <= _BACKLOG:
            self.put(Stuck(where))

    def close(self) -> None:
        self._queue.put(b"")
        self._thread.join(1)

    def _drain(self) -> None:
        with suppress(OSError):  # the panels have gone, which the loop learns when it reads
            while message := self._queue.get():
                self._connection.send_bytes(message)


def serve(open_session: Opener, run: RunDescription, connection: Connection, traces: Path) -> None:
    """Run until the panels' process says so or dies, or until SIGTERM."""
    stop = threading.Event()
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: stop.set())
    _keep_off_the_terminal(anew=not run.follows)
    sys.setswitchinterval(0.0005)  # a loading or writing thread must not hold up a tick
    outbox = Outbox(connection)
    watchdog = Watchdog(outbox.tell_stuck, traces.open("a"))
    try:
        from motrix_workbench.sim.threads import CloseThread  # the panels import no engine

        engine = CloseThread()
        with closing(open_session(run)) as session:
            session.engine_work = engine.beside_us
            outbox.put(_built(session, run))
            gc.freeze()
            with suppress(EOFError, ConnectionError):
                _pace(session, connection, outbox, watchdog, stop)
            watchdog.ticked(patience=None)  # writing may take long
    except (Exception, SystemExit) as error:
        outbox.put(_last_words(error))
    outbox.close()


def _last_words(error: BaseException) -> WorkbenchError:
    """A traceback does not pickle, so it goes as a note."""
    logging.getLogger(__name__).error("the loop failed", exc_info=error)
    text = explanation(error)
    if not isinstance(error, WorkbenchError):
        frames = [frame for frame, _line in traceback.walk_tb(error.__traceback__)]
        text += f", at {place(frames[::-1])}; {log_path()} has more"
    words = WorkbenchError(text)
    words.add_note(details(error))
    return words


def _built(session: "Session", run: RunDescription) -> Built:
    from motrix_workbench.envs.tasks import TASKS  # the panels' process imports no engine

    robot = session.env.scene.robot
    files = [robot.path, *robot.files, *plugins.files_behind(str(run.env))]
    return Built(tuple(TASKS), () if run.replay else tuple(map(str, files)))


def log_path() -> str:
    from platformdirs import user_log_path

    return str(user_log_path("motrix-workbench", ensure_exists=True) / "loop.log")


def _keep_off_the_terminal(anew: bool) -> None:
    """The engine, libraries and users' code all print; the terminal belongs to the panels."""
    log = os.open(log_path(), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    if anew:
        os.ftruncate(log, 0)
    os.dup2(log, 1)
    os.dup2(log, 2)
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    logging.getLogger("motrix_workbench").setLevel(logging.DEBUG)


def _pace(
    session: "Session",
    connection: Connection,
    outbox: Outbox,
    watchdog: Watchdog,
    stop: threading.Event,
) -> None:
    from motrix_workbench.loop.recovery import Recovery

    recovery = Recovery(session)
    watchdog.before_raising = recovery.interrupting
    outbox.post(session.layout, session.frame())
    due = time.perf_counter()
    while not stop.is_set():
        time.sleep(max(due - time.perf_counter(), 0))
        woke = time.perf_counter()
        watchdog.ticked(float(session.settings["loop.patience"]))
        # Bounded, so that a flood of commands cannot stop the clock.
        while time.perf_counter() < woke + 0.005 and connection.poll():
            if (command := connection.recv()) is None:
                outbox.post(session.layout, session.frame())  # it names the files to wait for
                return
            _obey(session, command)
        try:
            frame = session.tick(lateness=woke - due)
        except Exception as error:  # the timeline and the recording are still worth having
            if session.paused and not isinstance(error.__cause__, Hang):
                raise
            frame, session.paused = None, True
            session.events.failure("Paused by an error", error)
        if frame := recovery.amended(frame):
            outbox.post(session.layout, frame)
        period = _IDLE_PERIOD if session.paused else session.period
        due = max(due + period, time.perf_counter() - period)  # missed ticks are not made up for
        session.use_spare_time(until=due)


def _obey(session: "Session", order: Command | Path) -> None:
    if isinstance(order, Command):
        session.handle(order)
        return
    try:
        session.recordings.start(order)
    except WorkbenchError as error:
        session.events.failure("RECORDING STOPPED", error)
