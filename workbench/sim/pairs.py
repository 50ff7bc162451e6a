"""Which shapes must stay apart. A file does not say, so poses within the limits are tried."""

from dataclasses import dataclass
from itertools import combinations

import mujoco
import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots.robot import Robot
from motrix_workbench.robots.tree import Tree
from motrix_workbench.sim.shapes import SCENERY, Shapes

Bodies = frozenset[str]

_SAMPLES = 256
_NEAR = 0.04  # m: what is this close in nearly every pose was built that way
_WIDEST = 0.4  # m, twice the widest margin
_MOSTLY = 0.75


@dataclass(frozen=True)
class Part:
    """What counts as one thing: a link, a whole hand, or all fixed scenery."""

    root: str  # a body, whose joints and its ancestors' move the part
    bodies: Bodies
    is_hand: bool = False

    @property
    def is_subtree(self) -> bool:
        return self.is_hand or self.root == SCENERY


@dataclass(frozen=True)
class Pair:
    first: Part
    second: Part
    may_touch: bool  # a hand with scenery or another arm's hand
    room: float  # m: the widest margin that leaves these two their ordinary motion


def watched_pairs(robot: Robot, shapes: Shapes, home: dict[str, Array]) -> list[Pair]:
    """Also makes `shapes.spec` ignore all others. `home` has positions by joint."""
    tree = shapes.tree
    parts = _parts(robot, shapes)
    ignored = {frozenset(pair) for pair in robot.world.collision_ignores.link_pairs}
    at_home, gaps = _sampled_gaps(shapes, home)
    pairs = []
    for first, second in combinations(parts, 2):
        watched, room = False, np.inf
        for a, b in ((a, b) for a in sorted(first.bodies) for b in sorted(second.bodies)):
            links = shapes.link_of[a], shapes.link_of[b]
            bodies = frozenset((a, b))
            gap = gaps.get(bodies)
            if (
                frozenset(links) in ignored
                or not _an_arm_brings_together(robot, tree, *links)
                or _is_handled(robot, tree, first, second)
                or (gap is not None and _built_close(gap, _same_tree(tree, *links)))
            ):
                shapes.spec.add_exclude(bodyname1=a, bodyname2=b)
                continue
            watched = True
            if gap is not None and np.median(gap) < _NEAR:
                room = min(room, float(np.median(gap)) / 2)
            elif _same_tree(tree, *links):
                room = min(room, max(at_home.get(bodies, np.inf), _NEAR) / 2)
        if watched:
            may_touch = first.is_hand and (second.is_hand or second.root == SCENERY)
            pairs.append(Pair(first, second, may_touch, max(room, 0.0)))
    for hand in (part for part in parts if part.is_hand):
        for a, b in combinations(sorted(hand.bodies), 2):
            shapes.spec.add_exclude(bodyname1=a, bodyname2=b)
    return pairs


def _parts(robot: Robot, shapes: Shapes) -> list[Part]:
    """Hands come first, and the scenery last."""
    tree, left = shapes.tree, dict.fromkeys(shapes.link_of)
    parts = []
    palms = {tree.link_of[arm.strand.joints[-1]] for arm in robot.arms}
    for palm in sorted(palms, key=lambda link: (len(tree.lineage(link)), link)):
        if bodies := frozenset(left.keys() & tree.subtree(palm)):
            parts.append(Part(palm, bodies, is_hand=True))
            left = {body: None for body in left if body not in bodies}
    parts += [Part(body, frozenset([body])) for body in left if body in tree.links]
    return [*parts, Part(SCENERY, frozenset(left.keys() - tree.links.keys()))]


def _same_tree(tree: Tree, a: str | None, b: str | None) -> bool:
    return a is not None and tree.lineage(a)[:1] == tree.lineage(b)[:1]


def _an_arm_brings_together(robot: Robot, tree: Tree, a: str | None, b: str | None) -> bool:
    """Links on the two sides of one joint always meet there."""
    movers = tree.mover(a), tree.mover(b)
    for inner, outer in (movers, movers[::-1]):
        if inner and outer and tree.mover(tree.parent[outer]) == inner:
            return False
    between = set(tree.chain(a)) ^ set(tree.chain(b))
    return any(between.intersection(arm.joints + arm.passive_joints) for arm in robot.arms)


def _is_handled(robot: Robot, tree: Tree, first: Part, second: Part) -> bool:
    """A door or a drawer is, to a hand, an object like any other."""
    if not first.is_hand or second.is_subtree:
        return False
    return not any(_same_tree(tree, arm.first_link, second.root) for arm in robot.arms)


def _built_close(gap: Array, same_robot: bool) -> bool:
    """Given the distance at home, and then in each sample."""
    touching = gap <= 0
    if touching.mean() >= _MOSTLY or (same_robot and touching[0]):
        return True
    return bool((gap < _NEAR).all() and not touching.any())


def _sampled_gaps(
    shapes: Shapes, home: dict[str, Array]
) -> tuple[dict[Bodies, float], dict[Bodies, Array]]:
    """Distances at home. For the near ones, also that and each sample's distance, up to `_NEAR`."""
    model = shapes.spec.compile()
    data, random = mujoco.MjData(model), np.random.default_rng(0)
    poses = np.tile(model.qpos0, (1 + _SAMPLES, 1))
    for joint in map(model.joint, range(model.njnt)):
        if not shapes.tree.is_ball(joint.name):
            rest = float(np.ravel(home[joint.name])[0])
            lower, upper = shapes.tree.limits(joint.name)
            if not np.isfinite(upper - lower):
                lower, upper = rest - np.pi, rest + np.pi
            # Some samples fall on the limits, where neighbours come closest.
            shares = random.uniform(-0.1, 1.1, _SAMPLES).clip(0, 1)
            poses[:, joint.qposadr[0]] = [rest, *(lower + shares * (upper - lower))]

    def contacts(pose: Array, within: float) -> tuple[Array, Array]:
        """A number for each contact's two bodies, and its distance."""
        data.qpos, model.geom_gap[:], model.body_margin[:] = pose, within / 2, within / 2
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        bodies = np.sort(model.geom_bodyid[data.contact.geom], axis=1)
        return bodies @ [model.nbody, 1], data.contact.dist.copy()

    found = [contacts(pose, _NEAR) for pose in poses]
    samples = np.repeat(np.arange(len(poses)), [len(keys) for keys, _ in found])
    keys, distances = map(np.concatenate, zip(*found, strict=True))
    home_keys, home_distances = contacts(poses[0], _WIDEST)
    at_home: dict[Bodies, float] = {}
    gaps: dict[Bodies, Array] = {}
    for key in np.unique(home_keys):
        bodies = frozenset(model.body(body).name for body in divmod(key, model.nbody))
        at_home[bodies] = home_distances[home_keys == key].min()
        if at_home[bodies] < _NEAR:
            gaps[bodies], mine = np.full(len(poses), _NEAR), keys == key
            np.minimum.at(gaps[bodies], samples[mine], distances[mine])
    return at_home, gaps
