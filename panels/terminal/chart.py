"""Curves with a scale: the drawing that plots and trials share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.panels.terminal import braille, look
from motrix_workbench.panels.terminal.lines import Line, Span

GUTTER = 8  # cells left of the curves, for the scale
_LEAST_SPAN = 1e-4  # a signal at rest should look it, and not fill the chart with rounding noise
_LEAST_SPANS = {"mm": 0.1, "deg": 0.01, "N": 0.1, "N m": 0.1}
_SHADE = look.faded(look.AMBER, 0.12)


@dataclass(frozen=True)
class Curves:
    x: Array  # (samples,) in columns of dots, two to a cell
    values: Array  # (samples, curves); later curves cover earlier ones
    colours: Sequence[str]


def round_step(size: float) -> float:
    """The least of 1, 2, 5, 10, 20 and so on that is at least `size`."""
    decade = 10.0 ** math.floor(math.log10(size))
    return next(step * decade for step in (1, 2, 5, 10) if step * decade >= size * (1 - 1e-9))


class Chart:
    """Keeps its scale for as long as the curves fit it and fill a fair part of it."""

    def __init__(self) -> None:
        self.bottom, self.top = 0.0, 0.0
        self.unit = ""

    def draw(
        self,
        layers: Sequence[Curves],
        width: int,
        height: int,
        rules: Sequence[tuple[float, str]] = (),
        shaded: Array | None = None,
    ) -> list[Line]:
        """`rules` are upright lines (x, colour) behind the curves; `shaded` has a flag a cell."""
        columns = width - GUTTER
        if columns < 2 or height < 1:
            return []
        bands = [braille.extremes(layer.x, layer.values, 2 * columns) for layer in layers]
        low, high = (np.hstack(parts) for parts in zip(*bands, strict=True))
        self._rescale(low, high)
        codes, owner = braille.rasterise(low, high, self.bottom, self.top, height)
        colours = [colour for layer in layers for colour in layer.colours]
        for x, colour in rules:
            if 0 <= x < 2 * columns:
                free = owner[:, int(x / 2)] < 0
                codes[free, int(x / 2)], owner[free, int(x / 2)] = ord("┊"), len(colours)
                colours.append(colour)
        curves = coloured(codes, owner, colours or [look.SLATE], shaded)
        return [[*self._label(y, height), *line] for y, line in enumerate(curves)]

    def _rescale(self, low: Array, high: Array) -> None:
        least, most = 0.0, 0.0
        if not np.isnan(low).all():
            least, most = float(np.nanmin(low)), float(np.nanmax(high))
        span = max(most - least, _LEAST_SPANS.get(self.unit, _LEAST_SPAN), 1e-3 * abs(most))
        if self.bottom <= least and most <= self.top and 0 < self.top - self.bottom < 2 * span:
            return
        step = round_step(span / 8)
        self.bottom = math.floor(least / step) * step
        self.top = math.ceil(max(most, least + span) / step) * step

    def _label(self, y: int, height: int) -> Line:
        if y not in (0, height - 1) and (height < 9 or y != height // 2):
            return [Span(" " * (GUTTER - 1) + "│", look.FAINT)]
        share = 1.0 if y == 0 else 0.0 if y == height - 1 else 0.5
        value = round(self.bottom + share * (self.top - self.bottom), 12)
        text = next(t for digits in (5, 3, 1) if len(t := f"{value:z.{digits}g}") < GUTTER)
        return [Span(text.rjust(GUTTER - 1), look.MUTED), Span("┤", look.FAINT)]


def coloured(
    codes: Array, owner: Array, colours: list[str], shaded: Array | None = None
) -> list[Line]:
    """Drawing costs by the span, so an empty cell joins the span before it."""
    columns = owner.shape[1]
    last_inked = np.maximum.accumulate(np.where(owner >= 0, np.arange(columns), 0), axis=1)
    kinds = 2 * np.take_along_axis(owner, last_inked, axis=1).clip(0)
    if shaded is not None:
        kinds += shaded
    styles = [look.ink(colour, paper) for colour in colours for paper in (None, _SHADE)]
    lines = []
    for row, kind in zip(codes, kinds, strict=True):
        text = row.tobytes().decode("utf-32-le")
        cuts = [0, *(np.flatnonzero(kind[1:] != kind[:-1]) + 1).tolist(), columns]
        lines.append([Span(text[a:b], styles[kind[a]]) for a, b in pairwise(cuts)])
    return lines
