"""motrix-workbench --mirror examples/mirror.py:Arm"""

import math
import time


class Arm:
    """Stands for a real arm whose first joint is 0.1 s behind its command."""

    def read(self):
        time.sleep(0.01)  # here, ask your own driver; it may wait
        now = time.monotonic()
        pose = {"joint2": 0.4, "joint4": 1.8, "joint6": 0.9}
        swing = {"joint1": 0.6 * math.sin(now - 0.1), "joint1_command": 0.6 * math.sin(now)}
        return pose | swing  # in rad or m, by joint name; commands are optional
