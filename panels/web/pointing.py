"""What a tab's camera and its clicks ask of the loop."""

import math
from functools import cached_property

import numpy as np
import viser

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.loop.commands import Facing, GoTo
from motrix_workbench.loop.link import Link
from motrix_workbench.loop.remote import Latest
from motrix_workbench.panels.shapes import triangles
from motrix_workbench.panels.web.audience import tab_name
from motrix_workbench.panels.wording import jogged_arm

ABOVE = 0.08  # of the arm's reach


class Pointing:
    """Of one run. A shift-click on any surface but the driven arm's own sends its tool above it."""

    def __init__(self, server: viser.ViserServer, link: Link, latest: Latest) -> None:
        self._server, self._link, self._layout = server, link, latest.layout
        self._run, self._yaws = latest.run, dict[int, float]()
        server.scene.remove_click_callback()
        server.scene.on_click(modifier="shift")(self._clicked)

    def report_cameras(self) -> None:
        yaws = {}
        for number, client in self._server.get_clients().items():
            # A camera's own x is to its right, which tells its heading even as it looks down.
            right = rotations.rotate(np.roll(client.camera.wxyz, -1), np.array([1.0, 0, 0]))
            yaws[number] = round(math.atan2(right[0], -right[1]), 2)
            if yaws[number] != self._yaws.get(number) and math.isfinite(yaws[number]):
                self._link.send(Facing(tab_name(number), yaws[number]))
        self._yaws = yaws

    def _clicked(self, event: viser.SceneClickEvent) -> None:
        latest, layout = self._link.latest, self._layout
        if latest.run != self._run:
            return
        arm, ray = (
            layout.arms[jogged_arm(latest)],
            np.array([event.ray_origin, event.ray_direction]),
        )
        nearest = np.inf
        for link, faces in self._triangles.items():
            if link is None:
                nearest = min(nearest, _distance(ray[0], ray[1], faces))
            elif link not in arm.links:
                pose = latest.frame.link_poses[layout.links.index(link)]
                start, way = np.array([ray[0] - pose[:3], ray[1]]) @ rotations.to_matrix(pose[3:])
                nearest = min(nearest, _distance(start, way, faces))
        if np.isfinite(nearest):
            x, y, z = ray[0] + nearest * ray[1]
            self._link.send(GoTo(tab_name(event.client_id), f"{x} {y} {z + ABOVE * arm.reach}"))

    @cached_property
    def _triangles(self) -> dict[str | None, Array]:
        parts: dict[str | None, list[Array]] = {}
        for visual in self._layout.visuals:
            if visual.visible:
                parts.setdefault(visual.link, []).append(triangles(visual))
        return {link: np.concatenate(faces) for link, faces in parts.items()}


def _distance(start: Array, way: Array, faces: Array) -> float:
    """Along a ray to the first of the triangles, (n, 3, 3), that it meets; or infinity."""
    first, second = (faces[:, 1:] - faces[:, :1]).swapaxes(0, 1)
    offset = start - faces[:, 0]
    across, along = np.cross(way, second), np.cross(offset, first)
    with np.errstate(all="ignore"):  # a triangle seen edge on is not met
        u, v, distance = np.array(
            [np.vecdot(offset, across), along @ way, np.vecdot(second, along)]
        ) / np.vecdot(first, across)
        met = (u >= 0) & (v >= 0) & (u + v <= 1) & (distance > 0)
    return float(distance[met].min(initial=np.inf))
