"""Devices named by `--device`. Each has a process, so that it can neither delay nor end a run."""

import inspect
import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from motrix_workbench import plugins
from motrix_workbench.deciders.base import close
from motrix_workbench.deciders.teleop.device import STALE_AFTER, Device, Reading
from motrix_workbench.deciders.teleop.leader import Leader
from motrix_workbench.deciders.teleop.spacemouse import SpaceMouse
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.loop import watchdog
from motrix_workbench.loop.events import EventLog, details, explanation

_LEROBOT = "lerobot:"
_PERIOD = 0.002  # s between reads, at least
_RETRY = 1.0  # s between tries to open an unplugged device
_CLOSING = 1.0  # s that a device gets for its `close`


@dataclass(frozen=True)
class Family:
    """What a flag's names mean. It is pickled for the device's process."""

    noun: str  # in messages, and in the name of its entry points' group
    built_in: Mapping[str, Callable[..., Any]]
    lerobot: Callable[..., Any]  # takes the type, and the options
    adapter: Callable[..., Device] | None = None  # makes a member into a device


_DEVICES = Family("device", {"spacemouse": SpaceMouse}, Leader)


@dataclass(frozen=True)
class _Failure:
    text: str
    details: str


class Reopening:
    """A device that can be plugged in at any time. Until then, `read` raises why it is not."""

    def __init__(self, make: Callable[[], Device], clock: Callable[[], float] = time.monotonic):
        self._make, self._clock = make, clock
        self._device: Device | None = None
        self._problem, self._next_try = "", clock()

    def read(self) -> Reading | None:
        if self._device is None and self._clock() < self._next_try:
            raise OSError(self._problem)
        try:
            if self._device is None:
                self._device = self._make()
            return self._device.read()
        except OSError as error:
            self.close()
            self._problem, self._next_try = str(error) or "unplugged", self._clock() + _RETRY
            raise OSError(self._problem) from None

    def close(self) -> None:
        device, self._device = self._device, None
        with suppress(OSError):  # it may be gone
            close(device)


class DeviceProcess:
    """The loop's end of a device. Nothing here waits, and saving its file starts it anew.

    Args:
        spec: `NAME[,OPTION=VALUE]...`. The option `arm`, from 1, binds it to an arm.
    """

    def __init__(self, spec: str, events: EventLog, family: Family = _DEVICES):
        self._family = family
        self._spec, self._options = plugins.split_options(spec)
        self.name, self.arm = Path(self._spec).name, _arm(self._options.pop("arm", None))
        _check_name(self._spec, family)
        self._events, self._files = events, plugins.FileWatch([self._spec])
        self._process: BaseProcess | None = None
        self._connection: Connection | None = None
        self._problem = ""

    def read(self) -> Reading | None:
        # Not before the first tick, when the run that this one replaces lets go of the hardware.
        if self._process is None or self._files.changed():
            self._start()
        latest, buttons = None, set[str]()
        for message in self._messages():
            match message:
                case (float(read_at), Reading() as reading):
                    self._problem = ""
                    if time.monotonic() < read_at + STALE_AFTER:
                        latest = reading
                        buttons.update(reading.buttons)  # a press may be shorter than a tick
                case str(problem):
                    self._problem = problem
                    if problem:  # the log has room for all of it
                        self._events.add("info", f"{self.name}: {problem}")
                    break  # so that even a short unplugging is seen
                case _Failure():
                    self._fail(message)
        if self._problem:
            raise OSError(self._problem)
        return latest and replace(latest, buttons=buttons)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
        if self._process:
            self._process.join(2 * _CLOSING)
            self._process.kill()

    def _start(self) -> None:
        if self._process:
            self._process.kill()
        context = multiprocessing.get_context("spawn")  # a fork would hang the engine's threads
        self._connection, theirs = context.Pipe()
        arguments = (self._spec, self._options, self._family, theirs)
        self._process = context.Process(target=_serve, args=arguments, name="device", daemon=True)
        self._process.start()
        theirs.close()
        self._problem = "starting"

    def _messages(self) -> Iterator[object]:
        try:
            while self._connection and self._connection.poll():
                yield self._connection.recv()
        except (EOFError, ConnectionError):
            assert self._process
            if (code := self._process.exitcode) is not None:
                how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
                yield _Failure(f"its process ended: {how}", "")

    def _fail(self, failure: _Failure) -> None:
        self._connection, self._problem = None, failure.text
        text = f"The {self._family.noun} {self.name} failed: {failure.text}"
        self._events.add("error", text, failure.details)


def _arm(option: str | None) -> int | None:
    if option is None:
        return None
    if not option.isdecimal() or int(option) < 1:
        raise InputError(f"a device's arm is a number from 1, as in arm=2, not {option!r}")
    return int(option) - 1


def _check_name(spec: str, family: Family) -> None:
    """As far as that can be done without running its code."""
    if spec.endswith(".py"):
        raise InputError(f"name the {family.noun} in {spec} too, as {spec}:Name")
    if (file := spec.rpartition(":")[0]).endswith(".py"):
        if not Path(file).is_file():
            raise InputError(f"{file}: no such file")
    elif not spec.startswith(_LEROBOT):
        names = [*family.built_in, *plugins.installed(family.noun)]
        if spec not in names:
            raise unknown(family.noun, spec, [*names, "lerobot:TYPE", "file.py:Name"])


def _maker(spec: str, options: Mapping[str, str], family: Family) -> Callable[[], Device]:
    if spec.startswith(_LEROBOT) and not plugins.source_file(spec):
        return partial(family.lerobot, spec.removeprefix(_LEROBOT), **options)
    kind = plugins.resolve(family.noun, spec, family.built_in)
    try:
        inspect.signature(kind).bind(**options)
    except TypeError as error:
        raise InputError(f"{error}; options follow its name, as NAME,OPTION=VALUE") from None
    return partial(kind, **options)


def _serve(spec: str, options: Mapping[str, str], family: Family, connection: Connection) -> None:
    """The device's process. It sends stamped readings, problems in words, and at last a failure."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the panels' to answer
    watch = _Watch(connection)
    try:
        make = _maker(spec, options, family)
        with closing(
            Reopening(partial(family.adapter, make) if family.adapter else make)
        ) as device:
            while not watch.ended.wait(_PERIOD):
                watch.send(_next_message(device))
    except (Exception, SystemExit) as error:
        frames = [frame for frame, _line in traceback.walk_tb(error.__traceback__)]
        users = [frame for frame in frames if plugins.is_users(frame.f_code.co_filename)]
        text = explanation(error) + (f", at {watchdog.place(users[::-1])}" if users else "")
        watch.send(_Failure(text, details(error)))


def _next_message(device: Device) -> tuple[float, Reading] | str | None:
    try:
        reading = device.read()
    except OSError as error:
        return str(error)
    if reading is not None and not isinstance(reading, Reading):
        raise InputError(f"read must return a Reading or None, not {type(reading).__name__}")
    return (time.monotonic(), reading) if reading else None


class _Watch:
    """Says where the device's code is stuck, and ends its process when the loop has let go."""

    def __init__(self, connection: Connection):
        self.ended = threading.Event()
        self._connection, self._lock = connection, threading.Lock()
        self._main, self._sent_at = threading.get_ident(), time.monotonic()
        self._last: object = None
        threading.Thread(target=self._watch, name="watch", daemon=True).start()

    def send(self, message: object) -> None:
        with self._lock, suppress(OSError):  # the loop has let go
            self._sent_at = time.monotonic()
            if message is None and isinstance(self._last, str):
                message = ""  # the problem is over, though there is no reading yet
            if message is not None and message != self._last:
                self._last = message
                self._connection.send(message)

    def _watch(self) -> None:
        with suppress(OSError):
            while not self._connection.poll(0.2):  # the loop sends nothing, and only hangs up
                frames = watchdog.stack(self._main)
                overdue = time.monotonic() > self._sent_at + watchdog.STUCK_AFTER
                if overdue and watchdog.is_users_time(frames):
                    self.send(f"it is stuck at {watchdog.place(frames)}")
        self.ended.set()
        time.sleep(_CLOSING)
        os._exit(1)
