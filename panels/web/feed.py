"""One tab's socket: its requests come in, and what has changed since its last update goes out."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

import msgspec
import numpy as np
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from motrix_workbench.errors import InputError
from motrix_workbench.loop.commands import AddCamera, Leave
from motrix_workbench.loop.history import SECONDS, History
from motrix_workbench.loop.link import Link
from motrix_workbench.panels.web import messages
from motrix_workbench.panels.web.audience import Audience, tab_name
from motrix_workbench.panels.web.messages import Freeze, Isolate, Look, Search, Show
from motrix_workbench.panels.web.viewfinder import Viewfinder
from motrix_workbench.panels.wording import attempt_rows, words
from motrix_workbench.recording.moment import Event

_PERIOD = 0.05  # s between updates
_MOST_ROWS = 200


class Feed:
    """Nothing is queued for a slow tab: its next update simply covers more."""

    def __init__(self, link: Link, audience: Audience, viewfinder: Viewfinder, client: int) -> None:
        self._viewfinder = viewfinder
        self._link, self._audience, self._client = link, audience, client
        self._source = tab_name(client)
        self._signals: tuple[str, ...] = ()
        self._refusal: str | None = None
        self._search: Search | None = None  # not answered yet
        self._sent: dict[str, bytes] = {}
        self._seen: dict[str, object] = {}
        self._event_count = 0
        self._plotted: tuple[object, ...] = ()  # which samples were sent
        self._plotted_until = -np.inf
        self._frozen: History | None = None

    async def serve(self, connection: ServerConnection) -> None:
        sender = asyncio.create_task(self._send_updates(connection))
        try:
            with suppress(ConnectionClosed):
                async for text in connection:
                    self._handle(text)
        finally:
            sender.cancel()
            self._audience.look(self._client, frozenset())
            self._link.send(Leave(self._source))

    def _handle(self, text: str | bytes) -> None:
        try:
            request = messages.decode(text, self._source)
        except InputError as error:
            self._refusal = str(error)
            return
        audience = self._audience
        match request:
            case Look(signals, topics):
                self._signals = signals
                audience.look(self._client, topics)
            case Show(overlay, on):
                audience.overlays = audience.overlays - {overlay} | ({overlay} if on else set())
            case messages.ShowCamera(name, on):
                self._viewfinder.show(name, on)
            case messages.KeepView(name):
                try:
                    self._link.send(AddCamera(self._viewfinder.keep_view(self._client, name)))
                except InputError as error:
                    self._refusal = str(error)
            case Freeze(frozen):
                self._frozen = self._link.history.copy() if frozen else None
            case Search():
                self._search = request
            case Isolate(joint):
                audience.joint = joint
            case _:
                self._link.send(request)

    async def _send_updates(self, connection: ServerConnection) -> None:
        link = self._link
        with suppress(ConnectionClosed):
            while not link.closed.is_set():
                update = self._update() if hasattr(link, "latest") else {"opening": link.opening}
                if update:
                    await connection.send(messages.encode(update), text=True)
                await asyncio.sleep(_PERIOD)
            await connection.send(messages.encode({"ended": str(link.error or "")}), text=True)
            await connection.close()

    def _update(self) -> Mapping[str, object]:
        link, audience, latest = self._link, self._audience, self._link.latest
        layout, frame = latest.layout, latest.frame
        sections: dict[str, object] = {}
        if self._is_new("layout", layout):
            sections["layout"] = messages.layout_section(latest, self._source)
            sections["catalog"] = {"signals": layout.signals, "plots": layout.plots}
            if messages.encode(sections["layout"]) != self._sent.get("layout"):
                # The tab builds itself anew, and needs everything again.
                self._sent, self._seen = {}, {"layout": layout}
                self._plotted, self._frozen = (), None
        if self._is_new("settings", latest.settings):
            sections["settings"] = latest.settings
        if self._is_new("marks", latest.marks):
            sections["marks"] = [{"time": mark.time, "text": mark.text} for mark in latest.marks]
        if self._is_new("trials", frame.views.trials):
            sections["trials"] = frame.views.trials
        if self._is_new("frame", frame):
            sections |= messages.frame_sections(frame)
            sections["attempts"] = attempt_rows(layout, frame)
        sections["words"] = words(link, latest)
        sections["cameras"] = self._viewfinder.section(layout, frame)
        sections["scene"] = {"overlays": sorted(audience.overlays), "joint": audience.joint}

        encoded = {name: messages.encode(section) for name, section in sections.items()}
        changed = {name: data for name, data in encoded.items() if data != self._sent.get(name)}
        self._sent |= changed
        update: dict[str, object] = {name: msgspec.Raw(data) for name, data in changed.items()}
        events, self._event_count = link.events_since(self._event_count)
        if self._refusal:
            events.append(Event(frame.time, "error", self._refusal))
            self._refusal = None
        if events:
            update["events"] = events
        if search := self._search:
            rows = search.rows(layout, link.offers)[:_MOST_ROWS]
            update["found"], self._search = {"query": search.query, "rows": rows}, None
        return update | self._samples(self._frozen or latest.history)

    def _is_new(self, name: str, value: object) -> bool:
        new = self._seen.get(name) is not value
        self._seen[name] = value
        return new

    def _samples(self, history: History) -> dict[str, object]:
        """The new samples; or all of them, after a rewind or a change of signals."""
        names = self._signals
        plotted = (names, history, history.generation)
        if plotted == self._plotted:
            times, values = history.between(names, self._plotted_until, np.inf)
            self._plotted_until = times.max(initial=self._plotted_until)
            return {"samples": messages.packed(times, values)} if len(times) else {}
        times, values = history.between(names, -np.inf, np.inf)
        self._plotted, self._plotted_until = plotted, times.max(initial=-np.inf)
        branch = history.abandoned and history.abandoned.between(names, -np.inf, np.inf)
        return {
            "history": {
                "names": names,
                "seconds": SECONDS,
                "kept": messages.packed(times, values),
                "abandoned": branch and messages.packed(*branch),
            }
        }
