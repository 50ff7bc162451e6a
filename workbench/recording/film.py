"""Pictures of recorded moments. A recording keeps states, so any camera can look at it later."""

from collections.abc import Sequence

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import Env
from motrix_workbench.recording.migration import Fitter
from motrix_workbench.recording.moment import Moment
from motrix_workbench.recording.reader import Recording
from motrix_workbench.recording.verify import rebuild
from motrix_workbench.robots.camera import Camera


class Film:
    """Call it with a moment, for each camera's uint8 RGB picture, (height, width, 3), by name.

    Args:
        cameras: Names or new cameras. The default is the recorded run's, or else `front`.
        size: (height, width). The default is the recorded run's.
        env: From `rebuild`, for a recording whose task or robot has to be named.
    """

    def __init__(
        self,
        recording: Recording,
        cameras: Sequence[str | Camera] = (),
        size: tuple[int, int] | None = None,
        *,
        env: Env | None = None,
    ) -> None:
        self._env = env or rebuild(recording)
        self.cameras = self._env.cameras
        self.cameras.choose(cameras or self.cameras.names or ["front"], size)
        self._fitted = Fitter(self._env, recording.header)
        self._last: tuple[Moment, dict[str, Array]] | None = None

    def __call__(self, moment: Moment) -> dict[str, Array]:
        if self._last is None or self._last[0] is not moment:  # one step's end starts the next
            link_poses = self._env.kinematics.link_poses(self._fitted(moment).snapshot["dof_pos"])
            images = self.cameras.at(link_poses).images
            self._last = moment, {name: batch[0] for name, batch in images.items()}
        return self._last[1]
