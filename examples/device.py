"""A device of your own: motrix-workbench --device examples/device.py:Circles,radius=0.08"""

import math
import time

from motrix_workbench.deciders.teleop import Reading


class Circles:
    """Stands for a hand tracker. It lies still for a second, and then draws circles."""

    def __init__(self, radius="0.05"):  # open your hardware here; raise OSError if it is not there
        self.radius, self.start = float(radius), time.monotonic() + 1

    def read(self):  # it has a process of its own, so it may wait
        angle = max(time.monotonic() - self.start, 0)
        x, y = self.radius * math.cos(angle), self.radius * math.sin(angle)
        return Reading(pose=(x, y, 0, 0, 0, 0, 1), opening=1)  # or twist=, joints=, buttons=
