"""The keys. The palette, the hints and the help page are all generated from these."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from motrix_workbench.loop.commands import ACTIONS
from motrix_workbench.panels.terminal.board import Board
from motrix_workbench.panels.terminal.tuning import stepped

_KEY_SIGNS = {"left": "←", "right": "→", "up": "↑", "down": "↓", "escape": "esc"}
# For actions that have no key in common with the page.
_OWN_KEYS = {"present": "escape", "step_trial": "l", "circle_trial": "L", "shove": "!"}


@dataclass(frozen=True)
class Shortcut:
    keys: tuple[str, ...]  # a character, or Textual's name of a key; the first is the one shown
    label: str
    hint: str
    run: Callable[[], object]
    action: str | None = None  # its name in `ACTIONS`

    @property
    def shown(self) -> str:
        return _KEY_SIGNS.get(self.keys[0], self.keys[0]) if self.keys else ""


def shown_key(action: str) -> str:
    key = ACTIONS[action].key or _OWN_KEYS[action]
    return _KEY_SIGNS.get(key, key)


def run_shortcuts(board: Board) -> list[Shortcut]:
    shortcuts = []
    for name, action in ACTIONS.items():
        key = action.key or _OWN_KEYS.get(name)
        send = partial(board.link.send, action.command)
        shortcuts.append(Shortcut((key,) if key else (), action.label, action.hint, send, name))
    return shortcuts


def jog_shortcuts(board: Board) -> list[Shortcut]:
    def scale(name: str, factor: float) -> None:
        limits, value = board.tunables[name].range, float(board.setting(name)) * factor
        board.set(name, min(max(float(f"{value:.3g}"), limits.low), limits.high))

    speed, spin = partial(scale, "teleop.speed"), partial(scale, "teleop.spin")
    return [
        Shortcut(("+", "="), "Longer steps", "Double teleop.speed", partial(speed, 2)),
        Shortcut(("-",), "Shorter steps", "Halve teleop.speed", partial(speed, 0.5)),
        Shortcut((">",), "Larger turns", "Double teleop.spin", partial(spin, 2)),
        Shortcut(("<",), "Smaller turns", "Halve teleop.spin", partial(spin, 0.5)),
    ]


def timeline_shortcuts(board: Board) -> list[Shortcut]:
    strides = {",.": board.layout.ctrl_dt, "[]": 0.2, "{}": 2.0}
    return [
        Shortcut((key,), f"{way} {seconds:g} s", "", partial(board.scrub_by, sign * seconds))
        for keys, seconds in strides.items()
        for key, way, sign in zip(keys, ("Scrub back", "Scrub on"), (-1, 1), strict=True)
    ]


def turn(board: Board, name: str, by: int) -> None:
    board.set(name, stepped(board.tunables[name], board.setting(name), by))
