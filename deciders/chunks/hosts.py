"""Where a model runs, with its cameras: in this process, or in one of its own."""

import multiprocessing
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.children import end_with_parent
from motrix_workbench.deciders.chunks.contract import Model, View
from motrix_workbench.errors import InputError, WorkbenchError, summary
from motrix_workbench.sim.rendering.cameras import Cameras

_NICE = 10
_CORES_OF_OTHERS = 2  # the loop and the panels


@dataclass(frozen=True)
class Question:
    vectors: dict[str, Array]
    views: Mapping[str, View]
    link_poses: Array | None  # to render the views from
    fresh: Array


class Here:
    """Answers when `receive` is called, and so in lock-step."""

    def __init__(self, open_model: Callable[[], Model], cameras: Cameras):
        self._model, self._cameras = open_model(), cameras
        self.wants: Any = self._model.wants

    def send(self, question: Question) -> None:
        self._question = question

    def has_answer(self) -> bool:
        return True

    def receive(self) -> Array:
        question, cameras = self._question, self._cameras
        inputs = dict(question.vectors)
        for key, (name, size) in question.views.items():
            assert question.link_poses is not None
            inputs[key] = cameras.renderer.render(cameras[name], question.link_poses, size).image
        return self._model.infer(inputs, question.fresh)

    def close(self) -> None:
        self._model.close()


class Apart:
    """The same in another process, since torch and the renderer would hold the loop's GIL."""

    def __init__(self, open_model: Callable[[], Model], cameras: Cameras):
        context = multiprocessing.get_context("spawn")  # a fork would hang the engine's threads
        self._connection, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=[far_end], name="policy", daemon=True)
        self.process.start()
        far_end.close()
        try:
            self.send((open_model, cameras))
            self.wants: Any = self.receive()
        except BaseException:
            self.close()
            raise

    def send(self, question: object) -> None:
        with suppress(OSError):  # `receive` says so
            self._connection.send(question)

    def has_answer(self) -> bool:
        """Whether `receive` would return, or raise, at once."""
        return self._connection.poll()

    def receive(self) -> Any:
        try:
            answer = self._connection.recv()
        except (EOFError, OSError):
            raise WorkbenchError("the policy's process has ended") from None
        if isinstance(answer, WorkbenchError):
            raise answer
        return answer

    def close(self) -> None:
        self.process.kill()  # it holds nothing worth saving, and multiprocessing reaps it
        self._connection.close()


def _serve(connection: Connection) -> None:
    end_with_parent()
    if hasattr(os, "nice"):
        os.nice(_NICE)
    spare = max((os.cpu_count() or 1) - _CORES_OF_OTHERS, 1)
    os.environ.setdefault("OMP_NUM_THREADS", str(spare))  # torch reads it when it is imported
    with suppress(EOFError, OSError):  # the parent has gone
        host = _outcome(Here, *connection.recv())
        connection.send(host.wants if isinstance(host, Here) else host)
        while isinstance(host, Here):
            host.send(connection.recv())
            connection.send(_outcome(host.receive))


def _outcome(work: Callable[..., Any], *arguments: Any) -> Any:
    """Its result, or an error that can cross the pipe."""
    try:
        return work(*arguments)
    except WorkbenchError as error:
        return error
    except Exception as error:
        return InputError(summary(error))
