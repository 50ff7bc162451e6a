"""Plain log lines on stderr, for a run that has no terminal to draw on."""

import sys
import time
from contextlib import suppress

from motrix_workbench.loop.link import Link
from motrix_workbench.panels.terminal.text import printable, ssh_line
from motrix_workbench.panels.wording import words

_POLL_SECONDS = 0.1
_FIRST_STATUS_SECONDS = 2.0  # by then the real-time factor means something
_STATUS_SECONDS = 10.0


def run(link: Link, url: str) -> None:
    """Log until the link closes."""
    _say(f"Viewer: {url}")
    if tunnel := ssh_line(url):
        _say(f"On your own machine, first run: {tunnel}")
    for repair in link.layout.repairs:
        _say(f"Repaired: {repair}")
    count, reported, closed = 0, "", False
    due = time.monotonic() + _FIRST_STATUS_SECONDS
    while not closed:
        closed = link.closed.wait(_POLL_SECONDS)
        events, count = link.events_since(count)
        for event in events:
            label = "error: " if event.kind == "error" else ""
            _say(f"{event.time:8.2f} s  {label}{event.text}")
            for line in event.detail.splitlines():
                _say(f"{'':12}{line}")
        if time.monotonic() >= due and (status := _status(link)) != reported:
            _say(status)
            reported, due = status, time.monotonic() + _STATUS_SECONDS


def _status(link: Link) -> str:
    latest = link.latest
    frame, said = latest.frame, words(link, latest)
    parts = (
        f"{frame.decider} through {frame.controller}",
        "paused" if frame.paused else f"{frame.real_time_factor:.2f}x real time",
        f"episode {frame.episode}",
        f"return {frame.episode_return:.2f}",
        said.driver,
        frame.recording and f"recording to {frame.recording}",
        said.reason if said.severity in ("warn", "bad") else "",
        said.warning,
    )
    return f"{frame.time:8.2f} s  " + ", ".join(part for part in parts if part)


def _say(line: str) -> None:
    with suppress(OSError):  # the run goes on when whoever read the log has gone
        print(printable(line), file=sys.stderr, flush=True)
