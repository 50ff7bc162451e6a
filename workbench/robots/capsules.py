"""The engine gives a capsule the right mass, but several times its moments of inertia."""

import numpy as np

from motrix_workbench.engine import msd
from motrix_workbench.robots.tree import Tree


def weigh_capsules(tree: Tree) -> None:
    """Move each capsule's mass to an unseen box with the moments that the capsule should have."""
    for name, link in tree.links.items():
        for geom in tree.weighed_geoms(name):
            if geom.shape == msd.ShapeType.Capsule:
                link.geoms.append(_equivalent_box(geom))
                geom.inertial.mass = 0.0


def _equivalent_box(capsule: msd.Geometry) -> msd.Geometry:
    radius, half = capsule.size[:2]
    tube, ball = 2 * np.pi * radius**2 * half, 4 / 3 * np.pi * radius**3
    # The means of x² and z² over the volume. For a box, each is a third of its half size squared.
    across = (tube * radius**2 / 4 + ball * radius**2 / 5) / (tube + ball)
    along = (tube * half**2 / 3 + ball * (half**2 + 0.75 * half * radius + radius**2 / 5)) / (
        tube + ball
    )
    box, mass = msd.Geometry(), capsule.inertial.mass
    box.shape, box.size = msd.ShapeType.Box, np.sqrt(3 * np.array([across, across, along])).tolist()
    box.position, box.orientation = capsule.position, capsule.orientation
    box.inertial.mass = capsule.physics_material.density * (tube + ball) if mass is None else mass
    box.collision_mask.collide_group = box.collision_mask.collide_with = 0
    return box
