"""What a device is."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from motrix_workbench.deciders.teleop.bindings import BUTTONS
from motrix_workbench.errors import InputError, unknown

STALE_AFTER = 0.2  # s without a reading


@dataclass(frozen=True, kw_only=True)
class Reading:
    """A device's state. Give the parts that it has.

    Attributes:
        twist: Along x, y and z and then about them, each from -1 to 1: a share of `teleop.speed`
            or `teleop.spin`, in the axes of `teleop.frame`. It must be exactly zero at rest.
        pose: A position in m and an xyzw quaternion. The tool moves and turns as this has since
            the device engaged, so its origin does not matter.
        joints: Positions in rad or m, by joint name. An arm whose joints are all there follows
            them; any other follows `pose`.
        grip: The gripper's rate, where 1 opens and -1 closes.
        opening: The gripper's opening, from 0 (closed) to 1.
        buttons: The functions that are held, such as "toggle_grip", "clutch" or "record".
    """

    twist: Sequence[float] = (0.0,) * 6
    pose: Sequence[float] | None = None
    joints: Mapping[str, float] | None = None
    grip: float = 0.0
    opening: float | None = None
    buttons: Collection[str] = frozenset()

    def __post_init__(self) -> None:
        """Checks each part and copies it, since a device may go on to change its own arrays."""
        parts = vars(self)
        parts["twist"] = _numbers("twist", self.twist, 6)
        (parts["grip"],) = _numbers("grip", [self.grip], 1)
        if self.opening is not None:
            (parts["opening"],) = _numbers("opening", [self.opening], 1)
        if self.pose is not None:
            pose = _numbers("pose", self.pose, 7)
            if (length := math.hypot(*pose[3:])) < 1e-6:
                raise InputError("a reading's pose needs an xyzw quaternion that is not zero")
            parts["pose"] = (*pose[:3], *(part / length for part in pose[3:]))
        if self.joints is not None:
            if not isinstance(self.joints, Mapping):
                raise InputError("a reading's joints must be a dict of positions by joint name")
            positions = _numbers("joints", list(self.joints.values()), len(self.joints))
            parts["joints"] = dict(zip(map(str, self.joints), positions, strict=True))
        parts["buttons"] = frozenset(self.buttons)
        for button in self.buttons:
            if button not in BUTTONS:
                raise unknown("button", button, BUTTONS)

    @property
    def jogs(self) -> bool:
        return any(self.twist) or self.grip != 0

    @property
    def leads(self) -> bool:
        """Whether it gives a place to be at."""
        return any(part is not None for part in (self.pose, self.joints, self.opening))


class Device(Protocol):
    """Any class with `read`. Its constructor gets the flag's options as strings.

    If either raises `OSError`, the device counts as unplugged: the panels show the message, its
    `close` is called if it has one, and it is made anew every second.
    """

    def read(self) -> Reading | None:
        """The present state, or None if there is no news. It may wait for the hardware."""


def shaped(axes: Sequence[float], dead_zone: float) -> list[float]:
    """Zero inside a round dead zone, continuous at its edge, and gentle near it."""
    length = math.hypot(*axes)
    if length <= dead_zone:
        return [0.0] * len(axes)
    level = min((length - dead_zone) / (1 - dead_zone), 1.0)
    return [axis * (0.4 * level + 0.6 * level**3) / length for axis in axes]


def _numbers(name: str, values: Sequence[float], count: int) -> tuple[float, ...]:
    array = np.asarray(values, float)
    if array.shape != (count,) or not (np.abs(array) < 1e9).all():
        wanted = "a finite number" if count == 1 else f"{count} finite numbers"
        raise InputError(f"a reading's {name} must be {wanted}, not {array.tolist()}")
    return tuple(array.tolist())
