"""Writes moments to an MCAP file, on a thread of its own."""

import queue
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

import orjson
from mcap.writer import Writer

from motrix_workbench import files
from motrix_workbench.envs import Env
from motrix_workbench.errors import InputError
from motrix_workbench.recording.attempts import Attempts
from motrix_workbench.recording.format import NAME, SETTINGS_EVERY, Encoder, Header
from motrix_workbench.recording.moment import Moment, Signal

_FLUSH_PERIOD = 0.4  # s: about what a crash can cost
_CHUNK_SIZE = 2**18  # bytes before packing, or about 20 moments: what a flipped bit can cost
_MAX_BACKLOG = 15_000  # five minutes of ticks


class Recorder:
    """No call waits for the disk, but for `wait` and `catch_up`. A failure is left in `error`."""

    def __init__(self, path: Path, env: Env, *, overwrite: bool = False):
        if reason := env.unavailable.get("timeline"):
            raise InputError(f"this env cannot be recorded: {reason}")
        self.path, self.error = path, ""
        self.attempts, self._steps = Attempts(), 0  # of what was given to `write`
        self._env, self._file = env, files.create(path, overwrite=overwrite)
        self._queue: queue.Queue[tuple[Moment, ...] | None] = queue.Queue()
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    @property
    def finished(self) -> bool:
        return not self._thread.is_alive()

    def write(self, *moments: Moment) -> None:
        if self._queue.qsize() > _MAX_BACKLOG:
            self.error = f"{self.path}: the disk cannot keep up"
        if not self.error:
            self._queue.put(moments)
        for moment in moments:
            self._steps += moment.stepped
            self.attempts.add(moment, self._steps)

    def catch_up(self) -> None:
        """For a run without a clock, which would otherwise outpace the disk."""
        while self._queue.qsize() > SETTINGS_EVERY and not self.finished:
            time.sleep(0.001)

    def finish(self, *last: Moment) -> None:
        self._queue.put(last)
        self._queue.put(None)

    def wait(self) -> None:
        self._thread.join()

    def _work(self) -> None:
        try:
            with self._file:
                output = _Output(self._file, Header.of(self._env))
                flushed = time.monotonic()
                while True:
                    with suppress(queue.Empty):
                        if (moments := self._queue.get(timeout=_FLUSH_PERIOD / 2)) is None:
                            break
                        for moment in moments:
                            output.add(moment)
                    if time.monotonic() > flushed + _FLUSH_PERIOD:
                        output.writer.flush()
                        flushed = time.monotonic()
                output.writer.finish()
        except Exception as error:
            self.error = f"{self.path}: {getattr(error, 'strerror', None) or repr(error)}"


class _Output:
    def __init__(self, file: BinaryIO, header: Header):
        self.writer = Writer(file, chunk_size=_CHUNK_SIZE)
        self.writer.start(library=f"{NAME} {header.workbench}")
        self.writer.add_metadata(
            NAME, {k: orjson.dumps(v).decode() for k, v in asdict(header).items()}
        )
        file.flush()
        self._log_time, self._step = time.time_ns(), round(header.ctrl_dt * 1e9)
        self._channels: dict[tuple[Signal, ...], tuple[int, Encoder]] = {}
        self._last: Moment | None = None
        self._count = 0

    def add(self, moment: Moment) -> None:
        last = self._last
        if not last or moment.signals is not last.signals:
            self._channel, self._encoder = self._channel_for(moment.signals)
        repeat = (
            not last or self._count % SETTINGS_EVERY == 0 or moment.settings is not last.settings
        )
        data = self._encoder.encode(moment, with_settings=repeat)
        # This clock counts steps, so it runs on through pauses and rewinds.
        self._log_time += self._step * moment.stepped
        self.writer.add_message(self._channel, self._log_time, data, self._log_time, self._count)
        self._last, self._count = moment, self._count + 1

    def _channel_for(self, signals: tuple[Signal, ...]) -> tuple[int, Encoder]:
        """A topic has one schema, and another controller may have other actions."""
        if signals not in self._channels:
            encoder = Encoder(signals)
            suffix = f"_{len(self._channels) + 1}" if self._channels else ""
            schema = self.writer.register_schema(
                f"motrix_workbench.Moment{suffix}", "jsonschema", encoder.schema()
            )
            self._channels[signals] = (
                self.writer.register_channel(f"/moments{suffix}", "json", schema),
                encoder,
            )
        return self._channels[signals]
