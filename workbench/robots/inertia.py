"""Repairs of masses and inertias that no real body has. Sound ones are left as they are."""

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.robots import frames
from motrix_workbench.robots.document import Element, as_text, number, numbers
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import Tree

NO_MASS = 1e-10  # kg; less than this only keeps MuJoCo's compiler from refusing a link
SMALL_MASS = 0.01  # kg
SMALL_RADIUS = 0.01  # m, of gyration
_PLACE = ("pos", "quat", "euler", "axisangle", "xyaxes", "zaxis")
_FULL = np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])  # from MJCF's fullinertia to the matrix


def repair_inertials(root: Element, repairs: Repairs) -> None:
    """Make every <inertial> possible. This works on the XML because MuJoCo refuses the others."""
    mends_itself = root.xpath("compiler[@balanceinertia='true' or @boundinertia > 0]")
    for inertial in root.findall("worldbody//inertial"):
        body = next(inertial.iterancestors("body"), root)
        link, mass = body.get("name", "an unnamed link"), number(inertial, "mass")
        inertial.set("pos", inertial.get("pos", "0 0 0"))
        if not 0 <= mass < np.inf:
            repairs.change("Dropped masses that no real body has, in kg", link, mass, 0)
            inertial.set("mass", as_text(mass := 0))
        stated, axes = _principal(inertial)
        moments = stated if mass else np.zeros(3)
        # A point mass is fine on a link that is fixed to another.
        turns = body.find("joint") is not None or body.find("freejoint") is not None
        if mass and (moments.min() < 0 or (moments.min() == 0 and turns)):
            moments = np.maximum(moments, mass * SMALL_RADIUS**2)
        # No principal moment may exceed the sum of the others, not even by rounding.
        if (excess := 2 * moments.max() - moments.sum()) > 0:
            moments = moments + (excess / 2 + 1e-7 * moments.max()) * (moments < moments.max())
        if mends_itself and axes is None and stated.min() >= 0:
            continue
        if mass and not np.allclose(moments, stated, rtol=1e-4, atol=0):
            repairs.change(
                "Corrected inertias that no real body has, in kg m²", link, stated, moments
            )
        inertial.attrib.pop("fullinertia", "")
        inertial.set("diaginertia", as_text(moments))
        if axes is not None:
            # The matrix was in the axes that the element names, so a frame takes those over.
            place = {k: inertial.attrib.pop(k) for k in _PLACE if k in inertial.attrib}
            inertial.addprevious(frame := inertial.makeelement("frame", place))
            frame.append(inertial)
            inertial.attrib.update({"pos": "0 0 0", "quat": as_text(np.roll(axes, 1))})


def _principal(inertial: Element) -> tuple[Array, Array | None]:
    """The moments, and the quaternion of their axes if the element gives a whole matrix."""
    if "fullinertia" not in inertial.attrib:
        return np.nan_to_num(numbers(inertial, "diaginertia", 0, 0, 0), posinf=0, neginf=0), None
    matrix = numbers(inertial, "fullinertia", *[0] * 6)[_FULL]
    moments, axes = np.linalg.eigh(np.nan_to_num(matrix, posinf=0, neginf=0))
    return moments, frames.quat_from_matrix(axes * np.linalg.det(axes))


def give_mass(tree: Tree, repairs: Repairs) -> None:
    """Give a small mass to each moving link that has none, in itself or fixed to it."""
    for name, link in tree.links.items():
        moves = link.joints or (name in tree.bodies and tree.bodies[name].free)
        if moves and not any(tree.links[part].inertial.mass for part in tree.rigid_with(name)):
            weigh_lightly(link)
            repairs.change("Weighted moving links without a mass, in kg", name, 0, SMALL_MASS)


def weigh_lightly(link: msd.Link) -> None:
    link.inertial.mass = SMALL_MASS
    link.inertial.pos = np.zeros(3, np.float32)
    link.inertial.diag_inertia = np.full(3, SMALL_MASS * SMALL_RADIUS**2, np.float32)
