"""Pushing is the same from every side, so the push policy sees and acts in a frame whose x axis
leads from the fingertips to the block. Both turns become part of the exported graph."""

import torch
from torch import Tensor

# The observation's first terms, in this order: three vectors, then the block's yaw.
TERMS = ("tips_to_object", "object_to_goal", "pointing", "object_yaw")


def observed(obs: Tensor) -> Tensor:
    """Observations in the facing frame."""
    cos, sin = _heading(obs)
    vectors = [_turned(obs[:, start : start + 3], cos, -sin) for start in (0, 3, 6)]
    for _ in range(2):  # the yaw term is the sine, then the cosine, of four times the angle
        cos, sin = cos * cos - sin * sin, 2 * sin * cos
    return torch.cat([*vectors, _turned(obs[:, 9:], cos, sin)], dim=1)


def in_world(actions: Tensor, obs: Tensor) -> Tensor:
    """Actions of the facing frame, for world-frame observations."""
    return _turned(actions, *_heading(obs))


def _heading(obs: Tensor) -> tuple[Tensor, Tensor]:
    x, y = obs[:, :1], obs[:, 1:2]
    distance = (x * x + y * y + 1e-12).sqrt()
    return x / distance, y / distance


def _turned(rows: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Turn the first two columns, and keep the rest."""
    x, y = rows[:, :1], rows[:, 1:2]
    return torch.cat([cos * x - sin * y, sin * x + cos * y, rows[:, 2:]], dim=1)
