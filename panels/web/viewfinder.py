"""What the cameras see, for the open tabs. Nothing is rendered while no camera is shown."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import viser

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import InputError
from motrix_workbench.loop.frames import Frame, Layout
from motrix_workbench.panels.web.camera_process import CameraProcess
from motrix_workbench.robots.camera import Camera, as_pose

_MOST_PIXELS = 480 * 640  # a larger picture is only ever shown shrunk
_GRAIN = 1e-5  # m; a resting arm jitters by less, which is worth no new picture


class Viewfinder:
    """Used from the server's thread, where it never waits: a slow picture is just older."""

    def __init__(self, tabs: Callable[[], dict[int, viser.ClientHandle]]) -> None:
        self._tabs = tabs
        self._switched: dict[str, bool] = {}  # by a person, who overrules the command line
        self._pictures: dict[str, bytes] = {}
        self._problem = ""
        self._ordered: tuple[tuple[object, ...], Array] = (), np.empty(0)
        self._order: Future[dict[str, bytes]] | None = None
        self._process: CameraProcess | None = None
        self._waiter = ThreadPoolExecutor(1, "cameras")

    def show(self, name: str, on: bool) -> None:
        self._switched[name], self._problem = on, ""

    def keep_view(self, client: int, name: str) -> Camera:
        """A camera where a tab is looking from, which is then shown. viser's axes are ours."""
        if (tab := self._tabs().get(client)) is None:
            raise InputError("this tab has no view yet")
        view = tab.camera
        pose = as_pose(view.position, np.roll(view.wxyz, -1))
        camera = Camera(name=name, pose=pose, fovy=view.fov)
        self.show(name, True)
        return camera

    def section(self, layout: Layout, frame: Frame) -> dict[str, object]:
        """The newest pictures. If the frame has moved on from them, the next are ordered."""
        shown = [
            camera
            for camera in layout.cameras
            if self._switched.get(camera.name, camera.name in layout.chosen_cameras)
        ]
        if self._process and self._process.visuals is not layout.visuals:
            self.close()  # another task or robot
        if self._order and self._order.done():
            try:
                self._pictures, self._order = self._order.result(), None
            except (EOFError, OSError):
                self.close()
                self._problem = "The cameras' process ended. Switch a camera on to start it again."
        if shown and not self._order and not self._problem:
            self._order_pictures(layout, shown, frame.link_poses)
        pictures = [{"name": each.name, "jpeg": self._pictures.get(each.name)} for each in shown]
        names = [camera.name for camera in layout.cameras]
        return {"names": names, "shown": pictures, "problem": self._problem}

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process, self._order, self._pictures = None, None, {}
        self._ordered = (), np.empty(0)

    def _order_pictures(self, layout: Layout, cameras: list[Camera], link_poses: Array) -> None:
        shrink = max(1, np.sqrt(np.prod(layout.image_size) / _MOST_PIXELS))
        height, width = (max(round(side / shrink), 1) for side in layout.image_size)
        subject, poses = self._ordered
        if subject == tuple(cameras) and np.abs(poses - link_poses).max() < _GRAIN:
            return
        self._ordered = tuple(cameras), link_poses
        process = self._process = self._process or CameraProcess(layout.visuals, layout.links)

        def wait_for_pictures() -> dict[str, bytes]:
            files = process.render(cameras, link_poses, (height, width))
            return {camera.name: file for camera, file in zip(cameras, files, strict=True)}

        self._order = self._waiter.submit(wait_for_pictures)
