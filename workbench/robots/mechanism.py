"""Which joints are driven, how hard, and which follow others."""

from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.robots.actuators import joint_shares
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import Tree, bounds, span


@dataclass(frozen=True)
class Coupling:
    """follower − its reference = polynomial(leader − its reference)"""

    leader: str
    coefficients: tuple[float, ...]  # the constant first


class Mechanism:
    """The joints of the robot, as opposed to those of the objects in its scene."""

    def __init__(self, tree: Tree, tool_links: list[str]) -> None:
        self.tree = tree
        actuated = _actuator_limits(tree.world)
        self.couplings = {
            equality.joint_a: Coupling(equality.joint_b, tuple(equality.polycoeff))
            for equality in tree.world.equality_constraint_set.joints
            if equality.active and equality.joint_b
        }
        # In a file with actuators, a tree that has none is an object, such as a door.
        marked = [*(tree.link_of[j] for j in actuated if j in tree.joints), *tool_links]
        links = marked if actuated else tree.link_of.values()
        self.roots = [r for r in tree.bodies if any(tree.lineage(link)[0] == r for link in links)]
        self.links = [link for root in self.roots for link in tree.subtree(root)]
        self.joints = tree.joints_of(self.links)
        self.loops = [[j for j in loop if j in self.joints] for loop in _loops(tree)]
        self.passive = {joint for loop in self.loops for joint in loop if joint not in actuated}
        self.driven = [j for j in self.joints if j not in self.passive and not tree.is_ball(j)]
        self.effort = {
            joint: min(actuated.get(joint, np.inf), _size(tree.joints[joint].actuator_force_limit))
            for joint in self.driven
        }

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

    def widen_followers(self, repairs: Repairs) -> None:
        """Let each follower go wherever its leader does. Otherwise limit and coupling fight."""
        tree = self.tree
        ends = [
            self.coupled({name: np.clip(tree.limits(name)[end], -1e6, 1e6) for name in tree.joints})
            for end in (0, 1)
        ]
        for name in self.couplings:
            lower, upper = tree.limits(name)
            low, high = sorted(end[name] for end in ends)
            if np.isfinite(upper - lower) and (low < lower - 1e-4 or high > upper + 1e-4):
                tree.joints[name].pos_limit = span(min(low, lower), max(high, upper))
                repairs.add("Widened the limits of joints that could not follow their leader", name)

    def leader(self, joint: str) -> str:
        """The joint that this one follows in the end; itself if it follows none."""
        seen = set()
        while joint in self.couplings and joint not in seen:
            seen.add(joint)
            joint = self.couplings[joint].leader
        return joint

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
        constraints.joints = [e for e in constraints.joints if e.joint_a not in joints]
        for joint in sorted(joints & self.couplings.keys()):
            del self.couplings[joint]
            repairs.add("Uncoupled joints of the arm from those that they follow", joint)


def _size(forces: msd.Range | None) -> float:
    """The largest force in a range. Files write an empty range for no limit."""
    return max(map(abs, bounds(forces))) or np.inf


def _actuator_limits(world: msd.World) -> dict[str, float]:
    """For each actuated joint, the largest force that an actuator gives it."""
    limits: dict[str, float] = {}
    for actuator in world.actuators:
        force = _size(actuator.forcerange)
        kind = actuator.actuator_type
        if kind.variant == "motor":
            force = min(force, _size(actuator.ctrlrange))
        elif kind.variant == "general" and kind.value.bias == msd.BiasType.None_:
            force = min(force, abs(float(kind.value.gainprm[0]) or 1) * _size(actuator.ctrlrange))
        for joint, share in joint_shares(world, actuator).items():
            limits[joint] = max(limits.get(joint, 0), force * (abs(share * actuator.gear[0]) or 1))
    return limits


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
