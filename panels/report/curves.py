"""Success rates with their intervals, as SVG."""

from collections.abc import Sequence
from html import escape

from motrix_workbench.deciders.evaluation import Score
from motrix_workbench.panels.assignments import spelled_value
from motrix_workbench.settings import Value

# They stay apart for colour-blind readers, and on paper.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b8860b", "#56b4e9", "#555555")

_WIDTH, _HEIGHT = 520, 280
_LEFT, _RIGHT, _TOP, _BOTTOM = 76, 492, 14, 232  # of the curves
_LABEL_WIDTH = 42  # px that a tick's label needs
_APART = 5  # px between the curves' points, so that equal ones can all be seen


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def chart(title: str, values: Sequence[Value], curves: Sequence[Sequence[Score]]) -> str:
    """Each curve has a score for each of the values. `title` names those."""
    numeric = all(type(value) in (int, float) for value in values) and len(values) > 1
    places = [float(value) for value in values] if numeric else list(range(len(values)))
    low, span = min(places), max(places) - min(places)
    shares = [(place - low) / span if span else 0.5 for place in places]
    xs = [_LEFT + share * (_RIGHT - _LEFT) for share in shares]
    parts = _axes(title, sorted(zip(xs, values, strict=True), key=lambda tick: tick[0]))
    for index, scores in enumerate(curves):
        shift = (index - (len(curves) - 1) / 2) * (_APART if span else 6 * _APART)
        points = sorted(zip([x + shift for x in xs], scores, strict=True), key=lambda p: p[0])
        parts.append(_curve(points, colour(index), joined=numeric))
    box = f'viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Success rate"'
    return f"<svg {box}>{''.join(parts)}</svg>"


def _y(rate: float) -> float:
    return round(_BOTTOM - rate * (_BOTTOM - _TOP), 1)


def _axes(title: str, ticks: list[tuple[float, Value]]) -> list[str]:
    parts = [
        f'<line class="rule" x1="{_LEFT - 22}" x2="{_RIGHT + 22}" y1="{_y(rate)}" y2="{_y(rate)}"/>'
        f'<text x="{_LEFT - 28}" y="{_y(rate) + 4}" text-anchor="end">{rate:.0%}</text>'
        for rate in (0, 0.25, 0.5, 0.75, 1)
    ]
    free_from = 0.0
    for x, value in ticks:
        if x >= free_from:
            parts.append(_centred(x, _BOTTOM + 20, spelled_value(value)))
            free_from = x + _LABEL_WIDTH
    return [*parts, _centred((_LEFT + _RIGHT) / 2, _HEIGHT - 6, title)]


def _centred(x: float, y: float, text: str) -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="middle">{escape(text)}</text>'


def _curve(points: list[tuple[float, Score]], colour: str, *, joined: bool) -> str:
    parts = []
    if joined:
        line = " ".join(f"{x:.1f},{_y(score.success_rate)}" for x, score in points)
        parts.append(f'<polyline points="{line}" fill="none" stroke-width="2"/>')
    for x, score in points:
        low, high = map(_y, score.success_interval)
        parts.append(
            f'<path d="M{x - 3:.1f} {low}h6m-3 0V{high}m-3 0h6" opacity="0.55"/>'
            f'<circle cx="{x:.1f}" cy="{_y(score.success_rate)}" r="3.5">'
            f"<title>{score.success_rate:.0%} of {score.episodes}</title></circle>"
        )
    return f'<g stroke="{colour}" fill="{colour}">{"".join(parts)}</g>'
