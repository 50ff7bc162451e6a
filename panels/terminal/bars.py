"""What is always on screen: the status lines above the tabs, the timeline and address below."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rich.style import Style
from textual import events

from motrix_workbench.loop.commands import (
    KEY_LEVEL,
    NUDGE_SECONDS,
    NextFrame,
    Pause,
    Restart,
    SetController,
    SetDecider,
    Topic,
)
from motrix_workbench.panels.terminal import look
from motrix_workbench.panels.terminal.board import Board
from motrix_workbench.panels.terminal.lines import (
    Line,
    Span,
    cells,
    flowed,
    padded,
    paragraph,
    spread,
)
from motrix_workbench.panels.terminal.log import EVENT_STYLES
from motrix_workbench.panels.terminal.pane import Pane

_ROOMY = 120  # cells from which every decider and controller is listed
_GAP = Span("  ")


def _short(name: str, most: int = 20) -> str:
    """Deciders, controllers and envs may be named by a whole path."""
    return padded(Path(name).name, most).rstrip()


class TopBar(Pane):
    def __init__(self, board: Board, pick_run: Callable[[], None]):
        super().__init__(board)
        self._pick_run = pick_run

    def topics(self) -> set[Topic]:
        return {"plan"} if self.board.frame.looks_ahead else set()

    def draw(self, width: int, height: int) -> list[Line]:
        frame, layout = self.board.frame, self.board.layout
        roomy = width >= _ROOMY
        left = [Span(_short(layout.env), look.STRONG, self._pick_run), _GAP]
        if roomy:
            left += [Span(_short(layout.robot), look.MUTED, self._pick_run), _GAP, _GAP]
        if layout.is_log:
            left.append(Span(self.board.words.misses))
        else:
            left += self._switch(layout.deciders, frame.decider, SetDecider, roomy)
            left.append(Span(" › ", look.MUTED))
            left += self._switch(layout.controllers, frame.controller, SetController, roomy)
            left += [
                Span(" · " if roomy else " ", look.MUTED),
                Span(self.board.words.drive, look.MUTED),
            ]
        reason = [Span(self.board.words.reason, look.SEVERITIES[self.board.words.severity])]
        return [spread(left, self._progress(roomy), width), spread(reason, self._who(), width)]

    def _switch(
        self,
        names: tuple[str, ...],
        current: str,
        command: type[SetDecider | SetController],
        roomy: bool,
    ) -> Line:
        board = self.board
        if not roomy:
            return [Span(_short(current), look.CURRENT, partial(board.link.send, command()))]
        line = []
        for name in names:
            idle = look.FAINT if name in board.layout.unavailable else look.MUTED
            choose = partial(board.link.send, command(name))
            line += [
                Span(_short(name), look.CURRENT if name == current else idle, choose),
                Span(" "),
            ]
        return line[:-1]

    def _progress(self, roomy: bool) -> Line:
        frame = self.board.frame
        pace = Span(f"▶ {frame.real_time_factor:.2f}×", look.GOOD)
        if frame.paused:
            pace = Span("‖ paused", look.WARN)
        pace = pace._replace(click=partial(self.board.link.send, Pause()))
        if self.board.layout.is_log:
            return [pace]
        success = [Span("✓ success", look.GOOD), _GAP] if frame.success else []
        return [
            *success,
            Span("episode " if roomy else "#", look.MUTED),
            Span(f"{frame.episode} {frame.episode_time:5.1f} s"),
            Span("  return ", look.MUTED),
            Span(f"{frame.episode_return:z5.1f}"),
            _GAP,
            pace,
        ]

    def _who(self) -> Line:
        words, line = self.board.words, []
        if words.plan:
            line += [_GAP, Span(words.plan)]
        if words.driver:
            style = look.WARN if self.board.frame.takeover else look.ACCENT
            line += [_GAP, Span(f"◆ {words.driver}", style)]
        return line


class TabBar(Pane):
    def __init__(self, board: Board, titles: list[str], show: Callable[[str], None]):
        super().__init__(board)
        self._titles, self._show = titles, show

    def draw(self, width: int, height: int) -> list[Line]:
        board, line = self.board, []
        for i, title in enumerate(self._titles, 1):
            paper = look.CURSOR if title == board.tab else Style()
            name, show = look.STRONG if paper else look.MUTED, partial(self._show, title)
            line += [
                Span(f" {i} ", look.ACCENT + paper, show),
                Span(f"{title} ", name + paper, show),
            ]
            if title == "Log" and (unread := board.unread_errors or board.unread_repairs):
                line.append(Span(f"•{unread}", look.BAD if board.unread_errors else look.WARN))
        return [line]


class TaskLine(Pane):
    fits_its_lines = True

    def draw(self, width: int, height: int) -> list[Line]:
        return paragraph(self.board.layout.task, width, look.TEXT)[:2]


class JogBar(Pane):
    """What the keys drive, how far each press goes, and the grippers."""

    fits_its_lines = True

    def draw(self, width: int, height: int) -> list[Line]:
        board, seconds = self.board, KEY_LEVEL * NUDGE_SECONDS
        shift = 1000 * seconds * float(board.settings["teleop.speed"])
        turn = math.degrees(seconds * float(board.settings["teleop.spin"]))
        jogged = [
            Span(board.words.jogged, look.TEXT, partial(board.link.send, NextFrame())),
            Span(f", {shift:.3g} mm or {turn:.2g}° a key", look.MUTED),
        ]
        grippers = [Span(board.words.grippers)]
        if cells(jogged) + cells(grippers) + 2 > width:
            return [jogged, grippers]
        return [spread(jogged, grippers, width)]


class TimelineBar(Pane):
    """Click or drag on it to scrub."""

    _track = range(0)

    def draw(self, width: int, height: int) -> list[Line]:
        board, frame = self.board, self.board.frame
        start, end = frame.timeline
        right = [Span(f" {'now':8}", look.MUTED)]
        if frame.mode in ("replaying", "reviewing", "comparing"):
            right = [Span(f" {frame.time:6.2f} s  {_short(board.words.past, 36)}", look.WARN)]
        elif frame.scrubbing:
            right = [Span(f" {frame.time - end:z6.2f} s", look.WARN)]
        if frame.recording:
            name = _short(frame.recording)
            kept = sum(attempt.is_demo for attempt in frame.attempts[:-1])
            right += [_GAP, Span(f"● rec {name}", look.BAD), Span(f" {kept} kept", look.MUTED)]
        if why := board.layout.unavailable.get("timeline"):
            self._track = range(0)
            return [spread([Span(why, look.MUTED)], right, width)]
        first = start if frame.mode in ("replaying", "comparing") else start - end
        left = Span(f"{first:z5.0f} s ", look.MUTED)
        self._track = range(len(left.text), max(width - cells(right), len(left.text) + 2))
        last = len(self._track) - 1

        def place(time: float) -> int:
            return min(max(round((time - start) / (end - start) * last), 0), last)

        track, at = ["─"] * (last + 1), last
        if end > start:
            at = place(frame.time)
            for mark in board.marks:
                if start <= mark.time <= end:
                    track[place(mark.time)] = "┴"
        before, after = (Span("".join(part), look.FAINT) for part in (track[:at], track[at + 1 :]))
        return [
            [left, before, Span("●", look.WARN if frame.scrubbing else look.ACCENT), after, *right]
        ]

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.x in self._track:
            self.capture_mouse()
            self._scrub(event.x)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self and self._track:
            self._scrub(event.x)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _scrub(self, x: int) -> None:
        start, end = self.board.frame.timeline
        self.board.scrub_to(start + (end - start) * (x - self._track[0]) / (len(self._track) - 1))


class Notice(Pane):
    """The newest event for a moment, else a standing warning, else the keys that matter now."""

    def __init__(self, board: Board, hints: Callable[[], dict[str, str]]):
        super().__init__(board)
        self._hints = hints

    def draw(self, width: int, height: int) -> list[Line]:
        frame, news = self.board.frame, self.board.news
        warning = self.board.words.warning
        items = [
            [Span(key, look.ACCENT), Span(f" {label}", look.MUTED)]
            for key, label in self._hints().items()
        ]
        always = [_GAP, *items[-2], _GAP, *items[-1]]
        if offer := self.board.words.restart:
            restart = partial(self.board.link.send, Restart())
            line = [Span("ctrl+r ", look.ACCENT, restart), Span(offer, look.STRONG, restart)]
            return [spread(line, [Span(f"  {warning}", look.WARN)], width)]
        if news and (news.kind == "error" or not (warning or frame.scrubbing)):
            return [spread([Span(news.text, EVENT_STYLES[news.kind])], always, width)]
        if warning:
            return [spread([Span(warning, look.WARN)], [], width)]
        return [spread(flowed(items[:-2], width - cells(always))[0], always, width)]


class Address(Pane):
    """Never cut short, since it is there to be copied."""

    fits_its_lines = True

    def draw(self, width: int, height: int) -> list[Line]:
        board = self.board
        texts = {board.url: look.ACCENT + Style(link=board.url), board.tunnel: look.MUTED}
        pieces = [
            [Span(text[i : i + width], style)]
            for text, style in texts.items()
            for i in range(0, len(text), width)
        ]
        return flowed(pieces, width, gap=3)
