"""Pads and keyboards as devices. Their raw state comes as commands, from wherever they are."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from motrix_workbench.deciders.teleop.bindings import KEYS, MOTIONS
from motrix_workbench.deciders.teleop.device import STALE_AFTER, Reading, shaped
from motrix_workbench.loop.commands import KEY_LEVEL, NUDGE_SECONDS, PAD_AXES, Pad

_ECHO_SECONDS = 1.0  # within which even a busy browser reports a press
_REPEAT_DELAY = 0.7  # s: a terminal's first repeat comes within this


def _reading(levels: Iterable[tuple[str, float]]) -> Reading:
    """From the functions in use, and how far each one's control is pushed."""
    motion, buttons = [0.0] * 7, set()
    for function, level in levels:
        if function in MOTIONS:
            column, sign = MOTIONS[function]
            motion[column] += sign * level
        elif function != "none":
            buttons.add(function)
    return Reading(twist=motion[:6], grip=motion[6], buttons=buttons)


@dataclass
class Gamepad:
    bindings: Mapping[str, str]
    state: Pad | None = None
    _news: Reading | None = None

    def update(self, state: Pad, dead_zone: float) -> None:
        lx, ly, rx, ry, lt, rt = state.axes
        parts = ((lx, ly), (rx, ry), (max(lt, 0),), (max(rt, 0),))
        axes = [axis for part in parts for axis in shaped(part, dead_zone)]
        controls = dict(zip(PAD_AXES, axes, strict=True)) | dict.fromkeys(state.buttons, 1.0)
        levels = [(self.bindings.get(control, "none"), x) for control, x in controls.items() if x]
        self.state, self._news = state, _reading(levels)

    def read(self) -> Reading | None:
        news, self._news = self._news, None
        return news


@dataclass
class Keyboard:
    """It starts at rest, since panels report only keys that they saw go down."""

    _down: frozenset[str] = frozenset()
    _nudges: dict[str, float] = field(default_factory=dict)  # key: s of motion left
    _nudged_at: dict[str, float] = field(default_factory=dict)
    _news: bool = True

    def hold(self, down: frozenset[str]) -> None:
        self._down, self._news = down & frozenset(KEYS), True

    def nudge(self, key: str, now: float) -> None:
        if key not in KEYS:
            return
        repeat = now < self._nudged_at.get(key, -math.inf) + _REPEAT_DELAY
        self._nudged_at[key] = now
        if KEYS[key] in MOTIONS or not repeat:
            self._nudges[key], self._news = NUDGE_SECONDS, True

    def spend(self, seconds: float, now: float) -> None:
        """Nudges last for a length of simulated time, but do not outlast a pause."""
        nudges = {
            key: left - seconds
            for key, left in self._nudges.items()
            if left > seconds + 1e-9 and now <= self._nudged_at[key] + STALE_AFTER
        }
        self._news |= len(nudges) < len(self._nudges)
        self._nudges = nudges

    def read(self) -> Reading | None:
        if not self._news:
            return None
        self._news = False
        functions = [KEYS[key] for key in self._down | self._nudges.keys()]
        if set(functions) - {"toggle_clutch"}:  # unlike a stick, a key is not bumped
            functions.append("takeover")
        return _reading((function, KEY_LEVEL) for function in functions)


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
