"""The help page, generated from the shortcuts and the layout."""

from collections.abc import Callable
from functools import lru_cache

from motrix_workbench.panels.terminal import look
from motrix_workbench.panels.terminal.board import Board
from motrix_workbench.panels.terminal.lines import Line, Span, heading, padded, spread, wrapped
from motrix_workbench.panels.terminal.pane import ListPane

Sections = dict[str, list[tuple[str, str]]]  # title: keys and what they do
_COLUMN = 38  # the least width of one, in cells


class Help(ListPane):
    """Sections share columns, but for the last, which has the whole width."""

    def __init__(self, board: Board, sections: Callable[[], Sections]):
        super().__init__(board)
        self._sections = sections
        self._page = lru_cache(maxsize=1)(self._build)

    def draw(self, width: int, height: int) -> list[Line]:
        return self.scrolled(self._page(width - 2), width, height)

    def _build(self, width: int) -> list[Line]:
        columns: list[list[Line]] = [[] for _ in range(min(max(width // _COLUMN, 1), 3))]
        size = (width + 2) // len(columns) - 2
        *narrow, last = self._sections().items()
        for title, rows in narrow:
            min(columns, key=len).extend(_section(title, rows, size))
        page: list[Line] = [[] for _ in max(columns, key=len)]
        for i, column in enumerate(columns):
            for y, line in enumerate(column):
                page[y] = spread(page[y], [], i * (size + 2)) + line
        return page + _section(*last, width)


def _section(title: str, rows: list[tuple[str, str]], width: int) -> list[Line]:
    keys = min(max((len(key) for key, _ in rows), default=0), width // 2)
    lines = [heading(title, width)]
    for key, text in rows:
        for i, part in enumerate(wrapped(text, width - keys - 2)):
            lines.append([Span(padded("" if i else key, keys + 2), look.ACCENT), Span(part)])
    return [*lines, []]
