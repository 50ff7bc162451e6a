"""The Jacobian in use: its matrix as a heat map, its singular values and its check."""

import numpy as np

from motrix_workbench.diagnostics.views import JacobianView
from motrix_workbench.loop.commands import Topic
from motrix_workbench.loop.frames import Plot
from motrix_workbench.panels.terminal import look
from motrix_workbench.panels.terminal.board import Board
from motrix_workbench.panels.terminal.lines import Line, Span, bar, heading, padded, paragraph
from motrix_workbench.panels.terminal.pane import Pane
from motrix_workbench.panels.terminal.plots import PlotPane
from motrix_workbench.panels.terminal.text import number, without_common_stem

FRAME_SETTING = "view.frame"
_ROWS = ("vx", "vy", "vz", "wx", "wy", "wz")
_HEAT_FROM = (0.02, 0.2, 0.5)  # shares of the largest cell
_HEAT = {  # by whether the cell is positive; 256 colours have the strongest ones exactly
    positive: (look.MUTED, look.ink(hue), look.ink(hue, look.SELECTED), look.ink(look.WHITE, deep))
    for positive, hue, deep in ((True, look.AMBER, "#875f00"), (False, look.BLUE, "#005f87"))
}


class _JacobianPane(Pane):
    def topics(self) -> set[Topic]:
        return {"jacobian"}

    @property
    def view(self) -> JacobianView | None:
        views = self.board.frame.views.jacobian
        return views[self.board.arm] if views else None


class Matrix(_JacobianPane):
    def draw(self, width: int, height: int) -> list[Line]:
        board, view = self.board, self.view
        lines = [heading("Jacobian", width, f"{board.settings.get(FRAME_SETTING)} frame")]
        if view is None:
            return lines + paragraph(board.layout.unavailable.get("jacobian", ""), width)
        joints = without_common_stem(board.layout.arms[board.arm].joints)
        size = min(max((width - 3) // len(joints), 4), 10)
        decimals = min(size - 4, 3)
        names = [
            Span(padded(name, size - 1).rstrip().rjust(size), look.ink(look.joint_colour(i)))
            for i, name in enumerate(joints)
        ]
        lines.append([Span("  "), *names])
        # Metres and radians do not compare, so each half has a scale of its own.
        halves = np.abs(np.nan_to_num(view.matrix, posinf=0, neginf=0)).reshape(2, 3, -1)
        heat = (halves / halves.max(axis=(1, 2), keepdims=True).clip(1e-9)).reshape(6, -1)
        for label, row, shades in zip(
            _ROWS, view.matrix, np.digitize(heat, _HEAT_FROM), strict=True
        ):
            line = [Span(f"{label} ", look.MUTED)]
            for value, shade in zip(row, shades.tolist(), strict=True):
                style = _HEAT[bool(value > 0)][shade]
                line.append(Span(f"{value:z{size - 1}.{decimals}f} ", style))
            lines.append(line)
        return lines


class SingularValues(_JacobianPane):
    def draw(self, width: int, height: int) -> list[Line]:
        lines, view = [heading("Singular values", width)], self.view
        if view is None:
            return lines
        largest = max(view.singular_values[0], 1e-9)
        for i, value in enumerate(view.singular_values):
            meter = bar(value / largest, max(width - 11, 1), look.ink(look.SERIES[i]))
            lines.append([Span(f"σ{i + 1}", look.MUTED), Span(f"{number(value):>8} "), *meter])
        return lines


class SingularValuesPlot(PlotPane):
    legend = False  # the bars above have the same colours

    def __init__(self, board: Board):
        super().__init__(board, Plot("Singular values over time", ()))

    def topics(self) -> set[Topic]:
        return {"jacobian"}

    def draw(self, width: int, height: int) -> list[Line]:
        suffix = self.board.layout.arms[self.board.arm].suffix
        self.plot = Plot(self.plot.title, self.board.terms[f"jacobian.singular_values{suffix}"])
        return super().draw(width, height)


class Conditioning(_JacobianPane):
    def topics(self) -> set[Topic]:
        return {"jacobian", "check"}

    def draw(self, width: int, height: int) -> list[Line]:
        view, check = self.view, self.board.frame.views.check
        if view is None:
            return []
        figures = {
            "condition": number(view.condition),
            "manipulability": number(view.manipulability),
            "damping": number(view.damping),
            "weakest": _ROWS[int(np.abs(view.weakest).argmax())],
        }
        line: Line = []
        for name, text in figures.items():
            line += [Span(f"{name} ", look.MUTED), Span(f"{text:9}")]
        if check is None:
            return [line]
        sign, style = ("✓", look.GOOD) if check.passed else ("✗", look.BAD)
        return [line, *paragraph(f"{sign} {check.subject}: {check.verdict}", width, style)]
