"""How far the simulation is from a real arm's log."""

from functools import partial

from motrix_workbench.diagnostics.views import FitView
from motrix_workbench.loop.commands import Fit
from motrix_workbench.panels.misses import miss_rows
from motrix_workbench.panels.terminal import look
from motrix_workbench.panels.terminal.lines import (
    Line,
    Span,
    bar,
    flowed,
    heading,
    padded,
    paragraph,
)
from motrix_workbench.panels.terminal.pane import Pane


class MissTable(Pane):
    """A click on a row shows its worst moment."""

    def draw(self, width: int, height: int) -> list[Line]:
        view = self.board.frame.views.comparison
        if view is None:
            return []
        lines, rows = [], miss_rows(view)
        if rows or view.progress < 1:
            done = f"{view.progress:.0%}" if view.progress < 1 else ""
            before, labels = "at first" if view.at_first else "", min(max(width - 28, 4), 28)
            lines.append(heading("Simulated minus measured", width, done))
            lines.append([Span(f"{'':{labels + 5}}{before:>9}{'RMS':>7}{'worst':>7}", look.MUTED)])
        for row in rows:
            line = [
                Span(padded(row.label, labels)),
                Span(f" {row.unit:4}{row.at_first:>9}", look.MUTED),
                Span(f"{row.rms:>7}", look.STRONG),
                Span(f"{row.worst:>7}"),
            ]
            show = partial(self.board.scrub_to, row.worst_at)
            lines.append([span._replace(click=show) for span in line])
        if rows:
            lines += self._fitting(view.fit, width)
        if view.notes:
            lines.append(heading("How the log was read", width))
        return lines + [line for note in view.notes for line in paragraph(note, width)]

    def _fitting(self, fit: FitView | None, width: int) -> list[Line]:
        if fit and not fit.outcome:
            title = heading("Fitting", width, f"{fit.progress:.0%}")
            return [title, bar(fit.progress, width, look.ACCENT)]
        buttons = (
            [Span(f"[ {label} ]", look.ACCENT, partial(self.board.link.send, Fit(payload)))]
            for label, payload in (("Fit", False), ("Fit with a payload", True))
        )
        lines = [heading("Correct the model", width), *flowed(buttons, width)]
        if fit:
            lines += paragraph(fit.outcome, width, look.TEXT)
            lines += [line for text in fit.findings for line in paragraph(text, width)]
        return lines
