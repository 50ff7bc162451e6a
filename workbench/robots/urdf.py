"""URDF's links and joints, written as MJCF, so that all later steps serve both formats.

MuJoCo's own URDF reader drops speed limits, and refuses many files that ROS opens.
"""

from collections import defaultdict

import numpy as np
from lxml import etree

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import ModelError
from motrix_workbench.robots.document import (
    Element,
    add,
    check_size,
    number,
    numbers,
)
from motrix_workbench.robots.frames import unit
from motrix_workbench.robots.packages import Packages
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import unused_name
from motrix_workbench.robots.urdf_shapes import UrdfShapes, origin

SPEED_LIMIT = "speed_limit:"  # the start of a <numeric>'s name; the rest names the joint
_KINDS = {"revolute": "hinge", "continuous": "hinge", "prismatic": "slide"}


def urdf_to_mjcf(robot: Element, packages: Packages, repairs: Repairs) -> Element:
    return _Converter(robot, packages, repairs).mjcf


class _Converter:
    def __init__(self, robot: Element, packages: Packages, repairs: Repairs) -> None:
        self.repairs = repairs
        self.mjcf = etree.Element("mujoco")
        add(self.mjcf, "compiler", angle="radian", autolimits="true")
        self.shapes = UrdfShapes(robot, add(self.mjcf, "asset"), packages, repairs)
        world = add(self.mjcf, "worldbody")
        self.equality, self.custom = add(self.mjcf, "equality"), add(self.mjcf, "custom")
        self.links = self._links(robot)
        self.joints: dict[str, Element] = {}  # those that move, by their name in the MJCF
        self.joints_from: dict[str, list[Element]] = defaultdict(list)
        self.children: set[str] = set()
        for joint in robot.iterfind("joint"):
            self._connect(joint)

        roots = [name for name in self.links if name not in self.children]
        reached = sum(self._add_link(world, root, None, depth=1) for root in roots)
        if reached < len(self.links):
            raise ModelError("its joints form a loop, and a URDF must be a tree")
        self._couple_mimics()
        if ignored := sorted({str(e.tag) for e in robot} - {"link", "joint", "material"}):
            repairs.add(
                "Left out what the URDF says for other programs", *map("<{}>".format, ignored)
            )

    def _links(self, robot: Element) -> dict[str, Element]:
        links: dict[str, Element] = {}
        for link in robot.iterfind("link"):
            if links.setdefault(link.get("name", ""), link) is not link:
                self.repairs.add("Used the first of links with one name", link.get("name", ""))
        if not links:
            raise ModelError("the URDF has no links")
        check_size(links=len(links))
        return links

    def _connect(self, joint: Element) -> None:
        name, parent, child = joint.get("name", ""), _end(joint, "parent"), _end(joint, "child")
        if parent == "world":  # files often leave this link undeclared
            self.links.setdefault(parent, etree.Element("link"))
        for link in (parent, child):
            if link not in self.links:
                raise ModelError(
                    f"the joint {name!r} names the link {link!r}, which does not exist"
                )
        if child in self.children:
            self.repairs.add("Left out joints to links that already have a parent", name)
            return
        self.children.add(child)
        self.joints_from[parent].append(joint)

    def _add_link(self, parent: Element, name: str, joint: Element | None, depth: int) -> int:
        """Add a link and all beyond it, and count them."""
        check_size(depth=depth)
        link = self.links[name]
        # MJCF keeps "world" for itself.
        label = unused_name("world_link", self.links) if name == "world" else name
        body = add(parent, "body", name=label, **origin(joint))
        if joint is not None:
            self._add_joint(body, joint)
        if (inertial := link.find("inertial")) is not None:
            moments = inertial.find("inertia")
            full = [number(moments, f"i{axes}") for axes in ("xx", "yy", "zz", "xy", "xz", "yz")]
            mass = number(inertial.find("mass"), "value")
            add(body, "inertial", mass=mass, fullinertia=full, **origin(inertial))
        self.shapes.add_to(body, link)
        joints = self.joints_from[name]
        return 1 + sum(self._add_link(body, _end(j, "child"), j, depth + 1) for j in joints)

    def _add_joint(self, body: Element, joint: Element) -> None:
        name, kind = joint.get("name", ""), joint.get("type")
        axis = numbers(joint.find("axis"), "xyz", 1, 0, 0)
        if kind == "fixed":
            return
        if kind == "floating":
            self.repairs.add("Pinned the floating base in place", body.get("name", ""))
            return
        if not axis.any():
            raise ModelError(f"the axis of the joint {name!r} has no direction")
        if kind == "planar":
            for suffix, direction in zip(("x", "y"), _plane(unit(axis)), strict=True):
                add(body, "joint", name=f"{name}_{suffix}", type="slide", axis=direction)
            add(body, "joint", name=f"{name}_turn", axis=unit(axis))
            return
        if kind not in _KINDS:
            raise ModelError(f"the joint {name!r} has the unknown type {kind!r}")
        if name in self.joints:
            unique = unused_name(name, self.joints)
            self.repairs.add("Renamed parts whose name was taken", f"{name} to {unique}")
            name = unique
        self.joints[name] = joint

        limit, dynamics = joint.find("limit"), joint.find("dynamics")
        lower, upper = number(limit, "lower"), number(limit, "upper")
        if kind != "continuous" and lower >= upper:
            self.repairs.add("Freed joints whose limits leave them no room", name)
        effort = number(limit, "effort")
        add(
            body,
            "joint",
            name=name,
            type=_KINDS[kind],
            axis=unit(axis),
            range=(lower, upper) if kind != "continuous" and lower < upper else None,
            actuatorfrcrange=(-effort, effort) if effort > 0 else None,
            damping=max(number(dynamics, "damping"), 0),
            frictionloss=max(number(dynamics, "friction"), 0),
        )
        add(self.custom, "numeric", name=SPEED_LIMIT + name, data=number(limit, "velocity"))

    def _couple_mimics(self) -> None:
        for name, joint in self.joints.items():
            if (mimic := joint.find("mimic")) is None:
                continue
            if (leader := mimic.get("joint")) not in self.joints or leader == name:
                self.repairs.add("Left uncoupled the joints that mimic no moving joint", name)
                continue
            line = (number(mimic, "offset"), number(mimic, "multiplier", 1), 0, 0, 0)
            add(self.equality, "joint", joint1=name, joint2=leader, polycoef=line, solref=(0.01, 1))
            self.repairs.add("Coupled mimic joints to those that they follow", name)


def _end(joint: Element, tag: str) -> str:
    end = joint.find(tag)
    return "" if end is None else end.get("link", "")


def _plane(normal: Array) -> tuple[Array, Array]:
    """Two directions across a normal: x and y if it is z."""
    guess = np.eye(3)[np.argmin(np.abs(normal))]
    first = unit(guess - normal * (guess @ normal))
    return first, np.cross(normal, first)
