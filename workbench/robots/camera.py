"""A pinhole camera, as plain data. This imports no engine."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import InputError
from motrix_workbench.robots import frames

Pose = tuple[float, float, float, float, float, float, float]

UP = np.array([0.0, 0.0, 1.0])
_HALF_TURN_ABOUT_X = np.array([1.0, 0.0, 0.0, 0.0])  # from MJCF's camera axes to ours


@dataclass(frozen=True, kw_only=True)
class Camera:
    """A camera with square pixels. Its z points along the view, x right and y down, as in OpenCV.

    Args:
        pose: Position in m, then an xyzw quaternion, in the frame of `link`.
        fovy: The vertical field of view, in rad. A wider picture shows more to the sides.
        link: What carries it, or None for the world.
        shift: From the picture's middle to the optical axis, right and down, in picture heights.
        turns: False makes it follow only the link's position; `pose` is then along world axes.
        target: A link that it stays aimed at, upright, whatever the quaternion says.
    """

    name: str
    pose: Pose
    fovy: float = 0.8
    link: str | None = None
    shift: tuple[float, float] = (0.0, 0.0)
    turns: bool = True
    target: str | None = None

    def __post_init__(self) -> None:
        pose = np.asarray(self.pose, float)
        if not (0 < len(self.name) <= 200 and self.name.isprintable()):
            raise InputError(f"a camera needs a name of 1 to 200 characters, not {self.name!r}")
        if pose.shape != (7,) or not np.isfinite([*pose, *self.shift]).all() or not pose[3:].any():
            raise InputError(f"camera {self.name!r}: a pose is a position and an xyzw quaternion")
        if not 0 < self.fovy < np.pi:
            raise InputError(f"camera {self.name!r}: fovy is in rad, below π, not {self.fovy}")
        object.__setattr__(self, "pose", tuple(pose.tolist()))
        object.__setattr__(self, "shift", tuple(map(float, self.shift)))
        object.__setattr__(self, "fovy", float(self.fovy))

    @classmethod
    def looking(cls, name: str, eye: ArrayLike, at: ArrayLike, **fields: Any) -> "Camera":
        """An upright camera at the point `eye`, aimed at the point `at`. Both are (3,), in m."""
        position = np.asarray(eye, float)
        turn = frames.quat_from_matrix(facing(np.asarray(at) - position))
        return cls(name=name, pose=as_pose(position, turn), **fields)

    def intrinsics(self, size: tuple[int, int]) -> Array:
        """The (3, 3) matrix K for a picture of (height, width). Pixel centres are whole numbers."""
        height, width = size
        focal = height / 2 / np.tan(self.fovy / 2)
        x, y = (np.array([width, height]) - 1) / 2 + height * np.array(self.shift)
        return np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])


def facing(direction: Array, up: Array = UP) -> Array:
    """The axes, as columns of (..., 3, 3), of a camera that looks that way."""
    ahead = frames.unit(direction)
    right = np.cross(ahead, up)
    right = frames.unit(np.where(rotations.norm(right) > 1e-6, right, np.cross(ahead, [0, 1, 0])))
    return np.stack([right, np.cross(ahead, right), ahead], axis=-1)


def as_pose(position: Array, quat_xyzw: Array) -> Pose:
    x, y, z, qx, qy, qz, qw = np.concatenate([position, quat_xyzw]).tolist()
    return x, y, z, qx, qy, qz, qw


def file_cameras(model: Any) -> tuple[Camera, ...]:
    """The perspective cameras of a compiled MuJoCo model."""
    import mujoco

    modes, cameras = mujoco.mjtCamLight, []
    for index in np.flatnonzero(model.cam_projection == 0):
        body, mode = model.cam_bodyid[index], modes(model.cam_mode[index])
        position, quat = model.cam_pos[index], np.roll(model.cam_quat[index], -1)
        tracks = mode in (modes.mjCAMLIGHT_TRACK, modes.mjCAMLIGHT_TRACKCOM)
        if tracks:
            position = model.cam_pos0[index]
            quat = frames.quat_from_matrix(model.cam_mat0[index].reshape(3, 3))
        aims = mode in (modes.mjCAMLIGHT_TARGETBODY, modes.mjCAMLIGHT_TARGETBODYCOM)
        target = model.cam_targetbodyid[index]
        sensor_height = model.cam_sensorsize[index, 1] or np.inf
        left, up = (model.cam_intrinsic[index, 2:] / sensor_height).tolist()
        cameras.append(
            Camera(
                name=model.camera(index).name or f"camera_{index}",
                pose=as_pose(position, rotations.multiply(quat, _HALF_TURN_ABOUT_X)),
                fovy=float(np.radians(model.cam_fovy[index])),
                link=model.body(body).name if body else None,
                shift=(-left, -up),
                turns=not tracks,
                target=model.body(target).name if aims and target > 0 else None,
            )
        )
    return tuple(cameras)
