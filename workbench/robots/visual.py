"""Shapes to draw. This imports no engine, so that a panel's process need not load one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from motrix_workbench import assets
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
    texture: Path | Array | None = None  # a file, or uint8 (height, width, 3); `rgba` tints it
    uv: Array | None = None  # (faces, 3, 2) of a mesh given as arrays; v runs up the texture
    tile: tuple[float, float] = (1.0, 1.0)  # m that the texture covers, on a shape with no uv
    visible: bool = True  # part of the robot's looks
    collides: bool = False


def table_top(height: float, size: Array) -> Visual:
    """The looks of the floor that a file without one is given."""
    transform = np.eye(4)
    transform[2, 3] = height
    return Visual(
        link=None,
        shape="plane",
        size=size,
        transform=transform,
        rgba=(1.0, 1.0, 1.0, 1.0),
        texture=assets.WOOD,
        tile=(0.8, 0.8),
        collides=True,
    )


def texturing(model: Any, geom: int) -> dict[str, Any]:
    """A visual's `texture`, `tile` and `uv`, for a geom of a compiled MuJoCo model."""
    import mujoco  # type: ignore[import-untyped]

    material = model.geom_matid[geom]
    if material < 0:
        return {}
    roles = [mujoco.mjtTextureRole.mjTEXROLE_RGB, mujoco.mjtTextureRole.mjTEXROLE_RGBA]
    texture = model.mat_texid[material, np.array(roles, int)].max()
    if texture < 0:
        return {}
    pixels = model.tex(texture).data
    if model.tex_type[texture] != int(mujoco.mjtTexture.mjTEXTURE_2D):
        pixels = pixels[: pixels.shape[1]]  # the first of a cube's six faces
    pixels = np.broadcast_to(pixels[..., :3], (*pixels.shape[:2], 3)).copy()

    half = model.geom_size[geom, :2]
    half = np.where(half > 0, half, half[0] or 1.0)
    repeat = np.where(model.mat_texrepeat[material] > 0, model.mat_texrepeat[material], 1)
    tile = 2 * (1.0 if model.mat_texuniform[material] else half) / repeat
    uv, mesh = None, model.geom_dataid[geom]
    is_mesh = model.geom_type[geom] == int(mujoco.mjtGeom.mjGEOM_MESH)
    if is_mesh and model.mesh_texcoordadr[mesh] >= 0:
        corners = model.mesh_facetexcoord[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        uv = model.mesh_texcoord[model.mesh_texcoordadr[mesh] + corners] * repeat * (1, -1) + (0, 1)
    return {"texture": pixels, "tile": tuple(tile.tolist()), "uv": uv}
