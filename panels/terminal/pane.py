"""The widget that every part of the screen is: it draws lines, and repaints those that changed."""

from rich.segment import Segment
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from motrix_workbench.loop.commands import Topic
from motrix_workbench.panels.terminal import look
from motrix_workbench.panels.terminal.board import Board
from motrix_workbench.panels.terminal.lines import Line, Span, cells, spread
from motrix_workbench.panels.terminal.text import printable


class Pane(Widget):
    ALLOW_SELECT = False
    fits_its_lines = False  # then `draw` sets the height, and the style sheet gives the first

    def __init__(self, board: Board, *, id: str | None = None, classes: str | None = None):
        super().__init__(id=id, classes=classes)
        self.board = board
        self._width, self._paper = 0, look.TEXT
        self._lines: list[Line] = []
        self._rows: list[list[Segment]] = []

    def draw(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def topics(self) -> set[Topic]:
        """What the loop must compute while this pane is on screen."""
        return set()

    def redraw(self) -> None:
        width, height = self.size
        if not (width and height):
            return
        lines = self.draw(width, height)
        if self.fits_its_lines and len(lines) != height:
            self.styles.height = len(lines)
        self._lines = lines[:height] + [[]] * (height - len(lines))
        before, paper = self._rows, self._paper
        self._rows = [
            [Segment(printable(span.text), paper + span.style) for span in line if span.text]
            for line in self._lines
        ]
        changed = [y for y, row in enumerate(self._rows) if before[y : y + 1] != [row]]
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        row = self._rows[y] if y < len(self._rows) else []
        return Strip(row).adjust_cell_length(self._width, self._paper)

    def on_resize(self) -> None:
        self._width, self._paper = self.size.width, self.rich_style
        self.redraw()
        self.refresh()

    def on_show(self) -> None:
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) and at.y < len(self._lines):
            x = at.x
            for span in self._lines[at.y]:
                x -= cells([span])
                if x < 0:
                    if span.click:
                        span.click()
                    return


class ListPane(Pane):
    """More rows than fit, with a position that the arrows and the wheel move."""

    position = 0
    _top = 0

    def press(self, key: str) -> bool:
        """False if the key means nothing here."""
        page, far = max(self.size.height - 3, 1), 10**6
        moves = {"up": -1, "down": 1, "pageup": -page, "pagedown": page, "home": -far, "end": far}
        if key in moves:
            self.move_to(self.position + moves[key])
        return key in moves

    def move_to(self, position: int) -> None:
        self.position = position
        self.redraw()  # which brings the position back within bounds

    def on_mouse_scroll_up(self) -> None:
        self.move_to(self.position - 2)

    def on_mouse_scroll_down(self) -> None:
        self.move_to(self.position + 2)

    def scrolled(self, lines: list[Line], width: int, height: int) -> list[Line]:
        """For text to read: the position is the top row."""
        self.position = max(min(self.position, len(lines) - height), 0)
        shown = lines[self.position : self.position + height]
        return _with_thumb(shown, self.position, len(lines), width)

    def rows_in_view(self, count: int, height: int) -> range:
        """For rows to choose from: the position is the chosen one, and stays in view."""
        self.position = max(min(self.position, count - 1), 0)
        self._top = min(max(self._top, self.position - height + 1), self.position)
        self._top = max(min(self._top, count - height), 0)
        return range(self._top, min(self._top + height, count))

    def with_cursor(self, lines: list[Line], count: int, width: int) -> list[Line]:
        """Marks the chosen one among the lines drawn for `rows_in_view`."""
        if lines:
            at = self.position - self._top
            chosen = spread(lines[at], [], width - 2)
            lines[at] = [span._replace(style=span.style + look.CURSOR) for span in chosen]
        return _with_thumb(lines, self._top, count, width)


def _with_thumb(lines: list[Line], top: int, count: int, width: int) -> list[Line]:
    if count <= len(lines):
        return lines
    size = max(len(lines) ** 2 // count, 1)
    start = round(top / (count - len(lines)) * (len(lines) - size))
    return [
        spread(line, [Span(" ┃" if start <= y < start + size else "  ", look.FAINT)], width)
        for y, line in enumerate(lines)
    ]
