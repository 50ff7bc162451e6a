"""The safety that every device has: it counts only once seen at rest, and while it is fresh."""

import math
from dataclasses import dataclass, field

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.teleop.device import STALE_AFTER, Device, Reading

_GONE_AFTER = 2.0  # s without a reading; it must then be seen at rest again
_STILL_FOR = 0.3  # s
_TREMOR = 0.02  # rad, or of an opening
_PER_METRE = 4.0  # so a pose may tremble by 5 mm
_NOTHING = Reading()


@dataclass(eq=False)
class Channel:
    """A device as teleop hears it."""

    source: str
    device: Device
    arm: int | None = None  # None drives whichever is jogged
    problem: str = ""  # why it cannot be read
    armed: bool = False  # it was seen at rest, so a stick that lies off centre moves nothing
    yielded: bool = False  # it lay still while another source drove, and waits to be moved
    _latest: Reading = _NOTHING
    _now: float = 0.0
    _seen_at: float = -math.inf
    _moved_at: float = -math.inf
    _place: Array = field(default_factory=lambda: np.zeros(0))

    @property
    def fresh(self) -> bool:
        return self._now <= self._seen_at + STALE_AFTER

    @property
    def gone(self) -> bool:
        return self._now > self._seen_at + _GONE_AFTER

    @property
    def moving(self) -> bool:
        """Whether the place that it gives has just changed."""
        return self._now < self._moved_at + _STILL_FOR

    @property
    def reading(self) -> Reading:
        """What counts now."""
        return self._latest if self.armed and self.fresh else _NOTHING

    @property
    def hindrance(self) -> str:
        """Why it does not count, and what to do about it; or ""."""
        if self.problem:
            return self.problem
        if not self.fresh:
            return "it sends nothing"
        if self.armed:
            return ""
        return "hold it still to start" if self.moving else "let go of it to start"

    def poll(self, now: float) -> list[str]:
        """Returns the buttons that have just gone down."""
        self._now = now
        self.armed &= not self.gone
        try:
            reading, self.problem = self.device.read(), ""
        except OSError as error:
            self.problem, self.armed, self._seen_at = str(error), False, -math.inf
            return []
        if reading is None:
            return []
        self._watch_place(reading)
        before, self._latest, self._seen_at = self._latest, reading, now
        self.armed |= not (reading.jogs or reading.buttons or self.moving)
        return sorted({*reading.buttons} - {*before.buttons}) if self.armed else []

    def _watch_place(self, reading: Reading) -> None:
        if not reading.leads:
            return
        pose, joints = np.array(reading.pose or ()), (reading.joints or {}).values()
        place = np.array([*_PER_METRE * pose[:3], *2 * pose[3:], *joints, reading.opening or 0])
        comparable = place.shape == self._place.shape and not self.gone
        if not comparable or np.abs(place - self._place).max() > _TREMOR:
            self._place, self._moved_at, self.yielded = place, self._now, False
