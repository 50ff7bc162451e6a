"""The floor, and links that overlap when they should not."""

from collections import Counter

import numpy as np

from motrix_workbench.sim.engine import msd
from motrix_workbench.sim.loading.probe import Pair, Positions, Probe
from motrix_workbench.sim.loading.repairs import Repairs
from motrix_workbench.sim.loading.tree import Tree, collides, unused_name
from motrix_workbench.sim.visual import Visual

_SAMPLES = 16
_CLEARANCE = 0.005  # m
_LEG_ROOM = 0.1  # m


def floor_height(tree: Tree) -> float | None:
    """The height of the file's own floor."""
    planes = (msd.ShapeType.Plane, msd.ShapeType.InfinitePlane)
    heights = [
        float(geom.position[2] + (0 if link is None else tree.links[link].local_translation[2]))
        for link, geom in tree.geoms()
        if geom.shape in planes and collides(geom)
    ]
    return min(heights, default=None)


def height_below(probe: Probe, positions: Positions, free: list[str]) -> float:
    """A height for a floor: zero if the robot stands on that. `free` links get room to move."""
    probe.place(positions)
    height = 0.0
    for link in probe.mechanism.links:
        lowest = float(probe.points([link])[:, 2].min())
        if not probe.tree.is_static(link):
            height = min(
                height, lowest - (_LEG_ROOM if link in free and lowest < 0 else _CLEARANCE)
            )
        elif lowest < -_CLEARANCE:
            height = min(height, lowest)
    return round(height, 4)


def add_floor(tree: Tree, height: float, repairs: Repairs) -> Visual:
    floor = msd.Geometry()
    floor.name = unused_name("floor", {geom.name for _, geom in tree.geoms()})
    floor.shape, floor.size = msd.ShapeType.Plane, [2.0, 2.0, 0.05]
    floor.position = np.array([0, 0, height], np.float32)
    floor.collision_mask = msd.CollisionMask.collide_with_all()
    tree.world.hierarchy.geoms.append(floor)
    repairs.add(f"Added a floor at z = {height:.3g} m")
    transform = np.eye(4)
    transform[2, 3] = height
    return Visual(
        link=None,
        shape="plane",
        size=np.array(floor.size),
        transform=transform,
        rgba=(0.5, 0.5, 0.5, 1.0),
        collides=True,
    )


def lasting_overlaps(probe: Probe, rest: Positions) -> set[Pair]:
    """The pairs that overlap in most poses, so that their coarse shapes are to blame."""
    random = np.random.default_rng(0)
    joints = probe.mechanism.driven
    limits = np.reshape([probe.tree.limits(joint) for joint in joints], (-1, 2))
    lower, upper = np.clip(limits, -np.pi, np.pi).T
    counts: Counter[Pair] = Counter()
    for sample in random.uniform(lower, upper, (_SAMPLES, len(joints))):
        positions = probe.mechanism.coupled(rest | dict(zip(joints, sample, strict=True)))
        counts.update(probe.overlaps(positions))
    return {
        pair for pair, count in counts.items() if count >= _SAMPLES * (1 if "" in pair else 0.75)
    }


def ignore_overlaps(probe: Probe, pairs: set[Pair], repairs: Repairs) -> None:
    """Switch off contact in the pairs that are parts of the robot, or hold it against its scene."""
    tree, robot = probe.tree, set(probe.mechanism.links)
    ground = unused_name("ground", tree.links)
    ignored = [
        [a or ground, b]
        for a, b in sorted(pairs)
        if robot & {a, b} and all(not n or n in robot or tree.is_static(n) for n in (a, b))
    ]
    for a, b in ignored:
        repairs.add("Switched off contact between links that overlap at rest", f"{a} with {b}")
    tree.world.collision_ignores.link_pairs = [*tree.world.collision_ignores.link_pairs, *ignored]
    if any(a == ground for a, _ in ignored):
        # The engine can exclude only links, so the world's shapes move into one.
        body = msd.Body()
        body.link.name, body.link.geoms = ground, list(tree.world.hierarchy.geoms)
        tree.world.hierarchy.geoms = []
        tree.world.hierarchy.bodies.append(body)
