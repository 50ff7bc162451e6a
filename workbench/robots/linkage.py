"""An arm with closed loops, such as a palletizer's parallelogram. Its motors move other joints."""

from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots import frames
from motrix_workbench.robots.mechanism import Mechanism
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.robot import Linkage, Loop, Strand
from motrix_workbench.robots.tree import Tree, spring_of


@dataclass(frozen=True)
class _Found:
    joints: list[str]  # on the way round
    ends: list[tuple[str, Array]]  # a link, and a pose in it
    rigid: bool


def find_linkage(
    mechanism: Mechanism, chain: list[str], link: str, offset: Array, repairs: Repairs
) -> tuple[list[str], Linkage | None]:
    """For the joints that lead to a tool: those that drive it, and its loops if it has any."""
    tree, joints, left = mechanism.tree, list(chain), _closed_loops(mechanism.tree)
    loops: list[_Found] = []
    while touched := [loop for loop in left if set(loop.joints) & set(joints)]:
        loops, left = loops + touched, [loop for loop in left if not set(loop.joints) & set(joints)]
        joints = list(dict.fromkeys([*joints, *(j for loop in touched for j in loop.joints)]))
    if not loops:
        return chain, None
    motors = [joint for joint in joints if joint not in mechanism.passive]
    if not mechanism.actuated.intersection(j for loop in loops for j in loop.joints):
        motors = chain
    if len(motors) > len(chain) or any(map(tree.is_ball, joints)):
        what = "Controllers ignore a closed loop with ball joints or with a motor too many, at"
        repairs.add(what, *(joint for joint in joints if joint not in chain))
        return chain, None

    def strand(link: str, offset: Array) -> Strand:
        return Strand(tuple(j for j in tree.chain(link) if j in joints), link, offset.copy())

    passive = [joint for joint in joints if joint not in motors]
    lower, upper = np.reshape([tree.limits(joint) for joint in passive], (-1, 2)).T
    return motors, Linkage(
        tool=strand(link, offset),
        loops=tuple(Loop(tuple(strand(*end) for end in loop.ends), loop.rigid) for loop in loops),
        passive=tuple(passive),
        hinge=np.array([tree.is_hinge(joint) for joint in passive]),
        lower=lower,
        upper=upper,
        damping=np.array([spring_of(tree.joints[joint])[1] for joint in passive]),
    )


def _closed_loops(tree: Tree) -> list[_Found]:
    constraints, sites, found = tree.world.equality_constraint_set, tree.sites(), []
    closures = [(c.connect_type.value, False) for c in constraints.connects if c.active]
    closures += [(weld.weld_type.value, True) for weld in constraints.welds if weld.active]
    for names, rigid in closures:
        ends = [sites[name] for name in (names.get("site_a"), names.get("site_b")) if name in sites]
        if len(ends) == 2 and len({tree.lineage(link)[0] for link, _ in ends}) == 1:
            poses = [(link, frames.pose(site.position, site.orientation)) for link, site in ends]
            found.append(_Found(tree.between(ends[0][0], ends[1][0]), poses, rigid))
    return found
