"""Closes a recording whose writer was killed."""

import struct
from pathlib import Path

from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC

_RECORD = struct.Struct("<BQ")  # opcode, and the length of what follows


def seal(path: Path) -> None:
    """Keep every complete record, and end the file as MCAP asks. It gets no index."""
    size = path.stat().st_size
    with path.open("r+b") as file:
        end = file.seek(len(MCAP0_MAGIC))
        while len(head := file.read(_RECORD.size)) == _RECORD.size:
            opcode, length = _RECORD.unpack(head)
            if opcode == Opcode.DATA_END:
                return
            if file.tell() + length > size:
                break
            end = file.seek(file.tell() + length)
        ending = RecordBuilder()
        DataEnd(data_section_crc=0).write(ending)
        Footer(summary_start=0, summary_offset_start=0, summary_crc=0).write(ending)
        file.truncate(file.seek(end))
        file.write(ending.end() + MCAP0_MAGIC)
