"""Who may open the page. Whoever does can move the arm and write recordings."""

import ipaddress
import re
import secrets
from http import HTTPStatus

from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Refuses other sites' pages always, and strangers by name of host or by token.

    Without a token, the Host header must name this machine, on any port so that `ssh -L` works.
    With one, the first visit trades it for a cookie, as viser's client drops the query string.
    """

    def __init__(self, token: str | None) -> None:
        self._token = token
        # Cookies go to every port of a host, so two servers there need two names.
        self._cookie = f"workbench_{secrets.token_hex(4)}"

    def intercept(self, connection: ServerConnection, request: Request) -> Response | None:
        """The refusal or redirect to answer with, or None to let the request through."""
        host = ",".join(request.headers.get_all("Host"))
        origins = {f"http://{host}", f"https://{host}"}
        if not origins.issuperset(request.headers.get_all("Origin")):
            return connection.respond(HTTPStatus.FORBIDDEN, "Other sites may not use this page.\n")
        if self._token is None:
            if is_loopback(re.sub(r":\d+$", "", host)):
                return None
            return connection.respond(HTTPStatus.FORBIDDEN, "Open this page as localhost.\n")
        if _same(request.path, f"/?token={self._token}"):
            response = connection.respond(HTTPStatus.SEE_OTHER, "")
            response.headers["Location"] = "/"
            response.headers["Set-Cookie"] = f"{self._cookie}={self._token}; HttpOnly; SameSite=Lax"
            return response
        cookies = ";".join(request.headers.get_all("Cookie")).split(";")
        if any(_same(cookie.strip(), f"{self._cookie}={self._token}") for cookie in cookies):
            return None
        return connection.respond(HTTPStatus.FORBIDDEN, "Open the printed URL, with its token.\n")


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
