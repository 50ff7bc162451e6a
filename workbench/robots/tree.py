"""A world's links and joints by name. The parts are live: editing them edits the world."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

import numpy as np

from motrix_workbench.engine import msd

HIDDEN = "(constraint) "  # starts the name of a site that only marks where a constraint holds


def span(lower: float, upper: float) -> msd.Range:
    return msd.Range(lower, upper)  # type: ignore[call-arg]


def bounds(limits: msd.Range | None) -> tuple[float, float]:
    """The ends of a range. The engine shows them only in its text."""
    if limits is None:
        return -np.inf, np.inf
    lower, upper = re.findall(r": ([^,\s]+)", repr(limits))
    return float(lower), float(upper)


def collides(geom: msd.Geometry) -> bool:
    return bool(geom.collision_mask.collide_group or geom.collision_mask.collide_with)


def spring_of(joint: msd.Joint) -> tuple[float, float, float]:
    """A joint's passive stiffness and damping, and the position at which its spring rests."""
    spring = joint.spring_damper
    if not spring or spring.coeff.variant != "stiffness_damping":
        return 0.0, 0.0, 0.0
    return spring.coeff.value.k, spring.coeff.value.d, spring.target_pos


def unused_name(name: str, taken: Iterable[str | None]) -> str:
    unique, count = name, 1
    while unique in taken:
        count += 1
        unique = f"{name}_{count}"
    return unique


def take_name(name: str, taken: set[str]) -> str:
    """An unused name, which joins those that are taken."""
    taken.add(unique := unused_name(name, taken))
    return unique


def move_ground_into(link: str, world: msd.World) -> None:
    """Give the world's own shapes to a new fixed link. Sensors and exclusions name only links."""
    body = msd.Body()
    body.link.name, body.link.geoms = link, list(world.hierarchy.geoms)
    world.hierarchy.geoms = []
    world.hierarchy.bodies.append(body)


class Tree:
    """Parents come before their children in every mapping. Unnamed parts get a name here."""

    def __init__(self, world: msd.World) -> None:
        self.world = world
        self.links: dict[str, msd.Link] = {}
        self.parent: dict[str, str | None] = {}
        self.joints: dict[str, msd.Joint] = {}
        self.link_of: dict[str, str] = {}  # by joint
        found = [pair for body in world.hierarchy.bodies for pair in _walk(body.link, None)]
        link_names = {link.name for link, _ in found}
        joint_names = {joint.name for link, _ in found for joint in link.joints}
        for index, (link, parent) in enumerate(found):
            name = link.name = link.name or unused_name(f"link_{index}", link_names)
            self.links[name] = link
            self.parent[name] = None if parent is None else parent.name
            for joint in link.joints:
                joint.name = joint.name or unused_name(f"{name}_joint", joint_names)
                joint_names.add(joint.name)
                self.joints[joint.name], self.link_of[joint.name] = joint, name
        self.bodies: dict[str, msd.Body] = {b.link.name: b for b in world.hierarchy.bodies}

    def lineage(self, link: str | None) -> list[str]:
        """The links from the root to this one."""
        return [] if link is None else [*self.lineage(self.parent[link]), link]

    def subtree(self, link: str) -> list[str]:
        return [str(part.name) for part, _ in _walk(self.links[link], None)]

    def path_lengths(self, link: str) -> dict[str, float]:
        """How far each link of a subtree is from its first, going from link to link."""
        lengths = {link: 0.0}
        for name in self.subtree(link)[1:]:
            step = float(np.linalg.norm(self.links[name].local_translation))
            lengths[name] = lengths[str(self.parent[name])] + step
        return lengths

    def rigid_with(self, link: str) -> list[str]:
        """This link and those fixed to it further out."""
        fixed = (child.name for child in self.links[link].children if not child.joints)
        return [link, *(part for child in fixed for part in self.rigid_with(child))]

    def mover(self, link: str | None) -> str | None:
        """The nearest link with a joint, from this one towards the root."""
        return next((n for n in reversed(self.lineage(link)) if self.links[n].joints), None)

    def is_static(self, link: str) -> bool:
        return self.mover(link) is None and self.bodies[self.lineage(link)[0]].free is None

    def joints_of(self, links: Iterable[str]) -> list[str]:
        return [joint.name for link in links for joint in self.links[link].joints]

    def chain(self, link: str | None) -> list[str]:
        """The joints from the root to this link."""
        return self.joints_of(self.lineage(link))

    def between(self, a: str, b: str | None) -> list[str]:
        """The joints on the way from one link to another."""
        one, other = self.chain(a), self.chain(b)
        shared = len(
            list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))
        )
        return one[shared:] + other[shared:]

    def is_hinge(self, joint: str) -> bool:
        return self.joints[joint].type_ == msd.JointType.Revolute

    def is_ball(self, joint: str) -> bool:
        return self.joints[joint].type_ == msd.JointType.Ball

    def limits(self, joint: str) -> tuple[float, float]:
        """Both are the same for a joint that an equality locks."""
        for lock in self.world.equality_constraint_set.joints:
            if lock.active and lock.joint_a == joint and not lock.joint_b:
                return (self.joints[joint].ref_ + lock.polycoeff[0],) * 2
        return bounds(self.joints[joint].pos_limit)

    def sites(self) -> dict[str, tuple[str, msd.Site]]:
        """Each named site, with its link."""
        return {s.name: (n, s) for n, link in self.links.items() for s in link.sites if s.name}

    def geoms(self) -> Iterator[tuple[str | None, msd.Geometry]]:
        """Each geom, with its link or None for the world."""
        yield from ((None, geom) for geom in self.world.hierarchy.geoms)
        yield from ((name, geom) for name, link in self.links.items() for geom in link.geoms)


def _walk(link: msd.Link, parent: msd.Link | None) -> Iterator[tuple[msd.Link, msd.Link | None]]:
    yield link, parent
    for child in link.children:
        yield from _walk(child, link)
