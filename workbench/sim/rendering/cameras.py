"""A scene's cameras by name, and their pictures of one moment. The renderer loads at first use."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from motrix_workbench.controllers import ArmState
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.description import IMAGE_SIZE
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.robots.camera import Camera
from motrix_workbench.robots.visual import Visual
from motrix_workbench.sim.rendering.placement import standard_cameras, world_pose

if TYPE_CHECKING:
    from motrix_workbench.robots.robot import Robot
    from motrix_workbench.sim.rendering.renderer import Picture, Renderer

LARGEST_SIDE = 4096


class Cameras:
    """`env.cameras`. It can be pickled, and then renders in a process that has no engine.

    Args:
        visuals: The scene's shapes.
        links: The names of the rows of link poses.
        available: The cameras that have a name already. Later ones replace earlier ones.
        chosen: Those that observations have, by name or as new cameras.
        size: Of the pictures, as (height, width).
    """

    def __init__(
        self,
        visuals: Sequence[Visual],
        links: Sequence[str],
        available: Sequence[Camera],
        chosen: Sequence[str | Camera] = (),
        size: tuple[int, int] = IMAGE_SIZE,
    ) -> None:
        self.visuals, self.links = tuple(visuals), tuple(links)
        self.available = {camera.name: camera for camera in available}
        self.added: dict[str, Camera] = {}  # those of `available` that the user made
        self.choose(chosen, size)

    @classmethod
    def of(cls, robot: "Robot", links: Sequence[str], homes: Sequence[ArmState]) -> "Cameras":
        """The standard cameras and the file's, with none chosen. `homes` has each arm at home."""
        tools = np.vstack([np.hstack([home.ee_pos[0], home.ee_quat_xyzw[0]]) for home in homes])
        return cls(robot.visuals, links, [*standard_cameras(robot, tools), *robot.cameras])

    def add(self, camera: Camera) -> None:
        """Make a camera available, in place of any of its name."""
        for link in (camera.link, camera.target):
            if link is not None and link not in self.links:
                raise InputError(f"camera {camera.name!r}: {unknown('link', link, self.links)}")
        self.available[camera.name] = self.added[camera.name] = camera

    def choose(self, chosen: Sequence[str | Camera], size: Sequence[int] | None = None) -> None:
        """Change the cameras, and perhaps the size, of the observations that follow."""
        sides = self.size if size is None else checked_size(size)
        for each in chosen:
            if isinstance(each, Camera):
                self.add(each)
        names = [each.name if isinstance(each, Camera) else self[each].name for each in chosen]
        self.names = tuple(dict.fromkeys(names))
        self.size: tuple[int, int] = sides

    @property
    def segments(self) -> tuple[str, ...]:
        """What each number in a segmentation stands for. The last is also -1."""
        return (*self.links, "(world)", "(nothing)")

    def __getitem__(self, name: str) -> Camera:
        if name not in self.available:
            raise unknown("camera", name, self.available)
        return self.available[name]

    def intrinsics(self, name: str) -> Array:
        """K, (3, 3), in OpenCV's convention, for pictures of `size`."""
        return self[name].intrinsics(self.size)

    def at(self, link_poses: Array) -> "Pictures":
        """What the chosen cameras see with the links at (envs, links, 7)."""
        return Pictures(self, lambda: link_poses)

    @cached_property
    def renderer(self) -> "Renderer":
        from motrix_workbench.sim.rendering.renderer import Renderer

        return Renderer(self.visuals, self.links)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "renderer"}


class Pictures:
    """One moment. Each camera renders when it is first read, and once."""

    def __init__(self, cameras: Cameras, find_link_poses: Callable[[], Array]) -> None:
        self._find_link_poses = find_link_poses
        self._cameras, self._size = cameras, cameras.size
        self._chosen = {name: cameras[name] for name in cameras.names}
        self._rendered: dict[str, Picture] = {}

    @cached_property
    def link_poses(self) -> Array:
        """(envs, links, 7): all that another process needs to render this moment."""
        return self._find_link_poses()

    @property
    def images(self) -> Mapping[str, Array]:
        return _ByCamera(self._chosen, lambda camera: self._picture(camera).image)

    @property
    def depth(self) -> Mapping[str, Array]:
        return _ByCamera(self._chosen, lambda camera: self._picture(camera).depth)

    @property
    def segmentation(self) -> Mapping[str, Array]:
        return _ByCamera(self._chosen, lambda camera: self._picture(camera).segmentation)

    @property
    def poses(self) -> Mapping[str, Array]:
        links = self._cameras.links
        return _ByCamera(self._chosen, lambda camera: world_pose(camera, links, self.link_poses))

    def _picture(self, camera: Camera) -> "Picture":
        if camera.name not in self._rendered:
            renderer = self._cameras.renderer
            self._rendered[camera.name] = renderer.render(camera, self.link_poses, self._size)
        return self._rendered[camera.name]


class _ByCamera(Mapping[str, Array]):
    def __init__(self, cameras: dict[str, Camera], read: Callable[[Camera], Array]) -> None:
        self._cameras, self._read = cameras, read

    def __getitem__(self, name: str) -> Array:
        if name not in self._cameras:
            raise KeyError(
                f"the camera {name!r} was not asked for: pass cameras=[{name!r}] to make,"
                f" or --camera {name}"
            )
        return self._read(self._cameras[name])

    def __contains__(self, name: object) -> bool:
        return name in self._cameras

    def __iter__(self) -> Iterator[str]:
        return iter(self._cameras)

    def __len__(self) -> int:
        return len(self._cameras)


def checked_size(size: Any) -> tuple[int, int]:
    sides = np.asarray(size).tolist() if np.ndim(size) == 1 else []
    if len(sides) != 2 or not all(isinstance(n, int) and 0 < n <= LARGEST_SIDE for n in sides):
        raise InputError(
            f"an image size is a height and a width, each 1 to {LARGEST_SIDE} pixels, not {size!r}"
        )
    return sides[0], sides[1]
