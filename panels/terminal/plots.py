"""Signals against time, with their legend, the marks, the timeline's cursor and takeovers."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from rich.cells import cell_len

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.loop.commands import Topic
from motrix_workbench.loop.frames import Plot
from motrix_workbench.loop.history import History
from motrix_workbench.panels.terminal import braille, look
from motrix_workbench.panels.terminal.board import Board
from motrix_workbench.panels.terminal.chart import GUTTER, Chart, Curves
from motrix_workbench.panels.terminal.lines import Line, Span, cells, flowed, heading
from motrix_workbench.panels.terminal.pane import Pane
from motrix_workbench.panels.terminal.text import number, printable
from motrix_workbench.recording.moment import Signal

_TAKEOVER = "loop.takeover"
_TRUE = ("privileged.", "measured.")
_AXIS_FROM_HEIGHT = 11


class PlotPane(Pane):
    legend = True

    def __init__(self, board: Board, plot: Plot, classes: str | None = None):
        super().__init__(board, classes=classes)
        self.plot = plot
        self.chosen = False  # the one that the keys and the picker change
        self._chart = Chart()

    def topics(self) -> set[Topic]:
        return {"jacobian"} if any(n.startswith("jacobian.") for n in self.plot.signals) else set()

    def turn(self, by: int) -> None:
        """Show another of the ready-made plots."""
        plots = self.board.layout.plots
        at = plots.index(self.plot) + by if self.plot in plots else 0
        self.plot = plots[at % len(plots)]

    def draw(self, width: int, height: int) -> list[Line]:
        board, frame = self.board, self.board.frame
        signals = [board.signals[name] for name in self.plot.signals if name in board.signals]
        frozen = None if frame.scrubbing else board.frozen
        moment, history, all_marks = frozen or (frame.time, board.history, board.marks)
        note = f"frozen, {board.window:g} s" if frozen else f"{board.window:g} s"
        title = heading(self.plot.title, width, note, look.CURRENT if self.chosen else look.STRONG)
        if not signals:
            return [title, [Span("No signals. Press / to choose some.", look.MUTED)]]

        names, colours = [signal.name for signal in signals], _colours(signals)
        most = max(height // 4, 1) if self.legend else 0
        legend = _legend(signals, colours, board.values(names, frozen), width, most)
        self._chart.unit = signals[0].unit
        end = min(board.present, moment + board.window / 2) if frame.scrubbing else moment
        # Columns keep their place in time, so that a curve slides and does not shimmer.
        columns = 2 * max(width - GUTTER, 1)
        pitch = board.window / columns
        start = (end // pitch + 1 - columns) * pitch

        def read(history: History, names: Sequence[str]) -> tuple[Array, Array]:
            dt = board.layout.ctrl_dt
            times, values = history.between(names, start - dt, end + dt / 2)
            return (times - start) / pitch, values

        x, values = read(history, [*names, _TAKEOVER])
        layers = [Curves(x, values[:, :-1], colours)]
        if history.abandoned:
            faint = [look.faded(colour, 0.3) for colour in colours]
            layers.insert(0, Curves(*read(history.abandoned, names), faint))
        taken = braille.extremes(x / 2, values[:, -1:], columns // 2)[1][:, 0] > 0.5
        marks = [((m.time - start) / pitch, m.text) for m in all_marks if start <= m.time <= end]
        rules = [(at, look.SLATE) for at, _ in marks]
        if frame.scrubbing:
            rules.insert(0, ((moment - start) / pitch, look.AMBER))
        axis = [_axis(marks, width)] if height >= _AXIS_FROM_HEIGHT else []
        rows = height - 1 - len(legend) - len(axis)
        return [title, *legend, *self._chart.draw(layers, width, rows, rules, taken), *axis]


def _part(signal: Signal) -> str:
    return signal.name.removeprefix(f"{signal.term}.")


def _colours(signals: list[Signal]) -> list[str]:
    """The same part of two vectors has the same hue, and the truth has the brighter one."""
    sizes = Counter(signal.term for signal in signals)
    others: dict[str, str] = {}
    hues = []
    for signal in signals:
        if signal.joint is not None:
            hues.append(look.joint_colour(signal.joint))
        elif _part(signal) in look.AXES:
            hues.append(look.AXES[_part(signal)])
        else:
            key = _part(signal) if sizes[signal.term] > 1 else signal.name
            hues.append(others.setdefault(key, look.SERIES[len(others) % len(look.SERIES)]))
    seen: Counter[str] = Counter()
    for i in sorted(range(len(hues)), key=lambda i: not signals[i].name.startswith(_TRUE)):
        seen[hues[i]] += 1
        hues[i] = look.faded(hues[i], max(0.6 ** (seen[hues[i]] - 1), 0.35))
    return hues


def _legend(
    signals: list[Signal], colours: list[str], values: Array, width: int, most: int
) -> list[Line]:
    """Names with their values if those fit in `most` lines, else names alone."""
    for with_values in (True, False):
        items: list[Line] = []
        for term, group in groupby(zip(signals, colours, values, strict=True), lambda e: e[0].term):
            entries = list(group)
            one_unit = len({signal.unit for signal, _, _ in entries}) == 1
            parts: list[Line] = []
            for signal, colour, value in entries:
                part = [Span(_part(signal), look.ink(colour))]
                if with_values:
                    part.append(Span(f" {number(value):7}"))
                if signal.unit and not one_unit:
                    part.append(Span(f" {signal.unit}", look.MUTED))
                parts.append(part)
            unit = entries[0][0].unit if one_unit else ""
            parts[0].insert(0, Span(f"{term} [{unit}] " if unit else f"{term} ", look.MUTED))
            items += flowed(parts, width, gap=1)
        lines = flowed(items, width)
        if len(lines) <= most:
            break
    return lines[:most]


def _axis(marks: list[tuple[float, str]], width: int) -> Line:
    """Each mark is named under its line, if the next one leaves room."""
    line = [Span(" " * (GUTTER - 1) + "└", look.FAINT)]
    named = {GUTTER + int(x / 2): printable(text) for x, text in marks}
    places = sorted(at for at in named if at < width)
    for at, following in zip(places, [*places[1:], width], strict=False):
        line.append(Span("─" * (at - cells(line)) + "┴", look.FAINT))
        for name in (named[at], named[at].rpartition(": ")[2]):
            if cell_len(name) < following - at - 1:
                line.append(Span(name, look.MUTED))
                break
    return [*line, Span("─" * (width - cells(line)), look.FAINT)]
