"""Every use of viser's private parts on the server.

Those in the browser are static/viser_internals.js and static/viser_internals.css. All of them
hold for the pinned version, and tests/web checks them.
"""

import logging
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import rich
import viser
import websockets.asyncio.server
from viser import _messages
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

Responder = Callable[[ServerConnection, Request], Response | None]
Handler = Callable[[ServerConnection], Awaitable[None]]

_LARGEST_MESSAGE = 1 << 16  # bytes; the page uploads nothing
_log = logging.getLogger("motrix_workbench.web.sockets")
_log.setLevel(logging.WARNING)


def start_server(
    host: str,
    port: int,
    wrap_responder: Callable[[Responder], Responder],
    wrap_handler: Callable[[Handler], Handler],
) -> viser.ViserServer:
    """A silent server without a share tunnel, whose requests and sockets pass our wrappers.

    viser has no hook for either, so `serve` is swapped for as long as the constructor runs.
    """
    serve = websockets.asyncio.server.serve
    wrapped = False

    def wrapped_serve(handler: Handler, *address: Any, **options: Any) -> Any:
        nonlocal wrapped
        wrapped = True
        options |= {
            "process_request": wrap_responder(options["process_request"]),
            "max_size": _LARGEST_MESSAGE,
            "close_timeout": 0.2,  # a stalled tab must not hold up the exit
            "logger": _log,
        }
        return serve(wrap_handler(handler), *address, **options)

    # viser prints through `rich.print` whatever `verbose` says, also later and from its thread.
    rich.print = _muted_for_viser(rich.print)
    vars(websockets.asyncio.server)["serve"] = wrapped_serve
    try:
        server = viser.ViserServer(host, port, verbose=False)
    finally:
        vars(websockets.asyncio.server)["serve"] = serve
    if not wrapped:
        server.stop()
        raise RuntimeError(f"viser {viser.__version__} cannot be guarded; install the pinned one")
    server._websock_server.unregister_handler(_messages.ShareUrlRequest)
    return server


def follow_clients(
    server: viser.ViserServer, arrived: Callable[[int], str], left: Callable[[int], None]
) -> None:
    """Call back with each client's id; `arrived` returns JavaScript for that client to run.

    viser's public callbacks wait for a client's camera, and miss a script that never sends one.
    """
    sockets = server._websock_server
    sockets.on_client_connect(
        lambda client: client.queue_message(
            _messages.RunJavascriptMessage(arrived(client.client_id))
        )
    )
    sockets.on_client_disconnect(lambda client: left(client.client_id))


def _muted_for_viser(show: Callable[..., None]) -> Callable[..., None]:
    def muted(*objects: Any, **options: Any) -> None:
        if not sys._getframe(1).f_globals["__name__"].startswith("viser."):
            show(*objects, **options)

    return muted
