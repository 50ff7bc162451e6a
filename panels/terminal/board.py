"""What all panes draw from: one moment of the link, and the few choices that are the terminal's."""

import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.loop.commands import Scrub, Set
from motrix_workbench.loop.frames import Layout
from motrix_workbench.loop.history import History
from motrix_workbench.loop.link import Link
from motrix_workbench.loop.remote import Latest
from motrix_workbench.panels import choices
from motrix_workbench.panels.terminal.text import ssh_line
from motrix_workbench.panels.wording import jogged_arm, words
from motrix_workbench.recording.moment import Event
from motrix_workbench.settings import Value

SOURCE = "terminal"
WINDOWS = (1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0)  # s
_NEWS_SECONDS = 3.0
_ANSWER_SECONDS = 0.3  # a held key builds on its last request, which the loop may not have seen


class Frozen(NamedTuple):
    time: float
    history: History
    marks: tuple[Event, ...]


class Board:
    """Of one run. The log and the window's length are taken over from the board before."""

    def __init__(self, link: Link, url: str, before: "Board | None" = None):
        self.link, self.url, self.tunnel = link, url, ssh_line(url)
        self.events: deque[Event] = before.events if before else deque(maxlen=500)
        self.event_count: int = before.event_count if before else 0
        self.unread_errors: int = before.unread_errors if before else 0
        self.tab: str = before.tab if before else ""
        self.window: float = before.window if before else 10.0
        self.news: Event | None = None  # the last event, for a few seconds
        self.frozen: Frozen | None = None
        self._news_until = 0.0
        self._asked: dict[str, tuple[Value, float]] = {}
        latest = link.latest
        self._adopt(latest.layout)
        self._take(latest)
        self.unread_repairs = len(self.layout.repairs)

    def advance(self, latest: Latest) -> bool:
        """Take a newer moment of the same run. False if there is nothing new to draw."""
        frame, said, news = self.frame, self.words, self.news
        self._take(latest)
        events, self.event_count = self.link.events_since(self.event_count)
        self.events += events
        self.unread_errors += sum(event.kind == "error" for event in events)
        if events:  # an error is not pushed aside by the switch that it causes
            self.news = max(reversed(events), key=lambda event: event.kind == "error")
            self._news_until = time.monotonic() + _NEWS_SECONDS
        elif time.monotonic() > self._news_until:
            self.news = None
        return self.frame is not frame or self.words != said or self.news is not news

    @property
    def present(self) -> float:
        return max(self.frame.time, self.frame.timeline[1])

    def values(self, names: Sequence[str], frozen: Frozen | None = None) -> Array:
        """Of these signals at the moment shown, or at the frozen one."""
        at, history = frozen[:2] if frozen else (self.frame.time, self.history)
        dt = self.layout.ctrl_dt
        _, values = history.between(names, at - 1.5 * dt, at + dt / 2)
        return values[-1] if len(values) else np.full(len(names), np.nan)

    def toggle_freeze(self) -> None:
        if self.frozen:
            self.frozen = None
        else:
            self.frozen = Frozen(self.frame.time, self.history.copy(), self.marks)

    def setting(self, name: str) -> Value:
        return self._last_asked(name, self.settings[name])

    def set(self, name: str, value: Value) -> None:
        self._asked[name] = value, time.monotonic()
        self.link.send(Set(name, value))

    def scrub_by(self, seconds: float) -> None:
        self.scrub_to(float(self._last_asked("scrub", self.link.frame.time)) + seconds)

    def scrub_to(self, moment: float) -> None:
        start, end = self.link.frame.timeline
        moment = min(max(moment, start), end)
        self._asked["scrub"] = moment, time.monotonic()
        self.link.send(Scrub(moment))

    def _last_asked(self, name: str, otherwise: Value) -> Value:
        value, when = self._asked.get(name, (otherwise, 0.0))
        return value if time.monotonic() < when + _ANSWER_SECONDS else otherwise

    def _take(self, latest: Latest) -> None:
        self.run, self.frame, self.settings = latest.run, latest.frame, latest.settings
        self.history, self.marks, self.words = (
            latest.history,
            latest.marks,
            words(self.link, latest),
        )
        self.arm = jogged_arm(latest)  # also the one shown
        if latest.layout is not self.layout:
            self._adopt(latest.layout)

    def _adopt(self, layout: Layout) -> None:
        self.layout = layout
        self.signals = {signal.name: signal for signal in layout.signals}
        self.tunables = {tunable.name: tunable for tunable in layout.tunables}
        self.terms = choices.terms(layout)
        self.reward_terms = [n for n in self.terms.get("reward", ()) if n != "reward.total"]
