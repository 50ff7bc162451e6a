"""Lays out `bench`'s results. Every name in them may be a user's, so all text is escaped."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from motrix_workbench.deciders.sweeps import grid
from motrix_workbench.panels.assignments import setting_words
from motrix_workbench.panels.report.curves import chart, colour
from motrix_workbench.panels.report.results import Result, cause_words
from motrix_workbench.settings import Value


def report_page(results: Sequence[Result], sweeps: Mapping[str, Sequence[Value]]) -> str:
    first = results[0]
    title = escape(f"{first.env} on {Path(first.robot).name}")
    facts = [f"{first.score.episodes} episodes at each point", f"seed {first.seed}"]
    facts += setting_words({k: v for k, v in first.settings.items() if k not in sweeps})
    facts.append(f"motrix-workbench {first.version}")
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><style>{Path(__file__).with_name("style.css").read_text("utf-8")}</style>
<h1>{title}</h1><p class="note">{escape(" · ".join(facts))}</p>
<h2>Success</h2><p class="note">Bars are Wilson's 95% intervals.</p>{_charts(results, sweeps)}
<h2>Results, and why episodes failed</h2>
<p class="note">A failure's cause is what the status line said for longest. With
“{cause_words("none")}”, the arm did as it was asked, so look at the decider.</p>
{_table(results, list(sweeps))}{_failures(results, list(sweeps))}</html>
"""


def _charts(results: Sequence[Result], sweeps: Mapping[str, Sequence[Value]]) -> str:
    """Along the first setting that is swept, with a chart for each combination of the others."""
    pairings = list(dict.fromkeys(result.pairing for result in results))
    keys = (f'<li style="--colour: {colour(i)}">{escape(x)}</li>' for i, x in enumerate(pairings))
    (name, values), *others = list(sweeps.items()) or [("", [""])]
    scores = {(r.pairing, *r.point(sweeps).values()): r.score for r in results}
    figures = []
    for rest in grid(dict(others), 1):
        places = [(value, *rest.values()) if sweeps else () for value in values]
        curves = [[scores[pairing, *place] for place in places] for pairing in pairings]
        caption = escape(", ".join(setting_words(rest)))
        figures.append(
            f"<figure><figcaption>{caption}</figcaption>{chart(name, values, curves)}</figure>"
        )
    return f'<ul class="key">{"".join(keys)}</ul><div class="charts">{"".join(figures)}</div>'


def _table(results: Sequence[Result], swept: list[str]) -> str:
    rows = [result.cells(swept) for result in results]
    head = "".join(f"<th>{escape(heading)}</th>" for heading in rows[0])
    body = ("".join(f"<td>{escape(cell)}</td>" for cell in row.values()) for row in rows)
    lines = "".join(f"<tr>{cells}</tr>" for cells in (head, *body))
    return f'<div class="wide"><table>{lines}</table></div>'


def _failures(results: Sequence[Result], swept: list[str]) -> str:
    groups = []
    for result in (result for result in results if result.failures):
        name = ", ".join([result.pairing, *setting_words(result.point(swept))])
        rows = "".join(
            f"<tr><td>{episode}</td><td>{escape(cause_words(cause))}</td>"
            f"<td><code>{escape(command)}</code></td></tr>"
            for episode, cause, command in result.failures
        )
        groups.append(
            f"<details><summary>{escape(name)}: {len(result.failures)} failed</summary>"
            f"<table><tr><th>episode</th><th>cause</th><th>command</th></tr>{rows}</table></details>"
        )
    if not groups:
        return ""
    note = "Run a command in the folder where bench ran. It opens the episode, paused."
    return f'<h2>Open a failure</h2><p class="note">{note}</p>{"".join(groups)}'
