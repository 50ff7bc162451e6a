"""Renders the page's cameras in a process of low priority, which gives way to every other."""

import io
import logging
import multiprocessing
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots.camera import Camera
from motrix_workbench.robots.visual import Visual


class CameraProcess:
    """For one scene. It ends when it is closed, or when its parent does."""

    def __init__(self, visuals: Sequence[Visual], links: Sequence[str]) -> None:
        self.visuals, self._unsent = visuals, [(visuals, links)]
        context = multiprocessing.get_context("spawn")
        self._connection, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), name="cameras", daemon=True)
        self._process.start()
        far_end.close()

    def render(
        self, cameras: Sequence[Camera], link_poses: Array, size: tuple[int, int]
    ) -> list[bytes]:
        """A JPEG file for each camera. Raises OSError or EOFError if the process has ended."""
        while self._unsent:
            self._connection.send(self._unsent.pop())
        self._connection.send((cameras, link_poses, size))
        return self._connection.recv()

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable()  # the page has named any unreadable mesh, and the terminal is in use
    if sys.platform != "win32":
        os.nice(10)
    from PIL import Image

    from motrix_workbench.sim.rendering.renderer import Renderer

    with suppress(EOFError, OSError):
        renderer = Renderer(*connection.recv())
        while True:
            cameras, link_poses, size = connection.recv()
            files = [io.BytesIO() for _ in cameras]
            for camera, file in zip(cameras, files, strict=True):
                image = renderer.render(camera, link_poses[None], size).image[0]
                Image.fromarray(image).save(file, "JPEG", quality=85)
            connection.send([file.getvalue() for file in files])
