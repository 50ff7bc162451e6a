"""The attempts of the recording, each to be reviewed or judged again."""

from collections.abc import Callable
from functools import partial

from motrix_workbench.loop.commands import Command
from motrix_workbench.panels.terminal import look
from motrix_workbench.panels.terminal.lines import Line, Span, heading, padded, paragraph
from motrix_workbench.panels.terminal.pane import ListPane
from motrix_workbench.panels.wording import AttemptRow, attempt_rows

_STYLES = look.SEVERITIES | {"good": look.GOOD}


class AttemptList(ListPane):
    """Newest first. The cursor stays on its attempt as others come."""

    _attempts: list[AttemptRow] = []  # noqa: RUF012

    def ask(self, command: Callable[[int], Command]) -> None:
        if self._attempts:
            self.board.link.send(command(self._attempts[self.position].number))

    def draw(self, width: int, height: int) -> list[Line]:
        before, self._attempts = self._attempts, attempt_rows(self.board.layout, self.board.frame)
        if not self._attempts:
            advice = "Press i to record. Each attempt is then listed here."
            return [heading("Attempts", width), *paragraph(advice, width)]
        if before and self.position:
            self.position += self._attempts[0].number - before[0].number
        lines = []
        for index in self.rows_in_view(len(self._attempts), max(height - 1, 1)):
            row, choose = self._attempts[index], partial(self.move_to, index)
            verdict = Span(row.verdict, _STYLES[row.severity], choose)
            lines.append([Span(padded(row.label, 32), look.TEXT, choose), verdict])
        title = heading("Attempts", width, self.board.words.demos)
        return [title, *self.with_cursor(lines, len(self._attempts), width)]
