"""A place to send an arm to, as a person types it and as a preset keeps it."""

import math
import re
from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import InputError

FORMS = "x y z in m, then any roll pitch yaw in degrees; or “joints” and one value for each"
_PLACE = re.compile(r"\s*(?:arm\s*(\d{1,3})\s*:)?\s*(joints\b:?)?(.*)", re.IGNORECASE | re.DOTALL)
_FARTHEST = 1000.0  # m or rad


@dataclass(frozen=True, kw_only=True)
class Place:
    arm: int | None = None  # None is the one that the keys drive
    pos: Array | None = None
    quat_xyzw: Array | None = None  # None keeps the tool's turn
    joint_pos: Array | None = None


def read_place(text: str) -> Place:
    """`[arm N:] x y z [roll pitch yaw | qx qy qz qw]`, or `[arm N:] joints q1 q2 …`.

    Commas and brackets may stand between the numbers, as in a printed array.
    """
    match = _PLACE.fullmatch(text.replace("−", "-"))
    assert match
    arm = int(match[1]) - 1 if match[1] else None
    try:
        numbers = np.array(re.findall(r"[^\s,;()\[\]°]+", match[3]), float)
    except ValueError:
        raise InputError(f"{text!r} is no place; give {FORMS}") from None
    if not (np.abs(numbers) < _FARTHEST).all():
        raise InputError(f"{text!r} has a number that is not within ±{_FARTHEST:g}")
    if match[2]:
        return Place(arm=arm, joint_pos=numbers)
    pos, turn = numbers[:3], numbers[3:]
    if len(numbers) == 3:
        return Place(arm=arm, pos=pos)
    if len(numbers) == 6:
        return Place(arm=arm, pos=pos, quat_xyzw=_from_angles(np.radians(turn)))
    if len(numbers) == 7 and abs(np.linalg.norm(turn) - 1) < 0.02:
        return Place(arm=arm, pos=pos, quat_xyzw=turn / np.linalg.norm(turn))
    if len(numbers) == 7:
        raise InputError(
            "the last four numbers are no unit quaternion; begin with “joints” for those"
        )
    raise InputError(f"{text!r} has {len(numbers)} numbers; give {FORMS}")


def spell_pose(pose: Array) -> str:
    """Of a position and an xyzw quaternion, (7,)."""
    angles = np.degrees(_to_angles(pose[3:])).round(1)
    angles[angles == -180] = 180  # or a hand that points down would flicker between the two
    return " ".join([*(f"{x:z.4f}" for x in pose[:3]), *(f"{angle:z.1f}" for angle in angles)])


def spell_joints(joint_pos: Array) -> str:
    return "joints " + " ".join(f"{value:z.4f}" for value in joint_pos)


def _from_angles(roll_pitch_yaw: Array) -> Array:
    """About the world's x, y and z in turn, as in a URDF."""
    roll, pitch, yaw = rotations.from_rotvec(np.diag(roll_pitch_yaw))
    return rotations.multiply(yaw, rotations.multiply(pitch, roll))


def _to_angles(quat_xyzw: Array) -> tuple[float, float, float]:
    """The yaw is taken out first, which keeps the other two right at a pitch of 90°."""
    matrix = rotations.to_matrix(quat_xyzw)
    yaw = math.atan2(matrix[1, 0], matrix[0, 0])
    rest = rotations.to_matrix(rotations.from_rotvec(np.array([0, 0, -yaw]))) @ matrix
    return math.atan2(-rest[1, 2], rest[1, 1]), math.atan2(-rest[2, 0], rest[0, 0]), yaw
