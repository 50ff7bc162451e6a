"""The browser panel: viser draws the scene, and the scripts in static/ the panels around it."""

import threading
import time

from websockets.asyncio.server import ServerConnection

from motrix_workbench.errors import WorkbenchError
from motrix_workbench.loop.commands import Leave, Topic, Watch
from motrix_workbench.loop.link import Link
from motrix_workbench.panels.web import mesh_cache, stage
from motrix_workbench.panels.web.audience import Audience, tab_name
from motrix_workbench.panels.web.feed import Feed
from motrix_workbench.panels.web.scene_view import SceneView
from motrix_workbench.panels.web.server import Server
from motrix_workbench.panels.web.viewfinder import Viewfinder

_IDLE_PERIOD = 0.1  # s between looks at the audience while no frame comes
_SHORTEST_PERIOD = 1 / 60  # s between pictures, however fast the loop runs


class Page:
    """Serves at `url` at once, on threads of its own, and fills in when the loop is ready."""

    def __init__(self, link: Link, host: str = "127.0.0.1", port: int = 8080) -> None:
        self._link = link
        self._audience = Audience()
        self._closing = threading.Event()
        self._viewfinder = Viewfinder(lambda: self._server.viser.get_clients())
        self._server = Server(host, port, self)
        self.url = self._server.url
        stage.light(self._server.viser)
        self._thread = threading.Thread(target=self._run, name="page", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(3 * _IDLE_PERIOD)
        self._server.close()
        self._viewfinder.close()

    def arrived(self, client: int) -> None:
        self._audience.clients |= {client}

    def left(self, client: int) -> None:
        self._audience.clients -= {client}
        self._link.send(Leave(tab_name(client)))

    async def feed(self, connection: ServerConnection, client: int) -> None:
        await Feed(self._link, self._audience, self._viewfinder, client).serve(connection)

    def _run(self) -> None:
        mesh_cache.prepare()
        try:
            self._link.ready()
        except WorkbenchError:
            return  # whoever made the link reports why it did not start
        link, audience = self._link, self._audience
        scene, watched = None, Watch("page", frozenset())
        while not self._closing.is_set() and not link.closed.is_set():
            latest = link.latest
            if scene is None or scene.run != latest.run:
                audience.joint = None
                before = scene.layout if scene else None
                scene = SceneView(self._server.viser, link, latest, audience, before)
            topics = frozenset[Topic]()
            if audience.clients:
                topics = scene.topics(latest.frame) | audience.topics()
            if topics != watched.topics:
                link.send(watched := Watch("page", topics))
            if not audience.clients:
                self._closing.wait(_IDLE_PERIOD)
                continue
            due = time.monotonic() + _SHORTEST_PERIOD
            scene.show(latest)
            self._closing.wait(due - time.monotonic())
            link.next_frame(latest.frame, _IDLE_PERIOD)
