"""Colours that the scene, the page and the terminal share."""

import numpy as np

from motrix_workbench.controllers.arrays import Array

Colour = tuple[int, int, int]

JOINTS: tuple[Colour, ...] = (
    (255, 107, 107),
    (255, 169, 77),
    (250, 224, 90),
    (105, 219, 124),
    (59, 208, 219),
    (110, 150, 255),
    (208, 130, 255),
    (247, 140, 190),
    (190, 170, 140),
    (173, 181, 189),
)
WHITE = (240, 242, 245)
FAINT = (125, 133, 148)
RED = (255, 80, 80)
ORANGE = (255, 140, 50)
YELLOW = (250, 210, 70)
GREEN = (70, 215, 130)
CYAN = (70, 200, 240)
VIOLET = (185, 130, 255)
PINK = (255, 110, 190)


def of_joints(joints: Array) -> Array:
    return np.array(JOINTS)[joints % len(JOINTS)]


def ramp(fractions: Array, *stops: Colour) -> Array:
    """Colours, (..., 3), that pass through `stops` as the fractions go from 0 to 1."""
    places = np.linspace(0, 1, len(stops))
    channels = [np.interp(fractions, places, channel) for channel in zip(*stops, strict=True)]
    return np.stack(channels, axis=-1).astype(np.uint8)
