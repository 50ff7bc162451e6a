"""The signal picker: a whole plot replaces the chosen one, and its parts are ticked on and off."""

from functools import partial

from motrix_workbench.loop.frames import Plot
from motrix_workbench.panels import choices
from motrix_workbench.panels.terminal.menu import Entry
from motrix_workbench.panels.terminal.plots import PlotPane

PROMPT = "enter adds or removes, esc closes"
_EMPTY = choices.PlotChoice("Empty plot", "clear it, and start afresh", (), True)


def search(pane: PlotPane, query: str) -> list[Entry]:
    entries = []
    for row in choices.plots(pane.board.layout, query) + choices.matching([_EMPTY], query):
        if row.whole:
            show = partial(setattr, pane, "plot", Plot(row.label, row.signals))
            entries.append(Entry(row.label, row.hint, show))
        else:
            ticked = set(row.signals) <= set(pane.plot.signals)
            toggle = partial(_toggle, pane, row.signals, ticked)
            entries.append(Entry(row.label, row.hint, toggle, ticked=ticked))
    return entries


def _toggle(pane: PlotPane, names: tuple[str, ...], remove: bool) -> None:
    others = tuple(name for name in pane.plot.signals if name not in names)
    pane.plot = Plot("Chosen signals", others if remove else others + names)
