"""All of a scene's textures in one array, each at every size down to a single texel."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from motrix_workbench.controllers.arrays import Array

_FINEST = 10  # a level's number is the log2 of its side
LEVELS = _FINEST + 1


class Atlas:
    """Texture 0 is plain white; the images follow in their order."""

    def __init__(self, images: Sequence[Image.Image]) -> None:
        levels: list[Array] = [np.full((1, 1, 4), 255, np.uint8)]
        places = [0] * LEVELS
        for image in images:
            finest = min((max(image.size) - 1).bit_length(), _FINEST)
            places += [len(levels) + min(level, finest) for level in range(LEVELS)]
            upright = image.convert("RGB").transpose(Image.Transpose.FLIP_TOP_BOTTOM)
            for side in 2 ** np.arange(finest + 1):
                level = upright.resize((side, side), Image.Resampling.BOX)
                levels.append(np.asarray(level.convert("RGBA")))
        sides = np.array([len(level) for level in levels], np.int32)
        self._texels = np.concatenate([level.ravel() for level in levels]).view(np.uint32)
        self._starts = (np.cumsum(sides**2) - sides**2).astype(np.int32)[places]
        self._sides = sides[places]

    def sample(self, texture: Array, uv: Array, area: Array) -> Array:
        """RGB, uint8 (3, ...), at uv (2, ...), from the level that suits a pixel's `area` in uv."""
        level = np.clip(0.8 - 0.5 * np.log2(area + 1e-20), 0, _FINEST).astype(np.int32)
        entry = texture * LEVELS + level
        side = self._sides.take(entry)
        column, row = np.floor(uv * side.astype(np.float32)).astype(np.int32) & (side - 1)
        texels = self._texels.take(self._starts.take(entry) + row * side + column)
        return np.moveaxis(texels[..., None].view(np.uint8), -1, 0)[:3].copy()
