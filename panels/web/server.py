"""One guarded port for viser's client, our scripts and the socket that feeds them."""

import asyncio
import errno
import os
import re
import secrets
import socket
from http import HTTPStatus
from pathlib import Path
from typing import Protocol

from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from motrix_workbench.errors import InputError
from motrix_workbench.panels.web.guard import Guard, is_loopback
from motrix_workbench.panels.web.viser_internals import (
    Handler,
    Responder,
    follow_clients,
    start_server,
)

FEED_PATH = "/workbench/feed/"  # then the id that viser gave the tab
_STATIC = Path(__file__).parent / "static"
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}
# viser's client connects to any server named in `?websocket=`, and runs the scripts that it sends.
_POLICY = "connect-src 'self' blob: data:"


class Tabs(Protocol):
    """Called on the server's thread, with the id that viser gave a tab."""

    def arrived(self, client: int) -> None: ...

    def left(self, client: int) -> None: ...

    async def feed(self, connection: ServerConnection, client: int) -> None: ...


class Server:
    """Serves until closed. If the port is busy, it takes the next free one."""

    def __init__(self, host: str, port: int, tabs: Tabs) -> None:
        _check_address(host, port)
        token = None if is_loopback(host) else secrets.token_urlsafe(24)
        self._guard = Guard(token)
        self._tabs = tabs
        self._complete = False
        self._files = {
            f"/workbench/{file.name}": file
            for file in _STATIC.iterdir()
            if file.suffix in _MEDIA_TYPES
        }
        self.viser = start_server(host, port, self._guarded, self._routed)
        follow_clients(self.viser, self._greet, tabs.left)
        self._complete = True
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        name = f"[{name}]" if ":" in name else name
        self.url = f"http://{name}:{self.viser.get_port()}" + (f"/?token={token}" if token else "")

    def close(self) -> None:
        self.viser.stop()

    def _greet(self, client: int) -> str:
        self._tabs.arrived(client)
        # Chromium would resolve a bare path against another port that has run the same script.
        module = "location.origin + '/workbench/main.js'"
        return f"import({module}).then(page => page.start('{FEED_PATH}{client}'))"

    def _guarded(self, viser_responder: Responder) -> Responder:
        def respond(connection: ServerConnection, request: Request) -> Response | None:
            if response := self._guard.intercept(connection, request):
                return response
            if file := self._files.get(request.path):
                response = connection.respond(HTTPStatus.OK, file.read_text("utf-8"))
                del response.headers["Content-Type"]
                response.headers["Content-Type"] = f"{_MEDIA_TYPES[file.suffix]}; charset=utf-8"
            elif response := viser_responder(connection, request):
                response.headers["Content-Security-Policy"] = _POLICY
            return response

        return respond

    def _routed(self, viser_handler: Handler) -> Handler:
        async def handle(connection: ServerConnection) -> None:
            while not self._complete:  # viser listens before it, or we, have set everything up
                await asyncio.sleep(0.01)
            assert connection.request is not None
            if ours := re.fullmatch(rf"{FEED_PATH}(\d{{1,9}})", connection.request.path):
                await self._tabs.feed(connection, int(ours[1]))
            else:
                await viser_handler(connection)

        return handle


def _check_address(host: str, port: int) -> None:
    """Bind once ourselves: viser hangs on an address that it cannot bind."""
    if not host or not 0 <= port <= 65535:
        raise InputError(f"cannot serve on {host!r}, port {port}: not an address")
    try:
        family, *_ = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server((host, port), family=family).close()
    except (socket.gaierror, UnicodeError):
        raise InputError(f"cannot serve on {host!r}: no such host") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE and port < 65535:
            return
        reason = os.strerror(error.errno or 0).lower()
        raise InputError(f"cannot serve on {host!r}, port {port}: {reason}") from None
