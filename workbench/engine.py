"""The engine's modules, with its chatter sent to the log and its panics turned into our errors."""

import logging
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from motrix_workbench.errors import WorkbenchError

log = logging.getLogger("motrix_workbench.engine")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@contextmanager
def chatter() -> Iterator[list[str]]:
    """Send what the engine prints to the log. The yielded list holds the lines afterwards.

    The engine writes to file descriptor 2 itself, so replacing `sys.stderr` would miss it.
    """
    lines: list[str] = []
    sys.stderr.flush()
    stderr = os.dup(2)
    with tempfile.TemporaryFile() as capture:
        os.dup2(capture.fileno(), 2)
        try:
            yield lines
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            capture.seek(0)
            lines += _COLOUR.sub("", capture.read().decode(errors="replace")).splitlines()
            for line in filter(None, lines):
                log.debug(line)


@contextmanager
def failures_as(error: type[WorkbenchError], context: str) -> Iterator[None]:
    """Raise the engine's errors as `error`. Its panics are no `Exception`, and not importable."""
    try:
        yield
    except WorkbenchError:
        raise
    except BaseException as failure:
        if type(failure) is RuntimeError or type(failure).__name__ == "PanicException":
            raise error(f"{context}: {' '.join(str(failure).split())}") from None
        raise


with chatter():
    import motrixsim as mx
    from motrixsim import ik, msd

__all__ = ["chatter", "failures_as", "ik", "msd", "mx"]
