"""A shape's triangles, for a panel that points at it or draws its outline."""

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots.visual import Visual


def triangles(visual: Visual) -> Array:
    """(faces, 3, 3) in its link's frame. There are none if its file cannot be read."""
    from motrix_workbench.sim.rendering.surfaces import surfaces  # slow to import

    try:
        return np.concatenate([surface.points for surface in surfaces(visual)])
    except Exception:  # each format's reader fails in its own way, and the page's log says how
        return np.zeros((0, 3, 3))
