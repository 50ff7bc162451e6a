"""The pose that a robot starts in."""

from collections.abc import Iterable

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots import frames
from motrix_workbench.robots.hands import Hand
from motrix_workbench.robots.pose_search import PoseSearch
from motrix_workbench.robots.probe import Pair, Positions, Probe
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tools import Limb
from motrix_workbench.robots.tree import Tree


def rest_positions(tree: Tree, keyframe: dict[str, Array]) -> Positions:
    """Each hinge and slider at its keyframe, or else as the file draws it, within its limits."""
    return {
        name: float(np.clip(keyframe.get(name, [joint.ref_])[0], *tree.limits(name)))
        for name, joint in tree.joints.items()
        if not tree.is_ball(name)
    }


def free_poses(tree: Tree) -> dict[str, Array]:
    return {
        name: frames.pose(body.link.local_translation, body.link.local_rotation)
        for name, body in tree.bodies.items()
        if body.free is not None
    }


def choose_home(
    probe: Probe,
    limbs: Iterable[Limb],
    hands: Iterable[Hand],
    rest: Positions,
    repairs: Repairs,
    *,
    keyframe: str | None,
    floor: float | None,
    ignored: set[Pair],
) -> Positions:
    """Open the hands and pose each arm. All stay at a `keyframe` from which each can move."""
    home = rest | {joint: q for hand in hands for joint, q in hand.open.items()}
    looped = {joint for loop in probe.mechanism.loops for joint in loop}  # a search would open them
    searches = [
        PoseSearch(probe, limb, home, floor) for limb in limbs if looped.isdisjoint(limb.joints)
    ]
    if keyframe and all(search.rest_will_do(ignored) for search in searches):
        repairs.add(f"Started at the keyframe {keyframe}, as none is named home")
        return home
    for search in searches:
        home |= search.best(ignored)
        repairs.add("Chose a start pose, as the file has no keyframe named home")
    return home
