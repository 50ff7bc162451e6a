"""What happened, on its way to the panels' logs."""

import traceback
from collections import deque
from typing import Literal

from motrix_workbench.errors import WorkbenchError, summary
from motrix_workbench.recording.moment import Event


def explanation(error: BaseException) -> str:
    return str(error) if isinstance(error, WorkbenchError) else summary(error)


def details(error: BaseException) -> str:
    """Our own errors explain themselves; anybody else's come with their traceback."""
    cause = error.__cause__ if isinstance(error, WorkbenchError) else error
    return "".join(traceback.format_exception(cause)) if cause else ""


class EventLog:
    """Any thread may add to it."""

    def __init__(self) -> None:
        self.time = 0.0
        self.pending: deque[Event] = deque(maxlen=200)

    def add(self, kind: Literal["mark", "info", "error"], text: str, detail: str = "") -> None:
        self.pending.append(Event(self.time, kind, text, detail))

    def failure(self, what: str, error: BaseException) -> None:
        self.add("error", f"{what}: {explanation(error)}", details(error))

    def drain(self) -> tuple[Event, ...]:
        return tuple(self.pending.popleft() for _ in range(len(self.pending)))
