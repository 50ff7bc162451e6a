"""A policy server on loopback that a test can slow down, stop and start."""

import threading
from contextlib import suppress

import msgspec
import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


def _plain(array):
    return {
        b"__ndarray__": True,
        b"data": array.tobytes(),
        b"dtype": array.dtype.str,
        b"shape": array.shape,
    }


def pack(message):
    return msgspec.msgpack.encode(message, enc_hook=_plain)


def unpack(data):
    message = msgspec.msgpack.decode(data)
    for key, value in message.items():
        if isinstance(value, dict):
            message[key] = np.frombuffer(value[b"data"], value[b"dtype"]).reshape(value[b"shape"])
    return message


class PolicyServer:
    """`policy` takes a question and gives the answer: a dict, or text or bytes to send as is."""

    def __init__(self, policy, metadata=None, pack=pack, unpack=unpack):
        self.policy, self.questions, self.port = policy, [], 0
        self.answering = threading.Event()
        self.answering.set()
        self._metadata, self._pack, self._unpack = metadata or {}, pack, unpack
        self._sockets = []
        self.start()

    @property
    def url(self):
        return f"ws://127.0.0.1:{self.port}"

    def start(self):
        self._server = serve(self._talk, "127.0.0.1", self.port, compression=None, max_size=None)
        self.port = self._server.socket.getsockname()[1]
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def stop(self):
        self.answering.set()
        while self._sockets:
            self._sockets.pop().close_socket()
        self._server.shutdown()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def _talk(self, socket):
        self._sockets.append(socket)
        with suppress(ConnectionClosed):
            socket.send(self._pack(self._metadata))
            for message in socket:
                self.questions.append(question := self._unpack(message))
                self.answering.wait()
                answer = self.policy(question)
                socket.send(self._pack(answer) if isinstance(answer, dict) else answer)


def turning(question, steps=10, each=0.01):
    """Turns the first joint on from where it is."""
    actions = np.tile(question["observation/state"], (steps, 1))
    actions[:, 0] += each * np.arange(1, steps + 1)
    return {"actions": actions}
