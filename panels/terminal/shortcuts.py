"""The keys. The palette, the hints and the help page are all generated from these."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from motrix_workbench.loop.commands import ACTIONS
from motrix_workbench.panels.terminal.state import State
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


def run_shortcuts(state: State) -> list[Shortcut]:
    shortcuts = []
    for name, action in ACTIONS.items():
        key = action.key or _OWN_KEYS.get(name)
        send = partial(state.link.send, action.command)
        shortcuts.append(Shortcut((key,) if key else (), action.label, action.hint, send, name))
    return shortcuts


def jog_shortcuts(state: State) -> list[Shortcut]:
    def scale(name: str, factor: float) -> None:
        limits, value = state.tunables[name].range, float(state.setting(name)) * factor
        state.set(name, min(max(float(f"{value:.3g}"), limits.low), limits.high))

    speed, spin = partial(scale, "teleop.speed"), partial(scale, "teleop.spin")
    return [
        Shortcut(("+", "="), "Longer steps", "Double teleop.speed", partial(speed, 2)),
        Shortcut(("-",), "Shorter steps", "Halve teleop.speed", partial(speed, 0.5)),
        Shortcut((">",), "Larger turns", "Double teleop.spin", partial(spin, 2)),
        Shortcut(("<",), "Smaller turns", "Halve teleop.spin", partial(spin, 0.5)),
        Shortcut(
            ("f",), "Jog frame", "World or tool axes", partial(turn, state, "teleop.frame", 1)
        ),
    ]


def timeline_shortcuts(state: State) -> list[Shortcut]:
    strides = {",.": state.layout.ctrl_dt, "[]": 0.2, "{}": 2.0}
    return [
        Shortcut((key,), f"{way} {seconds:g} s", "", partial(state.scrub_by, sign * seconds))
        for keys, seconds in strides.items()
        for key, way, sign in zip(keys, ("Scrub back", "Scrub on"), (-1, 1), strict=True)
    ]


def turn(state: State, name: str, by: int) -> None:
    state.set(name, stepped(state.tunables[name], state.setting(name), by))
