"""Reads a recording from any point, in constant memory."""

import io
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from itertools import pairwise, takewhile
from pathlib import Path
from typing import BinaryIO

import orjson
from mcap.exceptions import EndOfFile
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, DataEnd, McapRecord, Message, Metadata, Schema
from mcap.stream_reader import StreamReader, breakup_chunk

from motrix_workbench.errors import InputError
from motrix_workbench.recording.format import NAME, SETTINGS_EVERY, VERSION, Decoder, Header
from motrix_workbench.recording.migration import from_version_1
from motrix_workbench.recording.moment import Event, Moment
from motrix_workbench.robots.camera import Camera
from motrix_workbench.settings import Value

_MAGIC = b"\x89MCAP0\r\n"
_MAX_RECORD = 64 * 2**20  # bytes, packed or not; ours are about 1 MiB at most
# Looking for these in a message's bytes spares parsing most messages.
_SETTINGS, _EVENTS = b'"settings":{"', b'"events":[{'
_ZSTD, _ZSTD_AT = b"\x04\x00\x00\x00zstd", 37  # a chunk names its compression that far in


@dataclass(frozen=True)
class _Place:
    """Of a sound chunk."""

    offset: int
    log_time: int
    after_loss: bool


class Recording:
    """Opening checks every chunk, and runs none of the code that the file names.

    It does not rely on MCAP's index, which a file lacks if its writer was killed.
    Damaged chunks are passed over, and `losses` says in words what is missing.
    """

    header: Header

    def __init__(self, path: Path):
        self.path = path
        self.stopped = False  # on purpose: no crash or cut has ended it
        self.steps = 0
        self.losses: list[str] = []
        self.marks: tuple[Event, ...] = ()
        self._places: list[_Place] = []
        self._schemas: dict[int, Schema] = {}
        self._channels: dict[int, Channel] = {}
        self._decoders: dict[int, Decoder] = {}
        self._sequence = 0  # of the message that comes next, if none is lost
        try:
            with path.open("rb") as file:
                if file.read(len(_MAGIC)) != _MAGIC:
                    raise InputError(f"{path} is not an MCAP file")
                self._read_header(file)
                self._scan(file)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from None
        if not self._places:
            raise InputError(f"{path} holds no moments that can be read")

    @property
    def whole(self) -> bool:
        return not self.losses

    @property
    def seconds(self) -> float:
        return self.steps * self.header.ctrl_dt

    def moments(self, start: float = 0.0) -> Iterator[Moment]:
        """From `start`, in s. Their times count from the recording's start, and never go back."""
        moments = self._read(start - 1e-9)
        return from_version_1(moments) if self.header.version == 1 else moments

    def transitions(self, steps: range) -> Iterator[tuple[Moment, Moment]]:
        """The moments before and after each of those steps, which count from 1."""
        dt = self.header.ctrl_dt
        moments = self.moments((steps[0] - 1.5) * dt)
        within = takewhile(lambda moment: moment.time < (steps[-1] + 0.5) * dt, moments)
        return (pair for pair in pairwise(within) if pair[1].stepped)

    def _read(self, start: float) -> Iterator[Moment]:
        lead_in = self._places[0].log_time + 1e9 * (
            start - (SETTINGS_EVERY + 1) * self.header.ctrl_dt
        )
        first = max(bisect_right(self._places, lead_in, key=lambda place: place.log_time) - 1, 0)
        settings: dict[str, Value] = {}
        with self.path.open("rb") as file:
            for place in (self._places[i] for i in range(first, len(self._places))):
                file.seek(place.offset)
                try:
                    for index, message in enumerate(self._messages(_chunk(file))):
                        if self._time(message) < start and _SETTINGS not in message.data:
                            continue
                        moment = self._decode(message, settings)
                        settings = moment.settings
                        if place.after_loss and index == 0:
                            moment = replace(moment, stepped=False, begins="lost")
                        if moment.time >= start:
                            yield moment
                except Exception as error:
                    raise InputError(
                        f"{self.path} is damaged near byte {place.offset} ({type(error).__name__})"
                    ) from None

    def _read_header(self, file: BinaryIO) -> None:
        try:
            start = (r for r in _records(file) if isinstance(r, Metadata | Chunk | DataEnd))
            if not isinstance(record := next(start), Metadata) or record.name != NAME:
                raise InputError(f"{self.path} is an MCAP file, but no recording of {NAME}")
            values = {key: orjson.loads(text) for key, text in record.metadata.items()}
            if values["version"] > VERSION:
                raise InputError(
                    f"{self.path} has format version {values['version']}, and this workbench "
                    f"reads up to {VERSION}; upgrade it"
                )
            values["added_cameras"] = [Camera(**each) for each in values.get("added_cameras", ())]
            self.header = Header(
                **{f.name: values[f.name] for f in fields(Header) if f.name in values}
            )
        except InputError:
            raise
        except Exception:
            raise InputError(f"{self.path} is damaged in its header") from None

    def _scan(self, file: BinaryIO) -> None:
        """Chunks are sought by their own bytes, so that no damaged length hides the later ones."""
        offset, count, marks = file.tell(), None, list[Event]()
        with suppress(Exception):  # a closed file repeats its schemas at its end
            file.seek(0)
            if summary := SeekingReader(file, record_size_limit=_MAX_RECORD).get_summary():
                self._schemas, self._channels = summary.schemas, summary.channels
                count = summary.statistics and summary.statistics.message_count
        while found := _next_chunk(file, offset):
            offset = found + 1
            with suppress(Exception):  # the messages' numbers show what was lost
                file.seek(found)
                marks += self._take(found, self._messages(chunk := _chunk(file)))
                offset += len(chunk.data)
        file.seek(-len(_MAGIC), io.SEEK_END)
        self.marks = tuple(marks)
        self.stopped = count == self._sequence
        if file.read() != _MAGIC or count not in (None, self._sequence):
            self.losses.append(
                f"{self.path} is cut short: it has nothing after {self.seconds:.2f} s"
            )

    def _take(self, offset: int, messages: list[Message]) -> list[Event]:
        """Add a sound chunk. Returns its marks."""
        for channel in {message.channel_id for message in messages} - self._decoders.keys():
            schema = self._schemas[self._channels[channel].schema_id]
            self._decoders[channel] = Decoder(schema.data, self.header.ctrl_dt)
        lost = messages[0].sequence > self._sequence
        self._places.append(_Place(offset, messages[0].log_time, lost))
        if lost:
            span = f"from {self.seconds:.2f} to {self._time(messages[0]):.2f} s"
            where = span if len(self._places) > 1 else "at its start"
            self.losses.append(f"{self.path} is damaged {where}, and that part is lost")
        self._sequence = max(messages[0].sequence, self._sequence) + len(messages)
        self.steps = round(self._time(messages[-1]) / self.header.ctrl_dt)
        eventful = (message for message in messages if _EVENTS in message.data)
        return [mark for message in eventful for mark in self._decode(message, {}).marks]

    def _messages(self, chunk: Chunk) -> list[Message]:
        records = breakup_chunk(chunk, validate_crc=True)
        for record in records:
            if isinstance(record, Schema):
                self._schemas[record.id] = record
            elif isinstance(record, Channel):
                self._channels[record.id] = record
        return [record for record in records if isinstance(record, Message)]

    def _time(self, message: Message) -> float:
        return round((message.log_time - self._places[0].log_time) / 1e9, 9)

    def _decode(self, message: Message, settings: dict[str, Value]) -> Moment:
        return self._decoders[message.channel_id].decode(
            message.data, self._time(message), settings
        )


def _next_chunk(file: BinaryIO, start: int) -> int | None:
    """The offset of the first chunk from `start` on."""
    while True:
        file.seek(start + _ZSTD_AT)
        block = file.read(2**16)
        if (index := block.find(_ZSTD)) >= 0:
            return start + index
        if len(block) < 2**16:
            return None
        start += len(block) - len(_ZSTD)


class _WholeReads:
    """The library takes a short read for a whole one, and then fails in many ways."""

    def __init__(self, file: BinaryIO):
        self._file = file

    def read(self, size: int = -1) -> bytes:
        if size > _MAX_RECORD:
            raise ValueError("a record is too long")
        if len(data := self._file.read(size)) < size:
            raise EndOfFile
        return data


def _records(file: BinaryIO) -> Iterator[McapRecord]:
    return StreamReader(_WholeReads(file), skip_magic=True, emit_chunks=True).records  # type: ignore[arg-type]


def _chunk(file: BinaryIO) -> Chunk:
    chunk = next(_records(file))
    if not isinstance(chunk, Chunk) or chunk.uncompressed_size > _MAX_RECORD:
        raise ValueError("not a chunk of ours")
    return chunk
