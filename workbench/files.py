"""Where output goes. A file that exists is never overwritten unasked."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TextIO

from motrix_workbench.errors import InputError


def unused_name(stem: str, suffix: str) -> Path:
    """In the working folder, with the date and time in it."""
    stamp = time.strftime("%Y%m%d-%H%M%S")
    endings = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
    names = (Path(f"{stem}-{stamp}{ending}{suffix}") for ending in endings)
    return next(name for name in names if not name.exists())


def create(path: Path, *, overwrite: bool = False) -> BinaryIO:
    try:
        return path.open("wb" if overwrite else "xb")
    except FileExistsError:
        raise InputError(f"{path} exists; choose another name, or pass --overwrite") from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None


@contextmanager
def written_whole(path: Path, *, overwrite: bool = False) -> Iterator[BinaryIO]:
    """A draft beside it takes its name at the end, so a failure leaves no half of a file and
    spoils no old one."""
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; choose another name, or pass --overwrite")
    draft = path.with_name(f".{path.name}.partial")
    try:
        with draft.open("w+b") as file:
            yield file
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def read_text(path: Path, max_bytes: int) -> str:
    with open_text(path, max_bytes) as file:
        return file.read(max_bytes)


@contextmanager
def open_text(path: Path, max_bytes: int) -> Iterator[TextIO]:
    """A person's text file, in UTF-8 with or without a byte order mark."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is larger than the limit of {max_bytes // 2**20} MiB")
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
