"""Someone at the terminal, through Textual's pilot, with the real loop behind it."""

import asyncio
import threading
import time
from contextlib import closing, contextmanager

from textual import events

from motrix_workbench.panels.cli.launch import start
from motrix_workbench.panels.cli.options import RunOptions
from motrix_workbench.panels.terminal.app import TerminalApp

URL = "http://127.0.0.1:8080/?token=abc"


@contextmanager
def started(replay=None, **options):
    with closing(start(RunOptions(**options).describe(replay=replay))) as link:
        link.ready()
        yield link


class User:
    def __init__(self, pilot, link):
        self.pilot, self.app, self.link = pilot, pilot.app, link

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def type(self, text):
        """In one burst, as keys arrive over a slow link."""
        for character in text:
            self.app.post_message(events.Key("space" if character == " " else character, character))
        await self.pilot.pause()

    async def command(self, text):
        await self.type(f":{text}")
        await self.press("enter")

    async def until(self, condition, timeout=20):
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.02)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def waits(self, seconds):
        """Of simulated time."""
        end = self.link.frame.time + seconds
        await self.until(lambda: self.link.frame.time >= end)

    async def clicks(self, text):
        await self.sees(text)
        y, line = next(row for row in enumerate(self.screen.splitlines()) if text in row[1])
        await self.pilot.click(offset=(line.index(text), y))


def use(link, script, size=(80, 24)):
    async def session():
        async with TerminalApp(link, URL, threading.Event()).run_test(size=size) as pilot:
            await script(User(pilot, link))

    asyncio.run(session())
