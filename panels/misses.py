"""What both panels say of how far the simulation is from a log."""

import math
from dataclasses import dataclass

from motrix_workbench.diagnostics.views import ComparisonView, Miss, overall

_OF_A_TOOL = ("position", "orientation")


@dataclass(frozen=True)
class MissRow:
    label: str
    unit: str
    rms: str
    at_first: str  # the RMS before any setting was changed, or ""
    worst: str
    worst_at: float  # s


def miss_rows(view: ComparisonView) -> list[MissRow]:
    earlier = {(miss.name, miss.kind): miss.rms for miss in view.at_first}
    rows, several = [], sum(miss.kind == "position" for miss in view.misses) > 1
    for miss in view.misses:
        unit, scale = _shown_unit(miss)
        name = "tool" if miss.kind in _OF_A_TOOL and not several else miss.name
        before = earlier.get((miss.name, miss.kind))
        rows.append(
            MissRow(
                label=f"{name} turn" if miss.kind == "orientation" else name,
                unit=unit,
                rms=_figure(scale * miss.rms),
                at_first="" if before is None else _figure(scale * before),
                worst=_figure(scale * miss.worst),
                worst_at=miss.worst_at,
            )
        )
    return rows


def summary(view: ComparisonView | None) -> str:
    """One line, which stays in view while a setting is moved."""
    if view is None:
        return ""
    if view.progress < 1:
        return f"Simulating: {math.floor(100 * view.progress)}%"
    parts = []
    if (now := overall(view.misses)) is not None:
        before = overall(view.at_first)
        was = "" if before is None else f" (at first {_figure(1000 * before)})"
        parts.append(f"joints {_figure(1000 * now)} mrad{was}")
    if tools := [miss.rms for miss in view.misses if miss.kind == "position"]:
        parts.append(f"tool {_figure(1000 * max(tools))} mm")
    return f"RMS error: {', '.join(parts)}" if parts else ""


def _shown_unit(miss: Miss) -> tuple[str, float]:
    if miss.kind == "orientation":
        return "deg", 180 / math.pi
    return ("mm" if miss.unit == "m" else "mrad"), 1000


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"
