"""The floor, and links that overlap when they should not."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd, mx
from motrix_workbench.robots.hands import Hand
from motrix_workbench.robots.probe import Pair, Positions, Probe
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import Tree, collides, move_ground_into, unused_name
from motrix_workbench.robots.visual import Visual, table_top

_SAMPLES = 48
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


def height_below(probe: Probe, positions: Positions, free: set[str]) -> float:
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


def table_height(probe: Probe, above: Array, floor: float) -> float:
    """The top of the highest fixed box or mesh of the scene below a point, or else the floor."""
    heights = [floor]
    for geom in probe.model.geoms:
        link = geom.link and geom.link.name
        if geom.visual_only or geom.shape not in (mx.Shape.Cuboid, mx.Shape.Mesh):
            continue
        if link and (link in probe.mechanism.links or not probe.tree.is_static(link)):
            continue
        lower, upper = np.reshape(np.asarray(geom.get_world_aabb(probe.data)), (2, 3))
        if (lower[:2] < above[:2]).all() and (above[:2] < upper[:2]).all() and upper[2] < above[2]:
            heights.append(round(float(upper[2]), 5))
    return max(heights)


def add_floor(tree: Tree, height: float, repairs: Repairs) -> Visual:
    floor = msd.Geometry()
    floor.name = unused_name("floor", {geom.name for _, geom in tree.geoms()})
    floor.shape, floor.size = msd.ShapeType.Plane, [2.0, 2.0, 0.05]
    floor.position = np.array([0, 0, height], np.float32)
    floor.collision_mask = msd.CollisionMask.collide_with_all()
    tree.world.hierarchy.geoms.append(floor)
    repairs.add(f"Added a floor at z = {height:.3g} m")
    return table_top(height, np.array(floor.size))


def lasting_overlaps(probe: Probe, rest: Positions, urdf_links: set[str]) -> set[Pair]:
    """The pairs that overlap in most poses, so that their coarse shapes are to blame."""
    random = np.random.default_rng(0)
    joints = probe.mechanism.driven
    limits = np.reshape([probe.tree.limits(joint) for joint in joints], (-1, 2))
    lower, upper = np.clip(limits, -np.pi, np.pi).T
    counts: Counter[Pair] = Counter()
    for sample in random.uniform(lower, upper, (_SAMPLES, len(joints))):
        positions = probe.mechanism.coupled(rest | dict(zip(joints, sample, strict=True)))
        counts.update(probe.overlaps(positions))

    def share_needed(a: str, b: str) -> float:
        if not a or probe.tree.lineage(a)[0] != probe.tree.lineage(b)[0]:
            return 1.0
        # A URDF cannot exclude pairs, so its shapes cut into their neighbours within the limits.
        return 0.1 if urdf_links >= {a, b} and len(probe.tree.between(a, b)) <= 3 else 0.75

    return {pair for pair, count in counts.items() if count >= _SAMPLES * share_needed(*pair)}


def resting_overlaps(
    probe: Probe, home: Positions, hands: Iterable[Hand], moved: set[str], urdf_links: set[str]
) -> set[Pair]:
    """The pairs to switch off, of those that overlap at home or in a hand as it closes.

    MJCF says which pairs collide, so of its links only those that can never part are among them.
    """
    opened = home | {joint: q for hand in hands for joint, q in hand.open.items()}
    pairs, robot = probe.overlaps(opened), set(probe.mechanism.links)
    # An arm that merely starts on the table must still feel it.
    on_scene = {pair for pair in pairs if moved & {*pair} and not robot >= {*pair}}
    if stated := on_scene | {pair for pair in pairs if urdf_links.isdisjoint(pair)}:
        pairs -= stated - lasting_overlaps(probe, opened, set())
    for hand in (hand for hand in hands if hand.palm in urdf_links):
        own = {*hand.links, *probe.tree.rigid_with(str(probe.tree.mover(hand.palm)))}
        for share in (0.25, 0.5, 0.75):
            between = {j: q + share * (hand.closed[j] - q) for j, q in hand.open.items()}
            pairs |= {pair for pair in probe.overlaps(opened | between) if own >= {*pair}}
    return pairs


def ignore_overlaps(probe: Probe, home: Positions, pairs: set[Pair], repairs: Repairs) -> None:
    """Switch off contact in the pairs that are parts of the robot, or hold it against its scene."""
    tree, robot = probe.tree, set(probe.mechanism.links)
    ground = unused_name("ground", tree.links)
    for a, b in sorted(probe.overlaps(home) - pairs):
        if robot & {a, b}:
            repairs.add("These start in contact", f"{a or ground} with {b}")
    ignored = [
        [a or ground, b]
        for a, b in sorted(pairs)
        if robot & {a, b} and all(not n or n in robot or tree.is_static(n) for n in (a, b))
    ]
    for a, b in ignored:
        repairs.add(
            "Switched off contact between links that overlap at rest or in ordinary poses",
            f"{a} with {b}",
        )
    tree.world.collision_ignores.link_pairs = [*tree.world.collision_ignores.link_pairs, *ignored]
    if any(a == ground for a, _ in ignored):
        move_ground_into(ground, tree.world)
