"""Shapes to draw. This imports no engine, so that a panel's process need not load one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from motrix_workbench import assets
from motrix_workbench.controllers.arrays import Array

LAST_VISIBLE_GROUP = 2  # as in MuJoCo's viewer


@dataclass(frozen=True, kw_only=True)
class Visual:
    """One shape, in the frame of its link."""

    name: str = ""  # of its geom
    link: str | None  # None for the world
    shape: Literal["box", "sphere", "capsule", "cylinder", "ellipsoid", "plane", "mesh"]
    size: Array  # MJCF half sizes
    transform: Array  # (4, 4) from the shape or mesh to the link, with a mesh's scale
    rgba: tuple[float, float, float, float] | None  # None keeps a mesh's own colours
    mesh: Path | tuple[Array, Array] | None = None  # a file, or vertices and faces
    texture: Path | Array | None = None  # a file, or uint8 (height, width, 3); `rgba` tints it
    uv: Array | None = None  # (faces, 3, 2) of a mesh given as arrays; v runs up the texture
    tile: tuple[float, float] = (1.0, 1.0)  # m that the texture covers, on a shape with no uv
    visible: bool = True  # part of the robot's looks
    collides: bool = False  # a mesh that does is convex, and given as arrays
    mask: tuple[int, int] = (-1, -1)  # contype and conaffinity: two collide if they share a bit


def table_top(height: float, size: Array) -> Visual:
    """The looks of the floor that a file without one is given."""
    transform = np.eye(4)
    transform[2, 3] = height
    return Visual(
        name="floor",
        link=None,
        shape="plane",
        size=size,
        transform=transform,
        rgba=(1.0, 1.0, 1.0, 1.0),
        texture=assets.WOOD,
        tile=(0.8, 0.8),
        collides=True,
    )
