"""One loop's process, as the panels' process sees it."""

import logging
import multiprocessing
import queue
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from motrix_workbench.description import RunDescription
from motrix_workbench.diagnostics.views import Reason, Views
from motrix_workbench.errors import WorkbenchError
from motrix_workbench.loop.frames import Frame, Layout
from motrix_workbench.loop.history import History
from motrix_workbench.loop.process import UNCHANGED, Built, Opener, Order, Stuck, log_path, serve
from motrix_workbench.loop.watchdog import STUCK_AFTER, ask_for_trace, place_in_trace
from motrix_workbench.recording.moment import Event
from motrix_workbench.settings import Value

_WRITE_PATIENCE = 20.0  # s for which no file may grow before a closing loop counts as hung
_MOST_ORDERS = 10_000  # that wait for a stuck loop


@dataclass(frozen=True)
class Latest:
    """What a loop last said. Its parts belong together."""

    run: int  # goes up with each switch, reload and restart
    layout: Layout
    frame: Frame
    settings: dict[str, Value]  # a new dict whenever one has changed
    marks: tuple[Event, ...]  # likewise
    history: History


class Remote:
    """Calls `heard`, on a thread of its own, whenever one of its attributes has changed."""

    def __init__(
        self,
        open_session: Opener,
        run: RunDescription,
        number: int,
        heard: Callable[["Remote", tuple[Event, ...]], None],
    ):
        self.run, self._number, self._heard = run, number, heard
        self.built = Built(envs=(), files=())
        self.latest: Latest | None = None
        self.live_settings: dict[str, Value] = {}  # those of the present, while the past is shown
        self.stuck = ""  # where
        self.error: WorkbenchError | None = None  # why it ended, if it was not asked to
        self.ended = threading.Event()
        self.last_frame: Frame  # as it came: `latest` may add that the loop is stuck or has ended
        self._closing = False
        self._layout: Layout
        self._orders: queue.Queue[Order] = queue.Queue(_MOST_ORDERS)
        self._folder = tempfile.TemporaryDirectory(prefix="motrix-workbench-")
        self._traces = Path(self._folder.name) / "traces"
        self._traces.touch()
        context = multiprocessing.get_context("spawn")  # a fork would hang the engine's threads
        self._connection, far_end = context.Pipe()
        self.process = context.Process(
            target=serve, args=(open_session, run, far_end, self._traces), name="loop"
        )
        self.process.start()
        far_end.close()
        for work in (self._receive, self._send):
            threading.Thread(target=work, name="link", daemon=True).start()

    def send(self, order: Order) -> None:
        """Never waits."""
        with suppress(queue.Full):
            self._orders.put_nowait(order)

    def close(self) -> None:
        """Waits for as long as the loop's files grow."""
        self._closing = True
        self.send(None)
        if self.latest and not self.ended.wait(1.2) and self.last_frame.writing:
            logging.getLogger(__name__).warning("Finishing %s", ", ".join(self.last_frame.writing))
            paths, before = [Path(name) for name in self.last_frame.writing], None
            while (sizes := [path.stat().st_size for path in paths if path.exists()]) != before:
                before = sizes
                self.ended.wait(STUCK_AFTER if self.stuck else _WRITE_PATIENCE)
        self.process.kill()
        self.ended.wait()

    def _send(self) -> None:
        with suppress(OSError):  # a dead loop is reported by `_receive`
            while (order := self._orders.get()) is not None:
                self._connection.send(order)
            self._connection.send(None)

    def _receive(self) -> None:
        with suppress(EOFError, OSError):
            while not self.error:
                # The watchdog speaks ten times a second, unless the whole process is held up.
                if not self._connection.poll(STUCK_AFTER) and self.latest and self.process.pid:
                    ask_for_trace(self.process.pid)
                    if not self._connection.poll(0.2):
                        place = place_in_trace(self._traces.read_text())
                        self._take(Stuck(place or "an unknown line"))
                self._take(self._connection.recv())
        self.process.join(2)
        self.process.kill()
        self.process.join()
        self.send(None)
        if not self._closing:
            self.error = self.error or WorkbenchError(self._cause_of_death())
            self._show(Reason("ended", f"Ended: {self.error}"))
        events = self._last_events() if self.latest else ()
        self._folder.cleanup()
        self._heard(self, events)
        self.ended.set()

    def _take(self, message: Built | Layout | Frame | Stuck | WorkbenchError) -> None:
        match message:
            case WorkbenchError():
                self.error = message
            case Built():
                self.built = message
            case Layout():
                visuals = self.latest.layout.visuals if self.latest else message.visuals
                self._layout = replace(message, visuals=visuals)
            case Frame():
                self._take_frame(message)
                self._heard(self, message.events)
            case Stuck(place) if place != self.stuck:
                self.stuck = place
                self._show(Reason("stuck", f"Stuck at {place}") if place else None)
                self._heard(self, ())

    def _take_frame(self, frame: Frame) -> None:
        layout, old = self._layout, self.latest
        if not old or layout is not old.layout:
            names = [signal.name for signal in layout.signals]
            if old:
                old.history.rename(names)
            else:
                old = Latest(self._number, layout, frame, {}, (), History(names, layout.ctrl_dt))
        if frame.past is not None:
            old.history.replace(*frame.past)
        if frame.values is not None:
            old.history.append(frame.time, frame.values)
        views = {
            topic: getattr(old.frame.views, topic) if view is UNCHANGED else view
            for topic, view in vars(frame.views).items()
        }
        known = old.frame.attempts if old.frame.recording == frame.recording else ()
        attempts = {attempt.number: attempt for attempt in (*known, *frame.attempts)}
        self.last_frame = replace(frame, views=Views(**views), attempts=(*attempts.values(),))
        self.stuck = ""
        settings = old.settings if frame.settings is None else frame.settings
        marks = old.marks if frame.marks is None else frame.marks
        if not frame.scrubbing:
            self.live_settings = settings
        self.latest = replace(
            old, layout=layout, frame=self.last_frame, settings=settings, marks=marks
        )

    def _show(self, reason: Reason | None) -> None:
        """In place of the last frame's, since no frame comes."""
        if self.latest:
            frame = self.last_frame
            if reason:
                frame = replace(frame, reason=reason, real_time_factor=0.0)
            if reason and reason.cause == "ended":
                frame = replace(frame, recording=None, writing=())
            self.latest = replace(self.latest, frame=frame)

    def _cause_of_death(self) -> str:
        code = self.process.exitcode or 0
        if code >= 0:
            return f"the simulation's process exited with code {code}; {log_path()} may say why"
        crash = self._traces.read_text().partition("Fatal Python error")[2]
        how = f"crashed at {place_in_trace(crash)}" if place_in_trace(crash) else "was killed"
        return f"the simulation's process {how} (signal {-code})"

    def _last_events(self) -> tuple[Event, ...]:
        from motrix_workbench.recording.seal import seal

        time, killed = self.last_frame.time, self.process.exitcode != 0
        events = [Event(time, "error", f"Ended: {self.error}")] if self.error else []
        for name in self.last_frame.writing:
            with suppress(OSError):  # what it holds can be read all the same
                seal(Path(name))
                saved = f"what had reached {name}" if killed or self.error else name
                events.append(Event(time, "info", f"Saved {saved}"))
        return tuple(events)
