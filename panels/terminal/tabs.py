"""The tabs: which panes each holds, and its own keys. Panes marked wide or tall wait for room."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from motrix_workbench.loop.frames import Plot
from motrix_workbench.panels.terminal import jacobian
from motrix_workbench.panels.terminal.help import Help, Sections
from motrix_workbench.panels.terminal.log import Log
from motrix_workbench.panels.terminal.meters import Gamepad, Joints, Reward
from motrix_workbench.panels.terminal.pane import ListPane
from motrix_workbench.panels.terminal.plots import PlotPane
from motrix_workbench.panels.terminal.shortcuts import Shortcut, turn
from motrix_workbench.panels.terminal.state import WINDOWS, State
from motrix_workbench.panels.terminal.tuning import SettingList, Trials


class Tab(Vertical):
    title: ClassVar[str]
    hints: ClassVar[dict[str, str]] = {}  # its keys in a few words, for the bottom line
    scroller: ListPane | None = None  # takes the keys that move through a list

    def __init__(self, state: State):
        super().__init__(id=self.title)
        self.state = state

    def shortcuts(self) -> list[Shortcut]:
        return []


class PlotsTab(Tab):
    title = "Plots"
    hints: ClassVar = {"/": "signals", "←→": "plot"}

    def __init__(self, state: State):
        super().__init__(state)
        first, second = state.layout.plots[:2]
        self.plots = [PlotPane(state, first), PlotPane(state, second)]
        self._choose(self.plots[0])

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Vertical(*self.plots)
            with Vertical(classes="wide side"):
                yield Joints(self.state)
                yield Reward(self.state, classes="compact")
                yield Gamepad(self.state, classes="tall")
                yield Log(self.state, classes="tall")

    def shortcuts(self) -> list[Shortcut]:
        return [
            Shortcut(("tab",), "Choose the other plot", "", self._choose_next),
            Shortcut(("right",), "Next ready-made plot", "", lambda: self.chosen.turn(1)),
            Shortcut(("left",), "Previous ready-made plot", "", lambda: self.chosen.turn(-1)),
            Shortcut(("up",), "Longer window", "", partial(self._zoom, 1)),
            Shortcut(("down",), "Shorter window", "", partial(self._zoom, -1)),
        ]

    def on_click(self, event: events.Click) -> None:
        if isinstance(event.widget, PlotPane):
            self._choose(event.widget)

    def _choose(self, chosen: PlotPane) -> None:
        self.chosen = chosen
        for pane in self.plots:
            pane.chosen = pane is chosen

    def _choose_next(self) -> None:
        self._choose(self.plots[self.plots.index(self.chosen) - 1])

    def _zoom(self, by: int) -> None:
        at = WINDOWS.index(self.state.window) + by
        self.state.window = WINDOWS[min(max(at, 0), len(WINDOWS) - 1)]


class ArmTab(Tab):
    title = "Arm"

    def compose(self) -> ComposeResult:
        yield Joints(self.state)
        yield Horizontal(Reward(self.state), Gamepad(self.state, classes="beside"), id="meters")
        yield PlotPane(self.state, Plot("Reward terms", self.state.terms["reward"]), "tall")


class JacobianTab(Tab):
    title = "Jacobian"
    hints: ClassVar = {"tab": "frame"}

    def compose(self) -> ComposeResult:
        with Horizontal(id="matrix"):
            yield jacobian.Matrix(self.state)
            yield jacobian.SingularValues(self.state, classes="beside")
        yield jacobian.Conditioning(self.state)
        yield jacobian.SingularValuesPlot(self.state)

    def shortcuts(self) -> list[Shortcut]:
        next_frame = partial(turn, self.state, jacobian.FRAME_SETTING, 1)
        return [Shortcut(("tab",), "Next frame of the matrix", "", next_frame)]


class SettingsTab(Tab):
    title = "Settings"
    hints: ClassVar = {"←→": "adjust", "enter": "type", "tab": "group", "l": "trial"}

    def __init__(self, state: State, type_value: Callable[[str], None]):
        super().__init__(state)
        self.scroller = self._list = SettingList(state, type_value)

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield self._list
            with Vertical(classes="beside"):
                yield Trials(self.state)
                yield PlotPane(self.state, self.state.layout.plots[1], "tall")

    def shortcuts(self) -> list[Shortcut]:
        return [
            Shortcut(("right",), "Raise the setting", "", partial(self._list.adjust, 1)),
            Shortcut(("left",), "Lower the setting", "", partial(self._list.adjust, -1)),
            Shortcut(("enter",), "Type its value", "", self._list.edit),
            Shortcut(("backspace",), "Restore its default", "", self._list.restore),
            Shortcut(("tab",), "Next group of settings", "", self._list.next_group),
        ]


class LogTab(Tab):
    title = "Log"
    hints: ClassVar = {"↑↓": "scroll"}

    def compose(self) -> ComposeResult:
        self.scroller = Log(self.state)
        yield self.scroller


class HelpTab(Tab):
    title = "Help"
    hints: ClassVar = {"↑↓": "scroll", "esc": "close"}

    def __init__(self, state: State, sections: Callable[[], Sections]):
        super().__init__(state)
        self.scroller = self._help = Help(state, sections)

    def compose(self) -> ComposeResult:
        yield self._help
