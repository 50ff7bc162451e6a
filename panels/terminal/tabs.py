"""The tabs: which panes each holds, and its own keys. Panes marked wide or tall wait for room."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from motrix_workbench.loop.commands import Judge, Review
from motrix_workbench.loop.frames import Plot
from motrix_workbench.panels.terminal import jacobian
from motrix_workbench.panels.terminal.bars import TaskLine
from motrix_workbench.panels.terminal.board import WINDOWS, Board
from motrix_workbench.panels.terminal.comparison import MissTable
from motrix_workbench.panels.terminal.demos import AttemptList
from motrix_workbench.panels.terminal.help import Help, Sections
from motrix_workbench.panels.terminal.log import Log
from motrix_workbench.panels.terminal.meters import Gamepad, Joints, Reward
from motrix_workbench.panels.terminal.pane import ListPane
from motrix_workbench.panels.terminal.plots import PlotPane
from motrix_workbench.panels.terminal.projections import Offsets, Projections
from motrix_workbench.panels.terminal.shortcuts import Shortcut, turn
from motrix_workbench.panels.terminal.tuning import SettingList, TrialPane


class Tab(Vertical):
    title: ClassVar[str]
    hints: ClassVar[dict[str, str]] = {}  # its keys in a few words, for the bottom line
    scroller: ListPane | None = None  # takes the keys that move through a list

    def __init__(self, board: Board):
        super().__init__(id=self.title)
        self.board = board

    def shortcuts(self) -> list[Shortcut]:
        return []


class PlotsTab(Tab):
    title = "Plots"
    hints: ClassVar = {"/": "signals", "←→": "plot"}

    def __init__(self, board: Board):
        super().__init__(board)
        first, second = board.layout.plots[:2]
        self.plots = [PlotPane(board, first), PlotPane(board, second)]
        self._choose(self.plots[0])

    def compose(self) -> ComposeResult:
        yield TaskLine(self.board)
        with Horizontal():
            yield Vertical(*self.plots)
            with Vertical(classes="wide side"):
                yield Joints(self.board)
                if self.board.layout.is_log:
                    yield MissTable(self.board)
                    return
                yield Reward(self.board, classes="compact")
                yield Gamepad(self.board, classes="tall")
                yield Log(self.board, classes="tall")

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
        at = WINDOWS.index(self.board.window) + by
        self.board.window = WINDOWS[min(max(at, 0), len(WINDOWS) - 1)]


class ArmTab(Tab):
    title = "Arm"

    def compose(self) -> ComposeResult:
        yield Joints(self.board)
        yield Horizontal(Reward(self.board), Gamepad(self.board, classes="beside"), id="meters")
        yield PlotPane(self.board, Plot("Reward terms", self.board.terms["reward"]), "tall")


class CompareTab(Tab):
    title = "Compare"

    def compose(self) -> ComposeResult:
        yield MissTable(self.board)
        yield Joints(self.board)


class JacobianTab(Tab):
    title = "Jacobian"
    hints: ClassVar = {"tab": "frame"}

    def compose(self) -> ComposeResult:
        with Horizontal(id="matrix"):
            yield jacobian.Matrix(self.board)
            yield jacobian.SingularValues(self.board, classes="beside")
        yield jacobian.Conditioning(self.board)
        yield jacobian.SingularValuesPlot(self.board)

    def shortcuts(self) -> list[Shortcut]:
        next_frame = partial(turn, self.board, jacobian.FRAME_SETTING, 1)
        return [Shortcut(("tab",), "Next frame of the matrix", "", next_frame)]


class SettingsTab(Tab):
    title = "Settings"
    hints: ClassVar = {"←→": "adjust", "enter": "type", "tab": "group", "l": "trial"}

    def __init__(self, board: Board, type_value: Callable[[str], None]):
        super().__init__(board)
        self.scroller = self._list = SettingList(board, type_value)

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield self._list
            with Vertical(classes="beside"):
                yield (MissTable if self.board.layout.is_log else TrialPane)(self.board)
                yield PlotPane(self.board, self.board.layout.plots[1], "tall")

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
        self.scroller = Log(self.board)
        yield self.scroller


class SceneTab(Tab):
    title = "Scene"
    hints: ClassVar = {"↑↓": "zoom", "k": "grip", "+-": "step", "@": "go to"}

    def compose(self) -> ComposeResult:
        self._views = Projections(self.board)
        yield TaskLine(self.board, classes="tall")
        yield self._views
        yield Offsets(self.board)

    def shortcuts(self) -> list[Shortcut]:
        return [
            Shortcut(("up",), "Zoom in on the tool", "", lambda: self._views.zoom(1)),
            Shortcut(("down",), "Zoom out", "", lambda: self._views.zoom(-1)),
        ]


class DemosTab(Tab):
    title = "Demos"
    hints: ClassVar = {"↑↓": "choose", "enter": "review", "←": "discard", "→": "keep"}

    def __init__(self, board: Board):
        super().__init__(board)
        self.scroller = self._list = AttemptList(board)

    def compose(self) -> ComposeResult:
        yield self._list

    def shortcuts(self) -> list[Shortcut]:
        keep, discard = partial(Judge, outcome="success"), partial(Judge, outcome="discard")
        return [
            Shortcut(("enter",), "Review the attempt", "", partial(self._list.ask, Review)),
            Shortcut(("right",), "Keep it as a success", "", partial(self._list.ask, keep)),
            Shortcut(("left",), "Discard it", "", partial(self._list.ask, discard)),
        ]


class HelpTab(Tab):
    title = "Help"
    hints: ClassVar = {"↑↓": "scroll", "esc": "close"}

    def __init__(self, board: Board, sections: Callable[[], Sections]):
        super().__init__(board)
        self.scroller = self._help = Help(board, sections)

    def compose(self) -> ComposeResult:
        yield self._help
