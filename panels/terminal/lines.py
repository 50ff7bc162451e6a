"""Lines of styled text. They never pass through a markup parser, so names stay text."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.style import Style
from rich.text import Text

from motrix_workbench.panels.terminal import look
from motrix_workbench.panels.terminal.text import printable

_WRAPPER = Console()


class Span(NamedTuple):
    text: str
    style: Style = look.TEXT
    click: Callable[[], object] | None = None


Line = list[Span]


def cells(line: Line) -> int:
    return sum(cell_len(printable(span.text)) for span in line)


def padded(text: str, width: int) -> str:
    """Exactly `width` cells. A long name loses its middle, since names differ at their ends."""
    text = printable(text)
    if cell_len(text) > width > 2:
        tail = set_cell_size(text[::-1], width // 2)[::-1]
        text = set_cell_size(text, width - width // 2 - 1) + "…" + tail
    return set_cell_size(text, width)


def spread(left: Line, right: Line, width: int, fill: str = " ") -> Line:
    """One part at each edge. The left gives way."""
    room = max(width - cells(right), 0)
    if cells(left) <= room:
        return [*left, Span(fill * (room - cells(left)), look.FAINT), *right]
    kept, room = [], max(room - 2, 0)
    for span in left:
        text = printable(span.text)
        kept.append(span._replace(text=set_cell_size(text, min(cell_len(text), room))))
        room -= cell_len(kept[-1].text)
    return [*kept, Span("… ", look.MUTED), *right]


def heading(title: str, width: int, note: str = "", style: Style = look.STRONG) -> Line:
    right = [Span(f" {note}", look.MUTED)] if note else []
    return spread([Span(f"{title} ", style)], right, width, "─")


def flowed(items: Iterable[Line], width: int, gap: int = 2) -> list[Line]:
    """As many whole items on each line as fit."""
    lines: list[Line] = []
    used = width
    for item in items:
        size = cells(item)
        if used + gap + size > width:
            lines.append([*item])
            used = size
        else:
            lines[-1] += [Span(" " * gap), *item]
            used += gap + size
    return lines


@lru_cache(maxsize=4096)
def wrapped(text: str, width: int) -> tuple[str, ...]:
    return tuple(line.plain for line in Text(printable(text)).wrap(_WRAPPER, max(width, 8)))


def paragraph(text: str, width: int, style: Style = look.MUTED) -> list[Line]:
    return [[Span(line, style)] for line in wrapped(text, width)]


def slider(fraction: float, width: int, style: Style) -> Line:
    """A dot on a track."""
    at = round(_within(fraction, 0, 1) * (width - 1))
    return [Span("─" * at, look.FAINT), Span("●", style), Span("─" * (width - 1 - at), look.FAINT)]


def bar(fraction: float, width: int, style: Style) -> Line:
    """Filled from the left, to half a cell."""
    full, half = divmod(round(_within(fraction, 0, 1) * width * 2), 2)
    return [Span("━" * full + "╸" * half, style), Span("─" * (width - full - half), look.FAINT)]


def signed_bar(fraction: float, width: int, style: Style) -> Line:
    """Filled from the middle, for -1 to 1. An even width is one cell short."""
    side = (width - 1) // 2
    full, half = divmod(round(abs(_within(fraction, -1, 1)) * side * 2), 2)
    rest, empty = Span("─" * (side - full - half), look.FAINT), Span("─" * side, look.FAINT)
    middle = Span("┼", style if full or half else look.FAINT)
    if fraction < 0:
        return [rest, Span("╺" * half + "━" * full, style), middle, empty]
    return [empty, middle, Span("━" * full + "╸" * half, style), rest]


def _within(value: float, low: float, high: float) -> float:
    return 0.0 if math.isnan(value) else min(max(float(value), low), high)
