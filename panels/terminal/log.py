"""The repairs made to the robot's file, then the events with their tracebacks."""

from functools import lru_cache

from rich.style import Style

from motrix_workbench.panels.terminal import look
from motrix_workbench.panels.terminal.lines import Line, Span, heading, paragraph, wrapped
from motrix_workbench.panels.terminal.pane import ListPane
from motrix_workbench.recording.moment import Event

EVENT_STYLES = {"mark": look.TEXT, "info": look.MUTED, "error": look.BAD}
_STAMP = 10  # cells


class Log(ListPane):
    """Follows the newest event, unless the user has scrolled up."""

    _end = 0  # the position at which the last line showed
    _built_for = (-1, 0)

    def draw(self, width: int, height: int) -> list[Line]:
        board = self.board
        board.unread_errors = board.unread_repairs = 0
        if self._built_for != (board.event_count, width):
            self._built_for, self._text = (board.event_count, width), self._build(width - 2)
        following, self._end = self.position >= self._end, max(len(self._text) - height + 1, 0)
        if following:
            self.position = self._end
        return [heading("Log", width), *self.scrolled(self._text, width, height - 1)]

    def _build(self, width: int) -> list[Line]:
        lines: list[Line] = []
        for repair in self.board.layout.repairs:
            lines += _stamped("repaired", paragraph(repair, width - _STAMP, look.TEXT), look.WARN)
        for event in self.board.events:
            lines += _event_lines(event, width - _STAMP)
        return lines or [[Span("Nothing has happened yet.", look.MUTED)]]


@lru_cache(maxsize=1024)
def _event_lines(event: Event, width: int) -> list[Line]:
    lines = paragraph(event.text, width, EVENT_STYLES[event.kind])
    for line in event.detail.splitlines():
        lines += [[Span("│ ", look.BAD), Span(p, look.MUTED)] for p in wrapped(line, width - 2)]
    return _stamped(f"{event.time:.2f}", lines)


def _stamped(stamp: str, lines: list[Line], style: Style = look.MUTED) -> list[Line]:
    return [
        [Span(f"{'' if i else stamp:>{_STAMP - 2}}  ", style), *line]
        for i, line in enumerate(lines)
    ]
