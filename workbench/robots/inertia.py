"""Repairs of masses and inertias that no real body has. Sound ones are left as they are."""

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.engine import msd
from motrix_workbench.robots.document import Element, as_text, number, numbers, remove
from motrix_workbench.robots.frames import quat_from_matrix
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import Tree

SMALL_MASS = 0.01  # kg
SMALL_RADIUS = 0.01  # m, of gyration
_FULL = np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])  # from MJCF's fullinertia to the matrix


def repair_inertials(root: Element, repairs: Repairs) -> None:
    """Make every <inertial> possible. This works on the XML because the engine's parser checks."""
    for inertial in root.findall("worldbody//inertial"):
        link = next(inertial.iterancestors()).get("name", "an unnamed link")
        mass = number(inertial, "mass")
        if not 0 <= mass < np.inf:
            remove(inertial)
            repairs.add("Dropped masses that are negative or infinite", link)
            continue
        full = "fullinertia" in inertial.attrib
        if full:
            matrix = numbers(inertial, "fullinertia", *[0] * 6)[_FULL]
            moments, axes = np.linalg.eigh(np.nan_to_num(matrix, posinf=0, neginf=0))
        else:
            moments = np.nan_to_num(numbers(inertial, "diaginertia", 0, 0, 0), posinf=0, neginf=0)
        if mass == 0:
            moments = np.zeros(3)
        elif moments.min() <= 0 or 2 * moments.max() > moments.sum() * (1 + 1e-4):
            moments = np.maximum(moments, mass * SMALL_RADIUS**2)
            repairs.add("Corrected inertias that no real body has", link)
        # No principal moment may exceed the sum of the others, not even by rounding.
        shortfall = max(0, 2.00001 * moments.max() - moments.sum())
        moments[np.argsort(moments)[:2]] += shortfall / 2
        inertial.set("diaginertia", as_text(moments))
        if full:
            del inertial.attrib["fullinertia"]
            w_first = numbers(inertial, "quat", 1, 0, 0, 0)
            turn = quat_from_matrix(axes * np.linalg.det(axes))
            inertial.set(
                "quat", as_text(np.roll(rotations.multiply(np.roll(w_first, -1), turn), 1))
            )


def give_mass(tree: Tree, repairs: Repairs) -> None:
    """Give a small mass to each moving link that has none, in itself or fixed to it."""
    for name, link in tree.links.items():
        if link.joints and not any(_has_mass(tree, part) for part in tree.rigid_with(name)):
            weigh_lightly(link)
            repairs.add(f"Gave {SMALL_MASS * 1000:g} g to moving links without a mass", name)


def weigh_lightly(link: msd.Link) -> None:
    link.inertial.mass = SMALL_MASS
    link.inertial.pos = np.zeros(3, np.float32)
    link.inertial.diag_inertia = np.full(3, SMALL_MASS * SMALL_RADIUS**2, np.float32)


def _has_mass(tree: Tree, name: str) -> bool:
    mass = tree.links[name].inertial.mass
    return mass > 0 if mass is not None else bool(tree.weighed_geoms(name))
