import http.client
import socket
import threading
from contextlib import closing
from urllib.parse import urlsplit

import msgspec
import pytest
import viser
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from motrix_workbench.errors import InputError
from motrix_workbench.panels.web import server as server_module
from motrix_workbench.panels.web.server import FEED_PATH, Server

VISER_PROTOCOL = [f"viser-v{viser.__version__}"]


class Greeter:
    def arrived(self, client):
        pass

    left = arrived

    async def feed(self, connection, client):
        await connection.send("hello")


@pytest.fixture(scope="module")
def server():
    server = Server("127.0.0.1", 0, Greeter())
    yield server
    server.close()


def get(server, path="/", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(server.url).port, timeout=20)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


def open_socket(server, path="/", **options):
    url = f"ws://127.0.0.1:{urlsplit(server.url).port}{path}"
    return connect(url, subprotocols=VISER_PROTOCOL, proxy=None, **options)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # ssh -L
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example", "Origin": "http://localhost.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_this_machines_own_page_is_served(server, headers, status):
    assert get(server, **headers).status == status
    assert get(server, "/workbench/main.js", **headers).status == status


@pytest.mark.parametrize("path", ["/", f"{FEED_PATH}0"])
def test_sockets_refuse_other_sites(server, path):
    with open_socket(server, path, origin=server.url) as own:
        assert own.recv(timeout=20)
    with pytest.raises(InvalidStatus, match="403"):
        open_socket(server, path, origin="http://other.example")


def test_the_page_may_connect_only_to_its_own_server(server):
    assert "connect-src 'self'" in get(server).headers["Content-Security-Policy"]


def test_any_other_host_needs_the_token(monkeypatch):
    monkeypatch.setattr(server_module, "is_loopback", lambda host: False)
    server = Server("127.0.0.1", 0, Greeter())
    try:
        assert get(server).status == get(server, "/?token=wrong").status == 403
        with pytest.raises(InvalidStatus, match="403"):
            open_socket(server, f"{FEED_PATH}0")
        welcome = get(server, f"/?{urlsplit(server.url).query}")
        assert welcome.status == 303
        cookie = welcome.headers["Set-Cookie"].split(";")[0]
        assert get(server, Cookie=f"other=1; {cookie}").status == 200
        assert get(server, Cookie=cookie[:-1]).status == 403
        assert get(server, Cookie=cookie, Origin="http://other.example").status == 403
    finally:
        server.close()


def test_a_tab_cannot_open_the_share_tunnel(server, monkeypatch):
    asked, later_message_handled = threading.Event(), threading.Event()
    monkeypatch.setattr(server.viser, "request_share_url", asked.set)
    monkeypatch.setattr(server.viser, "disconnect_share_url", later_message_handled.set)
    with open_socket(server) as tab:
        tab.send(msgspec.msgpack.encode({"type": "ShareUrlRequest"}))
        tab.send(msgspec.msgpack.encode({"type": "ShareUrlDisconnect"}))
        assert later_message_handled.wait(20)
    assert not asked.is_set()


def test_a_tab_that_connects_during_start_up_gets_the_panels(monkeypatch):
    follow_clients, early = server_module.follow_clients, []

    def connect_first(viser_server, *callbacks):
        url = f"ws://127.0.0.1:{viser_server.get_port()}"
        early.append(connect(url, subprotocols=VISER_PROTOCOL, proxy=None))
        follow_clients(viser_server, *callbacks)

    monkeypatch.setattr(server_module, "follow_clients", connect_first)
    greeter, arrived = Greeter(), threading.Event()
    greeter.arrived = lambda client: arrived.set()
    with closing(Server("127.0.0.1", 0, greeter)), early[0]:
        assert arrived.wait(20)


def test_nothing_is_printed(capfd):
    server = Server("127.0.0.1", 0, Greeter())
    get(server, Origin="null")
    server.close()
    assert capfd.readouterr() == ("", "")


def test_a_busy_port_gives_way_to_the_next():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        server = Server("127.0.0.1", port, Greeter())
        server.close()
    assert urlsplit(server.url).port > port


@pytest.mark.parametrize(("host", "port"), [("local..host", 0), ("", 0), ("127.0.0.1", 70000)])
def test_a_bad_address_is_refused(host, port):
    with pytest.raises(InputError, match="cannot serve on"):
        Server(host, port, Greeter())
