"""A client of openpi's protocol: MessagePack over a websocket, with arrays as plain bytes."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, urlsplit

import msgspec
import numpy as np
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from motrix_workbench.bridges.lerobot import features
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.chunks.contract import Contract, Lost, Wants, fit
from motrix_workbench.deciders.chunks.player import Player
from motrix_workbench.envs import Env
from motrix_workbench.errors import InputError, unknown

_CONNECTING, _ANSWERING = 5, 120  # s; a server may compile its model for the first answer
_LARGEST_MESSAGE = 16 * 2**20


class Options(msgspec.Struct):
    """From the address's query, or else from the server's metadata. Lists have commas."""

    fps: Annotated[float, msgspec.Meta(gt=0, le=1000)] | None = None
    n_action_steps: Annotated[int, msgspec.Meta(ge=1)] | None = None
    action: Literal["joint_position", "twist"] = "joint_position"
    cameras: str | list[str] | None = None
    observe: str | list[str] | None = None
    prompt: str | None = None


def open_server(url: str, env: Env, *, lockstep: bool) -> Player:
    address, _, query = url.partition("?")
    try:
        if not (urlsplit(address).hostname and urlsplit(address).port != 0):
            raise ValueError("it has no host")
    except ValueError as error:
        raise InputError(f"{url} is not ws://HOST:PORT: {error}") from None
    asked = dict(parse_qsl(query, keep_blank_values=True))
    for name in asked.keys() - set(Options.__struct_fields__):
        raise unknown(f"option of {address}", name, Options.__struct_fields__)
    model = partial(Server, address, asked, env.task.sentence)
    return Player(address, model, partial(_agree, env=env), env, lockstep=lockstep)


def _agree(options: Options, env: Env) -> Contract:
    """The keys are those of openpi's own example of a remote policy."""
    cameras = _listed(options.cameras, env.cameras.names or ("front", "wrist"))
    terms = _listed(options.observe, features.usual_terms(env, pictures=bool(cameras)))
    joints = features.names(features.joint_positions(env))
    vectors = {"observation/state": joints}
    if terms:
        vectors["observation/environment_state"] = features.names(features.of_terms(env, terms))
    keys = ("observation/image" if c == "front" else f"observation/{c}_image" for c in cameras)
    wants = Wants(
        vectors=vectors,
        views={key: (camera, env.cameras.size) for key, camera in zip(keys, cameras, strict=True)},
        action=features.names(features.twists(env)) if options.action == "twist" else joints,
        fps=options.fps or 1 / env.ctrl_dt,
        n_action_steps=options.n_action_steps,
    )
    return fit(wants, env)


def _listed(given: str | list[str] | None, default: tuple[str, ...]) -> list[str]:
    if isinstance(given, str):
        given = [name for name in given.split(",") if name]
    return list(dict.fromkeys(default if given is None else given))


class Server:
    """It connects again for the next question after a loss."""

    def __init__(self, address: str, asked: dict[str, str], task: str):
        self._address = address
        self._socket: ClientConnection | None = None
        self._metadata: dict[Any, Any] = {}
        self._exchange(None)
        offered = {k: v for k, v in self._metadata.items() if k in Options.__struct_fields__}
        try:
            self.wants = msgspec.convert(offered | asked, Options, strict=False)
        except msgspec.ValidationError as error:
            self.close()
            raise InputError(f"an option, or the server's metadata, is wrong: {error}") from None
        self._prompt = self.wants.prompt or task

    def infer(self, inputs: dict[str, Array], fresh: Array) -> Array:
        """The protocol has no batches, and no reset."""
        chunks = []
        for rows in zip(*inputs.values(), strict=True):
            question = dict(zip(inputs, map(_packed, rows), strict=True)) | {"prompt": self._prompt}
            answer = self._exchange(msgspec.msgpack.encode(question))
            if "actions" not in answer:
                raise InputError(f"its answer has no 'actions', only {list(answer)[:10]}")
            chunks.append(np.atleast_2d(_unpacked(answer["actions"])))
        if len({chunk.shape for chunk in chunks}) > 1:
            raise InputError("its chunks differ in shape from one env to another")
        return np.stack(chunks)

    def close(self) -> None:
        if self._socket:
            with suppress(OSError):
                self._socket.close()
        self._socket = None

    def _exchange(self, question: bytes | None) -> dict[Any, Any]:
        try:
            if self._socket is None:
                self._socket = connect(
                    self._address,
                    compression=None,
                    proxy=None,
                    open_timeout=_CONNECTING,
                    close_timeout=1,
                    ping_interval=None,  # its server answers no ping while it infers
                    max_size=_LARGEST_MESSAGE,
                )
                self._metadata = _decoded(self._socket.recv(_CONNECTING))
            if question is None:
                return {}
            self._socket.send(question)
            return _decoded(self._socket.recv(_ANSWERING))
        except (OSError, WebSocketException) as error:
            self.close()
            cause = getattr(error, "strerror", None) or error
            raise Lost(f"the policy server does not answer ({cause})") from None


def _decoded(message: str | bytes) -> dict[Any, Any]:
    if isinstance(message, str):  # its traceback
        raise InputError(f"the server failed: {message.strip().rpartition(chr(10))[2][:500]}")
    try:
        return msgspec.msgpack.decode(message, type=dict)
    except (msgspec.DecodeError, RecursionError, TypeError, UnicodeError) as error:
        raise InputError(f"the server does not speak openpi's protocol: {error}") from None


def _packed(array: Array) -> Any:
    content = {b"data": array.tobytes(), b"dtype": array.dtype.str, b"shape": array.shape}
    return {b"__ndarray__": True} | content


def _unpacked(value: Any) -> Array:
    """Only ever numbers: bytes that claim to be objects are refused."""
    try:
        if not isinstance(value, dict):
            return np.array(value, np.float32)
        if (dtype := np.dtype(value[b"dtype"])).kind not in "fiu":
            raise TypeError(f"their type is {dtype}")
        return np.frombuffer(value[b"data"], dtype).reshape(value[b"shape"])
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"its actions are no array of numbers: {error}") from None
