"""The Textual app: it lays out the panes, redraws them ten times a second and routes the keys."""

import gc
import os
import threading
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import events
from textual._styles_cache import StylesCache
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.widgets import ContentSwitcher

from motrix_workbench.errors import WorkbenchError
from motrix_workbench.loop.commands import Leave, Nudge, Restart, Topic, Watch
from motrix_workbench.loop.link import Link
from motrix_workbench.loop.process import log_path
from motrix_workbench.panels.terminal import bars, look, palette, picker, shortcuts, tabs, tty
from motrix_workbench.panels.terminal.board import SOURCE, Board
from motrix_workbench.panels.terminal.help import Sections
from motrix_workbench.panels.terminal.menu import Menu
from motrix_workbench.panels.terminal.pane import Pane
from motrix_workbench.panels.terminal.shortcuts import Shortcut

_REDRAW_SECONDS = 0.1
_CELLS_A_SECOND = 80_000  # a larger screen is redrawn less often, and so costs no more


def run(link: Link, url: str) -> None:
    """Show the workbench until the user quits, a signal arrives or the link closes."""
    stop = threading.Event()
    with tty.signals_setting(stop), tty.restored_if_killed(), tty.reserved(Path(log_path())):
        app = TerminalApp(link, url, stop)
        app.call_after_refresh(gc.freeze)  # a full collection would stall the page's threads
        app.run()
    if app.return_code and not stop.is_set():
        raise WorkbenchError(f"the terminal panel failed; {log_path()} has more")


class TerminalApp(App[None]):
    CSS_PATH = "style.tcss"
    TITLE = "motrix-workbench"
    ENABLE_COMMAND_PALETTE = False  # Textual's own reads names as markup
    BINDINGS: ClassVar = [Binding("ctrl+c", "quit", priority=True)]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-low"), (34, "-tall")]  # noqa: RUF012

    def __init__(self, link: Link, url: str, stop: threading.Event):
        super().__init__()
        self.register_theme(look.THEME)
        self.theme = look.THEME.name
        self._stop = stop
        self._watched: frozenset[Topic] = frozenset()
        self._build(Board(link, url))

    def _build(self, board: Board) -> None:
        self.board = board
        self.menu = Menu(board)
        self._plots = tabs.PlotsTab(board)
        self._numbered: list[tabs.Tab] = [
            self._plots,
            tabs.CompareTab(board) if board.layout.is_log else tabs.ArmTab(board),
            tabs.JacobianTab(board),
            tabs.SettingsTab(board, self._type_value),
            tabs.LogTab(board),
            tabs.SceneTab(board),
        ]
        if not board.layout.is_log:
            self._numbered.append(tabs.DemosTab(board))
        self._help = tabs.HelpTab(board, self._help_sections)
        self._tabs = {tab.title: tab for tab in (*self._numbered, self._help)}
        self._tab_before_help = self._plots.title
        board.tab = board.tab or self._plots.title
        self._groups = {
            "Run": shortcuts.run_shortcuts(board),
            "Jog steps": shortcuts.jog_shortcuts(board),
            "View": self._view_shortcuts(),
            "Timeline": shortcuts.timeline_shortcuts(board),
        }
        if board.layout.is_log:
            del self._groups["Jog steps"]
        self._panes: list[Pane] = []

    def compose(self) -> ComposeResult:
        board = self.board
        yield bars.TopBar(board, self._pick_run)
        yield bars.TabBar(board, [tab.title for tab in self._numbered], self._show)
        self._switcher = ContentSwitcher(*self._tabs.values(), initial=board.tab)
        yield self._switcher
        if not board.layout.is_log:
            yield bars.JogBar(board)
        yield bars.TimelineBar(board)
        yield bars.Notice(board, self._hints)
        yield bars.Address(board)
        yield self.menu

    async def on_mount(self) -> None:
        self._panes = list(self.query(Pane))
        await self._tick()
        self.begin_capture_print(self)

    def on_unmount(self) -> None:
        self.board.link.send(Leave(SOURCE))
        self.board.link.send(Watch(SOURCE, frozenset()))

    def on_print(self, event: events.Print) -> None:
        if not self.is_headless:  # `tty.reserved` has pointed this at the log
            os.write(2, event.text.encode(errors="replace"))

    def on_key(self, event: events.Key) -> None:
        event.prevent_default()
        typed = event.character if event.is_printable else None
        key = typed if typed and event.key != "space" else event.key
        if self.menu.display:
            self.menu.type(typed) if typed else self.menu.press(key)
        elif key.lower() in self.board.layout.jog_keys:
            self.board.link.send(Nudge(SOURCE, key.lower()))
            return
        else:
            self._press(key)
        self._redraw()

    def on_paste(self, event: events.Paste) -> None:
        if self.menu.display:
            self.menu.type(event.text)

    def on_click(self, event: events.Click) -> None:
        if event.widget is not self.menu:
            self.menu.close()
        self._redraw()

    def _press(self, key: str) -> None:
        tab = self._tabs[self.board.tab]
        if key == "escape" and tab is self._help:
            self._toggle_help()
        elif key == "ctrl+r" and self.board.words.restart:  # a slip must not cost a sound timeline
            self.board.link.send(Restart())
        elif shortcut := next((s for s in self._shortcuts() if key in s.keys), None):
            shortcut.run()
        elif tab.scroller:
            tab.scroller.press(key)

    async def _tick(self) -> None:
        if self._stop.is_set() or self.board.link.closed.is_set():
            self.exit()
            return
        self.set_timer(max(_REDRAW_SECONDS, self.size.area / _CELLS_A_SECOND), self._tick)
        board, latest = self.board, self.board.link.latest
        if latest.run != board.run and self.menu.display:
            return  # or the rest of what is being typed would jog and reset the new run
        if latest.run != board.run:
            self._build(Board(board.link, board.url, board))
            await self.recompose()
            StylesCache.get_inner_outer.cache_clear()  # it keeps the old widgets' rendered lines
            self._panes = list(self.query(Pane))
        elif board.advance(latest):
            self._redraw()
        topics = frozenset(t for pane in self._panes if pane.size for t in pane.topics())
        if topics != self._watched:
            self._watched = topics
            self.board.link.send(Watch(SOURCE, topics))

    def _redraw(self) -> None:
        for pane in self._panes:
            if pane.display:
                pane.redraw()

    def _shortcuts(self) -> list[Shortcut]:
        everywhere = [shortcut for group in self._groups.values() for shortcut in group]
        return everywhere + self._tabs[self.board.tab].shortcuts()

    def _view_shortcuts(self) -> list[Shortcut]:
        board, copy = self.board, self.copy_to_clipboard
        restart = partial(board.link.send, Restart())
        views = [
            Shortcut((str(i),), f"Show {tab.title}", "", partial(self._show, tab.title))
            for i, tab in enumerate(self._numbered, 1)
        ]
        views += [
            Shortcut(("/",), "Pick signals", "For the chosen plot", self._pick_signals),
            Shortcut(("p",), "Freeze plots", "The run goes on", board.toggle_freeze),
            Shortcut((":", "ctrl+p"), "Command palette", "", self._open_palette),
            Shortcut(("?", "h", "f1"), "Help", "Every key and pad control", self._toggle_help),
            Shortcut(("@",), "Go to, or save a pose", "A place or a name", self._pick_place),
            Shortcut(("ctrl+o",), "Open a task or robot", "", self._pick_run),
            Shortcut((), "Restart", "In a new process, with the same settings", restart),
            Shortcut((), "Copy the viewer's URL", "", partial(copy, board.url)),
        ]
        if board.tunnel:
            views.append(Shortcut((), "Copy the ssh line", "", partial(copy, board.tunnel)))
        return [*views, Shortcut(("ctrl+c",), "Quit", "", self.exit)]

    def _hints(self) -> dict[str, str]:
        """The most useful first. The last two always show."""
        board = self.board

        def actions(**labels: str) -> dict[str, str]:
            offered = {name: labels[name] for name in labels if name not in board.frame.refused}
            return {shortcuts.shown_key(name): label for name, label in offered.items()}

        if board.frame.scrubbing:
            first = actions(go_on="go on from here", present="back to now") | {"[ ]": "scrub"}
        else:
            first = actions(success="success", discard="discard") | self._tabs[board.tab].hints
            first["".join(board.layout.jog_keys)[:6]] = "jog"
        return {
            **first,
            **actions(pause="resume" if board.frame.paused else "pause", decider="decider"),
            **actions(controller="controller", reset="reset", record="record"),
            "[ ]": "scrub",
            ":": "palette",
            "?": "help",
        }

    def _help_sections(self) -> Sections:
        groups = self._groups | {f"In {tab.title}": tab.shortcuts() for tab in self._numbered}
        layout = self.board.layout
        sections = {"Jog": list(layout.jog_keys.items())}
        for title, group in groups.items():
            if rows := [(shortcut.shown, shortcut.label) for shortcut in group if shortcut.keys]:
                sections[title] = rows
        return sections | {"Gamepad": list(layout.pad_help.items())}

    def _show(self, title: str) -> None:
        self._switcher.current = self.board.tab = title

    def _toggle_help(self) -> None:
        if self.board.tab == self._help.title:
            self._show(self._tab_before_help)
        else:
            self._tab_before_help = self.board.tab
            self._show(self._help.title)

    def _pick_signals(self) -> None:
        self._show(self._plots.title)
        self.menu.open(picker.PROMPT, partial(picker.search, self._plots.chosen))

    def _pick_place(self, query: str = "") -> None:
        search = partial(palette.places, self.board, self._pick_place)
        self.menu.open(palette.PLACE_PROMPT, search, query)

    def _pick_run(self) -> None:
        self.menu.open(palette.RUN_PROMPT, partial(palette.runs, self.board))

    def _open_palette(self, query: str = "") -> None:
        search = partial(palette.search, self.board, self._shortcuts(), self._type_value)
        self.menu.open(palette.PROMPT, search, query)

    def _type_value(self, name: str) -> None:
        self._open_palette(f"{name} = ")
