"""The colours. Text is grey unless it is a value, and colour always means something."""

from functools import cache

from rich.style import Style
from textual.color import Color
from textual.theme import Theme

from motrix_workbench.panels.colours import JOINTS

# Near enough to grey that 256 colours, the usual number over SSH, keep them apart.
BACKGROUND, RAISED, SELECTED = "#16181c", "#22252b", "#333842"
WHITE, GREY, SLATE = "#d9dee7", "#8a93a3", "#424854"
RED, GREEN, BLUE, AMBER = "#f0797b", "#86cf8e", "#6fb1f5", "#e8bb6a"
SERIES = ("#5fd0cf", AMBER, "#bd9af5", "#f093c4", GREEN, BLUE, "#f29b66", RED)
AXES = {"x": RED, "y": GREEN, "z": BLUE}

THEME = Theme("workbench", BLUE, foreground=WHITE, background=BACKGROUND, surface=RAISED)

TEXT, STRONG = Style(color=WHITE), Style(color=WHITE, bold=True)
MUTED, FAINT = Style(color=GREY), Style(color=SLATE)
ACCENT, GOOD, WARN, BAD = (Style(color=colour) for colour in (BLUE, GREEN, AMBER, RED))
SEVERITIES = {"good": MUTED, "calm": MUTED, "warn": WARN, "bad": BAD}
CURRENT = Style(color=BLUE, bold=True)
CURSOR = Style(bgcolor=SELECTED, bold=True)  # 16 colours cannot tell the backgrounds apart


@cache
def ink(colour: str, paper: str | None = None) -> Style:
    return Style(color=colour, bgcolor=paper)


@cache
def faded(colour: str, strength: float) -> str:
    return Color.parse(BACKGROUND).blend(Color.parse(colour), strength).hex6


@cache
def joint_colour(joint: int) -> str:
    """The one that the page gives it."""
    return Color(*JOINTS[joint % len(JOINTS)]).hex6
