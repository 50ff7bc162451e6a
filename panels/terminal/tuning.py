"""The live settings, and the trials that show what a change did."""

import math
from collections.abc import Callable
from functools import partial

from motrix_workbench.panels.terminal import look
from motrix_workbench.panels.terminal.board import Board
from motrix_workbench.panels.terminal.chart import GUTTER, Chart, Curves, round_step
from motrix_workbench.panels.terminal.lines import (
    Line,
    Span,
    heading,
    padded,
    paragraph,
    slider,
    spread,
)
from motrix_workbench.panels.terminal.pane import ListPane, Pane
from motrix_workbench.panels.terminal.text import number, spelled
from motrix_workbench.settings import Tunable, Value

_HINT_ROWS = 3


def stepped(tunable: Tunable, value: Value, by: int) -> Value:
    """The next value up or down: a round number, in finer steps where the value is small."""
    limits = tunable.range
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        return limits.choices[(limits.choices.index(value) + by) % len(limits.choices)]
    span = limits.high - limits.low
    step = round_step(min(max(abs(value) / 12, span / 500), span / 50))
    if isinstance(tunable.default, int):
        step = max(step, 1)
    notch = math.floor(by * value / step + 1e-6) + 1
    return tunable.checked(min(max(round(by * notch * step, 12), limits.low), limits.high))


def allowed(tunable: Tunable) -> str:
    limits = tunable.range
    if isinstance(tunable.default, bool):
        return "on or off"
    return ", ".join(limits.choices) or f"{limits.low:g} to {limits.high:g} {limits.unit}".strip()


class SettingList(ListPane):
    def __init__(self, board: Board, type_value: Callable[[str], None]):
        super().__init__(board)
        self._type_value = type_value

    @property
    def tunable(self) -> Tunable:
        return self.board.layout.tunables[self.position]

    def adjust(self, by: int) -> None:
        name = self.tunable.name
        self.board.set(name, stepped(self.tunable, self.board.setting(name), by))

    def edit(self) -> None:
        self._type_value(self.tunable.name)

    def restore(self) -> None:
        self.board.set(self.tunable.name, self.tunable.default)

    def next_group(self) -> None:
        groups = [tunable.name.partition(".")[0] for tunable in self.board.layout.tunables]
        later = range(self.position, len(groups))
        self.move_to(next((i for i in later if groups[i] != groups[self.position]), 0))

    def draw(self, width: int, height: int) -> list[Line]:
        tunables = self.board.layout.tunables
        shown = self.rows_in_view(len(tunables), max(height - 1 - _HINT_ROWS, 1))
        names = min(max(len(tunable.name) for tunable in tunables), width - 17)
        rows = [self._row(i, names, width - 2) for i in shown]
        tunable = self.tunable
        return [
            *self.with_cursor(rows, len(tunables), width),
            heading(allowed(tunable), width, f"default {spelled(tunable.default)}", look.TEXT),
            *paragraph(tunable.range.hint, width),
        ]

    def _row(self, index: int, names: int, width: int) -> Line:
        tunable = self.board.layout.tunables[index]
        value, limits = self.board.settings[tunable.name], tunable.range
        style = look.TEXT if value == tunable.default else look.WARN
        group, dot, rest = padded(tunable.name, names).partition(".")
        line = [Span(group + dot, look.MUTED), Span(rest), Span(f" {spelled(value):>8} ", style)]
        if not isinstance(value, bool | str):
            place = (value - limits.low) / (limits.high - limits.low or 1)
            line += slider(place, max(width - names - 10, 2), look.ACCENT)
        return [span._replace(click=partial(self.move_to, index)) for span in line]


class TrialPane(Pane):
    """The last trial over the one before it."""

    def on_mount(self) -> None:
        self._chart = Chart()

    def draw(self, width: int, height: int) -> list[Line]:
        trials = self.board.frame.views.trials
        if not trials:
            advice = "Press l for a step response, or L for a circle. Change a gain, and compare."
            return [heading("Trial", width), *paragraph(advice, width)]
        last = trials[-1]
        trials = tuple(trial for trial in trials if trial.kind == last.kind)
        colours = (look.GREY, look.SERIES[0])[-len(trials) :]
        seconds = max(float(trial.time[-1]) for trial in trials) or 1.0
        lines = [heading(f"Trial: {last.kind}", width, f"mm over {seconds:.1f} s")]
        pairs = list(zip(trials, colours, strict=True))
        for trial, colour in pairs:
            lines += paragraph(trial.label, width, look.ink(colour))
        for name in last.figures:
            figures = [
                Span(f"{number(trial.figures.get(name, math.nan)):>8}", look.ink(colour))
                for trial, colour in pairs
            ]
            lines.append(spread([Span(name, look.MUTED)], figures, width))
        scale = (2 * (width - GUTTER) - 1) / seconds
        layers = [Curves(trial.time * scale, trial.curve[:, None], [c]) for trial, c in pairs]
        return lines + self._chart.draw(layers, width, height - len(lines))
