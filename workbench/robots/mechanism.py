"""Which joints are driven, how hard, and which follow others."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots import frames
from motrix_workbench.robots.actuators import joint_shares
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import Tree, span


@dataclass(frozen=True)
class Coupling:
    """follower − its reference = polynomial(leader − its reference)"""

    leader: str
    coefficients: tuple[float, ...]  # the constant first


class Mechanism:
    """The joints of the robot, as opposed to those of the objects in its scene."""

    def __init__(self, tree: Tree, tool_links: list[str], scenery: Iterable[str] = ()) -> None:
        """`scenery` has the roots that are known not to be the robot's."""
        self.tree, scenery = tree, set(scenery)
        self.couplings = {
            equality.joint_a: Coupling(equality.joint_b, tuple(equality.polycoeff))
            for equality in tree.world.equality_constraint_set.joints
            if equality.active and equality.joint_b
        }
        root_of = {j: tree.lineage(link)[0] for j, link in tree.link_of.items()}
        root_of = {joint: root for joint, root in root_of.items() if root not in scenery}
        self.actuated = root_of.keys() & {
            joint
            for actuator in tree.world.actuators
            if actuator.gear[0]
            for joint in joint_shares(tree.world, actuator)
        }
        # In a file with actuators, a tree that has none is an object, such as a door.
        roots = {root_of[joint] for joint in self.actuated or root_of}
        roots |= {tree.lineage(link)[0] for link in tool_links}
        self.roots = [root for root in tree.bodies if root in roots]
        self.links = [link for root in self.roots for link in tree.subtree(root)]
        self.joints = tree.joints_of(self.links)
        self.loops = [[j for j in loop if j in self.joints] for loop in _loops(tree)]
        self.passive = {j for loop in self.loops for j in loop if j not in self.actuated}
        self.driven = [j for j in self.joints if j not in self.passive and not tree.is_ball(j)]

    def pin(self, keyframe: dict[str, Array], repairs: Repairs) -> None:
        """Fix each floating base where the keyframe puts it, and take it out of the keyframe."""
        for root in self.roots:
            if (body := self.tree.bodies[root]).free is not None:
                body.free = None
                if (pose := keyframe.pop(root, None)) is not None:
                    placed = np.split(pose.astype(np.float32), [3])
                    body.link.local_translation, body.link.local_rotation = placed
                repairs.add("Pinned the floating base in place", root)

    def cut_tethers(self, repairs: Repairs) -> None:
        """Remove welds to mocap bodies: other programs drag an arm by those, and we use motors."""
        constraints, mocaps = self.tree.world.equality_constraint_set, set()
        for root, body in self.tree.bodies.items():
            mocaps.update(self.tree.subtree(root) if body.mocap else [])
        kept = []
        for weld in constraints.welds:
            ends = set(_ends(self.tree, weld.weld_type.value))
            if ends & mocaps and (held := ends.intersection(self.links)):
                repairs.add("Removed welds that tie the robot to a mocap body", *map(str, held))
            else:
                kept.append(weld)
        constraints.welds = kept

    def widen_followers(self, links: set[str], repairs: Repairs) -> None:
        """Let the followers of these links go wherever their leaders do, as a URDF's do in ROS."""
        tree = self.tree
        ends = [
            self.coupled({name: np.clip(tree.limits(name)[end], -1e6, 1e6) for name in tree.joints})
            for end in (0, 1)
        ]
        for name in (j for j in self.couplings if tree.link_of[j] in links):
            lower, upper = tree.limits(name)
            low, high = sorted(end[name] for end in ends)
            if np.isfinite(upper - lower) and (low < lower - 1e-4 or high > upper + 1e-4):
                wider = min(low, lower), max(high, upper)
                tree.joints[name].pos_limit = span(*wider)
                what = "Widened the limits of joints that could not follow their leader"
                repairs.change(what, name, (lower, upper), wider)

    def leader(self, joint: str) -> str:
        """The joint that this one follows in the end; itself if it follows none."""
        seen = set()
        while joint in self.couplings and joint not in seen:
            seen.add(joint)
            joint = self.couplings[joint].leader
        return joint

    def group(self, joint: str) -> list[str]:
        """The driven joints that are coupled with this one, and itself."""
        return [other for other in self.driven if self.leader(other) == self.leader(joint)]

    def coupled(self, positions: dict[str, float]) -> dict[str, float]:
        """The positions, with every follower where its leader puts it."""
        result, joints = dict(positions), self.tree.joints
        for _ in self.couplings:  # followers may have followers
            before = dict(result)
            for follower, coupling in self.couplings.items():
                travel = result[coupling.leader] - joints[coupling.leader].ref_
                offset = np.polyval(coupling.coefficients[::-1], travel)
                result[follower] = joints[follower].ref_ + float(offset)
            if result == before:
                break
        return result

    def release(self, joints: set[str], repairs: Repairs) -> None:
        """Let these joints move on their own, as those of an arm must."""
        constraints = self.tree.world.equality_constraint_set
        constraints.joints = [
            e for e in constraints.joints if e.joint_a not in joints or not e.joint_b
        ]
        for joint in sorted(joints & self.couplings.keys()):
            del self.couplings[joint]
            repairs.add("Uncoupled joints of the arm from those that they follow", joint)


def fasten_welded(tree: Tree, repairs: Repairs) -> list[str]:
    """Fix to an arm each free body that a weld ties to it, such as a gripper. Returns their links.

    A controller's model is a tree, which would lack the mass of whatever hung on a weld.
    """
    world, fastened = tree.world, list[str]()
    for weld in list(world.equality_constraint_set.welds):
        sites, names = tree.sites(), weld.weld_type.value
        ends = [sites[name] for name in (names["site_a"], names["site_b"]) if name in sites]
        for (carrier, on_carrier), (link, on_link) in permutations(ends, 2):
            root = tree.lineage(link)[0]
            loose = tree.bodies[root].free is not None and tree.mover(link) is None
            if not (loose and tree.mover(carrier) and root not in tree.lineage(carrier)):
                continue
            held = frames.pose(on_link.position, on_link.orientation)
            for inner in map(tree.links.__getitem__, reversed(tree.lineage(link)[1:])):
                held = frames.compose(
                    frames.pose(inner.local_translation, inner.local_rotation), held
                )
            holder = frames.pose(on_carrier.position, on_carrier.orientation)
            pose, part = (
                frames.compose(holder, frames.relative(held, frames.IDENTITY)),
                tree.links[root],
            )
            part.local_translation, part.local_rotation = frames.split(pose)
            tree.links[carrier].children.append(part)
            world.hierarchy.bodies = [body for name, body in tree.bodies.items() if name != root]
            welds = world.equality_constraint_set.welds
            world.equality_constraint_set.welds = [w for w in welds if w.weld_type.value != names]
            repairs.add(
                "Made rigid the welds that hold a free body on an arm", f"{root} on {carrier}"
            )
            tree, fastened = Tree(world), [*fastened, root]
            break
    return fastened


def _loops(tree: Tree) -> list[list[str]]:
    """The joints of each closed linkage."""
    constraints = tree.world.equality_constraint_set
    pairs = [_ends(tree, c.connect_type.value) for c in constraints.connects if c.active]
    pairs += [_ends(tree, weld.weld_type.value) for weld in constraints.welds if weld.active]
    return [
        tree.between(a, b) for a, b in pairs if a and b and tree.lineage(a)[0] == tree.lineage(b)[0]
    ]


def _ends(tree: Tree, constraint: dict[str, str]) -> list[str | None]:
    """The two links that a connect or a weld joins. None is the world."""
    links = {name: link for name, (link, _) in tree.sites().items()}
    named = (
        constraint.get(f"link_{x}") or links.get(constraint.get(f"site_{x}", "")) for x in "ab"
    )
    return [name if name in tree.links else None for name in named]
