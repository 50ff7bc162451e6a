"""Reads a recording as a stream of moments, in constant memory."""

import io
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import BinaryIO

import orjson
from mcap.exceptions import EndOfFile
from mcap.records import Channel, Chunk, DataEnd, McapRecord, Message, Metadata, Schema
from mcap.stream_reader import StreamReader, breakup_chunk

from motrix_workbench.errors import InputError
from motrix_workbench.recording.format import NAME, SETTINGS_EVERY, VERSION, Decoder, Header
from motrix_workbench.recording.moment import Moment
from motrix_workbench.settings import Value

_MAGIC = b"\x89MCAP0\r\n"
_MAX_RECORD = 64 * 2**20  # bytes, packed or not; ours are about 1 MiB at most


@dataclass(frozen=True)
class _Place:
    offset: int
    log_time: int


class Recording:
    """Opening checks every chunk, and runs none of the code that the file names.

    It does not rely on MCAP's index, which a file lacks if its writer was killed.
    """

    header: Header

    def __init__(self, path: Path):
        self.path = path
        self.whole = False  # False if the writer never closed it
        self.steps = 0
        self._places: list[_Place] = []
        self._decoders: dict[int, Decoder] = {}
        try:
            with path.open("rb") as file:
                if file.read(len(_MAGIC)) != _MAGIC:
                    raise InputError(f"{path} is not an MCAP file")
                self._scan(file)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from None
        if not hasattr(self, "header"):
            raise InputError(f"{path} is an MCAP file, but no recording of {NAME}")
        if not self._places:
            raise InputError(f"{path} holds no moments")

    @property
    def seconds(self) -> float:
        return self.steps * self.header.ctrl_dt

    def moments(self, start: float = 0.0) -> Iterator[Moment]:
        """From `start`, in s. Their times count from the recording's start, and never go back."""
        origin, settings = self._places[0].log_time, dict[str, Value]()
        lead_in = origin + 1e9 * (start - (SETTINGS_EVERY + 1) * self.header.ctrl_dt)
        first = max(bisect_right(self._places, lead_in, key=lambda place: place.log_time) - 1, 0)
        with self.path.open("rb") as file:
            for place in self._places[first:]:
                file.seek(place.offset)
                try:
                    moments = []
                    for record in _unpack(next(_records(file))):
                        if isinstance(record, Message):
                            time = round((record.log_time - origin) / 1e9, 9)
                            moments.append(
                                self._decoders[record.channel_id].decode(
                                    record.data, time, settings
                                )
                            )
                            settings = moments[-1].settings
                except Exception as error:
                    raise self._damaged(place.offset, error) from None
                yield from (moment for moment in moments if moment.time >= start - 1e-9)

    def _scan(self, file: BinaryIO) -> None:
        schemas, offset = {}, file.tell()
        try:
            for outer in _records(file):
                if isinstance(outer, DataEnd):
                    self.whole = True
                    return
                if isinstance(outer, Metadata) and outer.name == NAME:
                    self.header = self._read_header(outer.metadata)
                elif isinstance(outer, Chunk):
                    if not hasattr(self, "header"):
                        return
                    for record in _unpack(outer):
                        if isinstance(record, Schema):
                            schemas[record.id] = record.data
                        elif isinstance(record, Channel):
                            self._decoders[record.id] = Decoder(schemas[record.schema_id])
                    self._places.append(_Place(offset, outer.message_start_time))
                    span = outer.message_end_time - self._places[0].log_time
                    self.steps = round(span / 1e9 / self.header.ctrl_dt)
                offset = file.tell()
        except InputError:
            raise
        except Exception as error:
            # A killed writer leaves a file that ends early; a closed one ends as it starts.
            file.seek(-len(_MAGIC), io.SEEK_END)
            if file.read() == _MAGIC or not isinstance(error, EndOfFile):
                raise self._damaged(offset, error) from None

    def _read_header(self, metadata: dict[str, str]) -> Header:
        values = {key: orjson.loads(text) for key, text in metadata.items()}
        if values["version"] > VERSION:
            raise InputError(
                f"{self.path} has format version {values['version']}, and this workbench reads up "
                f"to {VERSION}; upgrade it"
            )
        return Header(**{f.name: values[f.name] for f in fields(Header) if f.name in values})

    def _damaged(self, offset: int, error: Exception) -> InputError:
        return InputError(f"{self.path} is damaged near byte {offset} ({type(error).__name__})")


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


def _unpack(chunk: McapRecord) -> list[McapRecord]:
    if not isinstance(chunk, Chunk) or chunk.uncompressed_size > _MAX_RECORD:
        raise ValueError("not a chunk of ours")
    return breakup_chunk(chunk, validate_crc=True)
