"""Shapes to draw. This imports no engine, so that a panel's process need not load one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from motrix_workbench.controllers.arrays import Array


@dataclass(frozen=True, kw_only=True)
class Visual:
    """One shape, in the frame of its link."""

    link: str | None  # None for the world
    shape: Literal["box", "sphere", "capsule", "cylinder", "ellipsoid", "plane", "mesh"]
    size: Array  # MJCF half sizes
    transform: Array  # (4, 4) from the shape or mesh to the link, with a mesh's scale
    rgba: tuple[float, float, float, float] | None  # None keeps a mesh's own colours
    mesh: Path | tuple[Array, Array] | None = None  # a file, or vertices and faces
    texture: Path | None = None
    visible: bool = True  # part of the robot's looks
    collides: bool = False
