"""Pads and keyboards, wherever they are plugged in, as levels of the bound functions."""

import math
from dataclasses import dataclass, field

from motrix_workbench.deciders.teleop.bindings import KEYS
from motrix_workbench.loop.commands import KEY_LEVEL, NUDGE_SECONDS, PAD_AXES, Pad

STALE_AFTER = 0.2  # s without news
_ECHO_SECONDS = 1.0  # within which even a busy browser reports a press
_REPEAT_DELAY = 0.7  # s: a terminal's first repeat comes within this


def shaped(x: float, y: float, dead_zone: float) -> tuple[float, float]:
    """Zero inside a round dead zone, continuous at its edge, and gentle near it."""
    length = math.hypot(x, y)
    if length <= dead_zone:
        return 0.0, 0.0
    level = min((length - dead_zone) / (1 - dead_zone), 1.0)
    gain = (0.4 * level + 0.6 * level**3) / length
    return x * gain, y * gain


@dataclass
class PadDevice:
    bindings: dict[str, str]
    state: Pad | None = None
    seen_at: float = -math.inf
    armed: bool = False  # neutral was seen, so a stick that rests off centre moves nothing
    levels: list[tuple[str, float]] = field(default_factory=list)

    def update(self, state: Pad, now: float, dead_zone: float) -> list[str]:
        """Returns the buttons that have just gone down."""
        before = self.state.buttons if self.state else state.buttons
        self.state, self.seen_at = state, now
        lx, ly, rx, ry, lt, rt = state.axes
        triggers = (shaped(max(trigger, 0), 0, dead_zone)[0] for trigger in (lt, rt))
        axes = (*shaped(lx, ly, dead_zone), *shaped(rx, ry, dead_zone), *triggers)
        controls = dict(zip(PAD_AXES, axes, strict=True)) | dict.fromkeys(state.buttons, 1.0)
        active = [(self.bindings.get(control, "none"), x) for control, x in controls.items() if x]
        self.armed |= not active
        self.levels = active if self.armed else []
        return sorted(state.buttons - before)


@dataclass
class Presses:
    """SDL and every tab on its machine report the same pad, and a press must act once."""

    _recent: list[tuple[str, float, set[str]]] = field(default_factory=list)

    def is_new(self, button: str, witness: str, now: float) -> bool:
        """False if another witness has just reported this press."""
        self._recent = [press for press in self._recent if press[1] > now - _ECHO_SECONDS]
        for pressed, _, witnesses in self._recent:
            if pressed == button and witness not in witnesses:
                witnesses.add(witness)
                return False
        self._recent.append((button, now, {witness}))
        return True


@dataclass
class Keyboard:
    down: frozenset[str] = frozenset()
    seen_at: float = -math.inf
    nudges: dict[str, float] = field(default_factory=dict)  # key: s of motion left
    _pressed_at: dict[str, float] = field(default_factory=dict)

    @property
    def levels(self) -> list[tuple[str, float]]:
        return [(KEYS[key], KEY_LEVEL) for key in self.down | self.nudges.keys()]

    def hold(self, down: frozenset[str], now: float) -> list[str]:
        """Returns the functions of the keys that have just gone down."""
        before, self.down, self.seen_at = self.down, down & frozenset(KEYS), now
        return [KEYS[key] for key in self.down - before]

    def nudge(self, key: str, now: float) -> list[str]:
        if key not in KEYS:
            return []
        repeat = now < self._pressed_at.get(key, -math.inf) + _REPEAT_DELAY
        self.nudges[key] = NUDGE_SECONDS
        self._pressed_at[key] = self.seen_at = now
        return [] if repeat else [KEYS[key]]

    def spend(self, seconds: float) -> None:
        self.nudges = {
            key: left - seconds for key, left in self.nudges.items() if left > seconds + 1e-9
        }
