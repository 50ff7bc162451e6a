"""A list that narrows as one types. The command palette and the signal picker are both this."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from motrix_workbench.panels.terminal import look
from motrix_workbench.panels.terminal.lines import Line, Span, cells, padded, spread
from motrix_workbench.panels.terminal.pane import ListPane
from motrix_workbench.panels.terminal.text import printable

_LONGEST_QUERY = 200


@dataclass(frozen=True)
class Entry:
    label: str
    hint: str = ""
    run: Callable[[], object] | None = None  # None is greyed out
    key: str = ""
    ticked: bool | None = None  # an entry with a tick box leaves the menu open


Search = Callable[[str], list[Entry]]


class Menu(ListPane):
    """It edits its own line of text: keys typed ahead over a slow link cannot miss a focus."""

    def open(self, prompt: str, search: Search, query: str = "") -> None:
        self._prompt, self._search = prompt, search
        self.display = True
        self._ask(query)

    def close(self) -> None:
        self.display = False

    def type(self, text: str) -> None:
        self._ask((self._query + printable(text))[:_LONGEST_QUERY])

    def press(self, key: str) -> bool:
        if key == "escape":
            self.close()
        elif key == "enter":
            self._choose(self.position)
        elif key in ("backspace", "ctrl+u"):
            self._ask(self._query[:-1] if key == "backspace" else "")
        else:
            return super().press(key)
        return True

    def move_to(self, position: int) -> None:
        super().move_to(max(min(position, len(self._entries) - 1), 0))

    def draw(self, width: int, height: int) -> list[Line]:
        typed = [Span("› ", look.ACCENT), Span(self._query, look.STRONG), Span("▏", look.ACCENT)]
        prompt = [Span(self._prompt, look.MUTED)]
        if cells(typed) + cells(prompt) > width:
            prompt = []
        shown = self.rows_in_view(len(self._entries), max(height - 2, 1))
        labels = min(max((len(self._entries[i].label) for i in shown), default=0), width * 3 // 5)
        rows = [self._row(i, max(labels, 26), width - 2) for i in shown]
        return [
            spread(typed, prompt, width),
            [Span("─" * width, look.FAINT)],
            *(
                self.with_cursor(rows, len(self._entries), width)
                or [[Span("No match", look.MUTED)]]
            ),
        ]

    def _row(self, index: int, labels: int, width: int) -> Line:
        entry = self._entries[index]
        box = {None: "  ", True: "● ", False: "○ "}[entry.ticked]
        left = [
            Span(box, look.ACCENT if entry.ticked else look.FAINT),
            Span(padded(entry.label, labels), look.TEXT if entry.run else look.MUTED),
            Span(f"  {entry.hint}", look.MUTED if entry.run else look.WARN),
        ]
        line = spread(left, [Span(f" {entry.key}", look.ACCENT)], width)
        return [span._replace(click=partial(self._choose, index)) for span in line]

    def _ask(self, query: str) -> None:
        self._query, self._entries = query, self._search(query)
        self.move_to(0)

    def _choose(self, index: int) -> None:
        if not self._entries or (run := self._entries[index].run) is None:
            return
        if self._entries[index].ticked is None:
            self.close()
            run()
        else:
            run()
            self._entries = self._search(self._query)
            self.move_to(index)
