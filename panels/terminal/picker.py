"""The signal picker's entries: ready-made plots, comparisons, whole terms and single signals."""

from functools import partial

from motrix_workbench.loop.frames import Plot
from motrix_workbench.panels.terminal.menu import Entry, matching
from motrix_workbench.panels.terminal.plots import PlotPane

PROMPT = "enter adds or removes, esc closes"


def search(pane: PlotPane, query: str) -> list[Entry]:
    layout, terms = pane.state.layout, pane.state.terms

    def whole(plot: Plot, hint: str) -> Entry:
        return Entry(plot.title, hint, partial(setattr, pane, "plot", plot))

    def tick(label: str, hint: str, names: tuple[str, ...]) -> Entry:
        ticked = set(names) <= set(pane.plot.signals)
        return Entry(label, hint, partial(_toggle, pane, names, ticked), ticked=ticked)

    entries = [whole(plot, "ready-made plot") for plot in layout.plots]
    entries.append(whole(Plot("Empty plot", ()), "clear it, and start afresh"))
    for term, names in terms.items():
        group, _, rest = term.partition(".")
        if group == "controller" and (truth := terms.get(f"privileged.{rest}")):
            entries.append(whole(Plot(f"Compare {rest}", names + truth), "controller, privileged"))
    for term, names in terms.items():
        if len(names) > 1:
            entries.append(tick(term, f"all {len(names)}", names))
        entries += [tick(name, pane.state.signals[name].unit, (name,)) for name in names]
    return matching(entries, query)


def _toggle(pane: PlotPane, names: tuple[str, ...], remove: bool) -> None:
    others = tuple(name for name in pane.plot.signals if name not in names)
    pane.plot = Plot("Chosen signals", others if remove else others + names)
