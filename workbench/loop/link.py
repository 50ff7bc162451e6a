"""The panels' end of the loop. Each run has a process of its own, as the engine frees no memory."""

import gc
import threading
import time
from collections import deque
from dataclasses import replace
from pathlib import Path

from motrix_workbench import plugins
from motrix_workbench.description import RunDescription
from motrix_workbench.errors import InputError, WorkbenchError, unknown
from motrix_workbench.loop import commands as c
from motrix_workbench.loop.frames import Frame, Layout
from motrix_workbench.loop.handover import Handover
from motrix_workbench.loop.history import History
from motrix_workbench.loop.offers import OUR_ARM, Offers, models_in_working_folder, read_plain
from motrix_workbench.loop.process import Opener
from motrix_workbench.loop.remote import Latest, Remote
from motrix_workbench.recording.moment import Event
from motrix_workbench.settings import Value

_PERIOD = 0.1  # s between looks at requests and saved files
_SCAN_PERIOD = 3.0  # s, at least, between looks for models


class Link:
    """Shared by all panels, from any thread. `open_session` is called in the loop's process."""

    latest: Latest  # there once `ready` has returned

    def __init__(self, open_session: Opener, run: RunDescription):
        self.closed = threading.Event()
        self.offers = Offers()
        self._open_session, self._first = open_session, run
        self._events: deque[Event] = deque(maxlen=500)
        self._event_count, self._runs, self._closing = 0, 1, False
        self._changed = threading.Condition()
        self._handover, self._files = Handover(), plugins.FileWatch(())
        self._models: list[str] = []
        self._asked: RunDescription | None = None  # to be started
        self._next: Remote | None = None  # being started
        self._retired: list[Remote] = []  # to be closed
        with self._changed:
            self.current = Remote(open_session, run, self._runs, self._heard)
        self._keeper = threading.Thread(target=self._keep, name="keeper", daemon=True)
        self._keeper.start()

    @property
    def layout(self) -> Layout:
        return self.latest.layout

    @property
    def frame(self) -> Frame:
        return self.latest.frame

    @property
    def settings(self) -> dict[str, Value]:
        return self.latest.settings

    @property
    def marks(self) -> tuple[Event, ...]:
        return self.latest.marks

    @property
    def history(self) -> History:
        return self.latest.history

    @property
    def error(self) -> WorkbenchError | None:
        """Why the loop ended, if it was not asked to."""
        return self.current.error

    @property
    def opening(self) -> str | None:
        """What is being loaded, and where it is held up."""
        remote = self._next if self.current.latest else self.current
        if remote is None:
            return None
        where = f", now at {remote.stuck}" if remote.stuck else ""
        return f"Opening {_title(remote.run)}{where}"

    def ready(self, timeout: float | None = None) -> bool:
        """Wait for the first frame. Raises what stopped the loop from starting."""
        with self._changed:
            self._changed.wait_for(lambda: hasattr(self, "latest") or self.closed.is_set(), timeout)
        if self.closed.is_set() and not hasattr(self, "latest"):
            raise self.error or WorkbenchError("the loop was closed before it started")
        return hasattr(self, "latest")

    def send(self, command: c.Command) -> None:
        """Never waits."""
        with self._changed:
            match command:
                case c.Open():
                    try:
                        self._asked = self._described(command)
                    except InputError as error:
                        self._complain("Refused", error)
                case c.Restart():
                    self._asked = self.current.run
                case _:
                    self._handover.notice(command)
                    self.current.send(command)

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
        """Waits until all files are written."""
        with self._changed:
            self._closing = True
        self._keeper.join()
        for remote in filter(None, [self._next, self.current, *self._retired]):
            remote.close()
        with self._changed:
            self.closed.set()
            self._changed.notify_all()

    def _described(self, request: c.Open) -> RunDescription:
        """A request may come from any tab, so it can only choose among the offers."""
        offers, run = self.offers, self._wanted()
        if not offers.envs:
            raise InputError("this run cannot be changed for another")
        if request.env not in (None, *offers.envs):
            raise unknown("task", request.env, offers.envs)
        if request.robot not in (None, *offers.robots):
            raise unknown("robot", request.robot, offers.robots)
        robot = request.robot or run.robot or OUR_ARM
        chosen = self._first.with_robot(None if robot == OUR_ARM else robot)
        return replace(chosen, env=request.env or run.env)

    def _wanted(self) -> RunDescription:
        return self._asked or (self._next or self.current).run

    def _keep(self) -> None:
        """All that is slow happens here, so that neither frames nor commands wait for it."""
        scan_at = 0.0
        while not self._closing and not self.closed.wait(_PERIOD):
            if not hasattr(self, "latest"):
                continue
            saved = set(self._files.changed())
            with self._changed:
                if saved.intersection(self.current.built.files):
                    self._asked = self._wanted()
                run, self._asked = self._asked, None
                self._retired = [old for old in self._retired if not old.ended.is_set()]
                if run:
                    self._start(run)
            if run:
                gc.collect()  # cycles of old widgets hold the meshes and plots of earlier runs
            if (now := time.monotonic()) > scan_at and not (self._first.replay or self._first.log):
                self._models = models_in_working_folder(but=self._first.robot)
                scan_at = now + max(_SCAN_PERIOD, 20 * (time.monotonic() - now))
                with self._changed:
                    self._offer()

    def _start(self, run: RunDescription) -> None:
        if self._next:
            self._retire(self._next)
            self._next = None
        try:
            if run.robot and run.robot != self._first.robot:
                read_plain(Path(run.robot))  # it may have changed since it was offered
        except InputError as error:
            self._complain(f"{_title(run)} did not open", error)
            return
        self._runs += 1
        run = replace(run, follows=True, record=None)
        self._next = Remote(self._open_session, run, self._runs, self._heard)

    def _heard(self, remote: Remote, events: tuple[Event, ...]) -> None:
        with self._changed:
            if remote is self._next and remote.error:
                self._next = None
                self._complain(f"{_title(remote.run)} did not open", remote.error)
                return
            if remote is self._next and remote.latest and not self._closing:
                self._handover.give(self.current, remote)
                self._retire(self.current)
                self.current, self._next = remote, None
                events = (Event(0.0, "info", f"Opened {_title(remote.run)}"), *events)
            if remote is self.current:
                self._follow(remote)
            elif not remote.latest or remote.latest.run > self.latest.run:
                return  # it was given up before it took over
            self._events += events
            self._event_count += len(events)
            self._changed.notify_all()

    def _follow(self, remote: Remote) -> None:
        if not remote.latest:
            if remote.error:
                self.closed.set()
            return
        new = not hasattr(self, "latest") or self.latest.run != remote.latest.run
        self.latest = remote.latest
        if new:
            self._files.add(remote.built.files)
            self._offer()

    def _offer(self) -> None:
        first, run = self._first, self.current.run
        envs = dict.fromkeys([*self.current.built.envs, str(first.env)])
        robots = dict.fromkeys([OUR_ARM, first.robot or OUR_ARM, *self._models])
        offers = Offers(tuple(envs), tuple(robots), str(run.env), run.robot or OUR_ARM)
        if offers != self.offers and not (first.replay or first.log):
            self.offers = offers

    def _retire(self, remote: Remote) -> None:
        self._retired.append(remote)
        threading.Thread(target=remote.close, name="closer", daemon=True).start()

    def _complain(self, what: str, error: WorkbenchError) -> None:
        now = self.frame.time if self.current.latest else 0.0
        traceback = "".join(getattr(error, "__notes__", ()))
        self._events.append(Event(now, "error", f"{what}: {error}", traceback))
        self._event_count += 1


def _title(run: RunDescription) -> str:
    if file := run.replay or run.log:
        return file.name
    return f"{run.env} on {Path(run.robot).name}" if run.robot else str(run.env)
