"""Choosing the tools, and the limb of joints that moves each."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.errors import InputError, ModelError
from motrix_workbench.robots import frames
from motrix_workbench.robots.hands import Hand
from motrix_workbench.robots.probe import Probe
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import HIDDEN, Tree, unused_name

# What makers call a tool frame, the most telling first.
_TOOL_WORDS = (
    "tcp|pinch|grasp",
    "tool",
    r"(?<![a-z])eef?(?![a-z])|end_?eff",
    "attach|flange|grip|tip|foot|sole",
)
_SENSOR = re.compile(r"camera|optical|imu", re.IGNORECASE)
_ARM_LIKE = 5  # joints of its own; heads, wheels and most legs have fewer
_NEAR_GRASP = 0.03  # m


@dataclass(frozen=True, kw_only=True)
class Limb:
    """The joints from a base to a tool, before they are measured as an `Arm`."""

    name: str
    link: str
    offset: Array
    shared: list[str]  # the joints before its own, which move another limb too
    joints: list[str]
    hand: Hand | None


def tool_frames(tree: Tree) -> dict[str, tuple[str, Array]]:
    """The link and offset of each site and link that a joint moves. A site wins over a link."""
    sites = {
        name: (link, frames.pose(site.position, site.orientation))
        for name, (link, site) in tree.sites().items()
        if not name.startswith(HIDDEN)
    }
    links = {name: (name, frames.IDENTITY) for name in tree.links if name not in sites}
    return {name: frame for name, frame in (sites | links).items() if tree.mover(frame[0])}


def candidate_tools(probe: Probe, fingers: set[str], hands: dict[str, Hand]) -> list[str]:
    """A frame at the end of each limb, longest limb first. A hand without one gets a site."""
    tree, joints = probe.tree, probe.mechanism.joints
    limb_joints = [j for j in joints if j not in fingers | probe.mechanism.passive] or joints
    moved = list(dict.fromkeys(tree.link_of[joint] for joint in limb_joints))
    inner = {link for tip in moved for link in tree.lineage(tip)[:-1]}
    tips = sorted(
        (link for link in moved if link not in inner or link in hands),
        key=lambda link: -len(tree.chain(link)),
    )
    return [_best_frame(probe, tip, hands.get(tip)) for tip in tips]


def choose_tools(tree: Tree, candidates: list[str], hands: dict[str, Hand]) -> list[str]:
    """The candidates that are plainly arms: all with a gripper, or else the only long limb."""
    known = tool_frames(tree)
    links = [known[name][0] for name in candidates]
    own = dict(zip(candidates, _own_joints(tree, links), strict=True))
    gripping = [name for name in candidates if tree.mover(known[name][0]) in hands and own[name]]
    if gripping or len(candidates) == 1:
        return gripping or candidates
    long = [name for name in candidates if len(own[name]) >= _ARM_LIKE]
    return long if len(long) == 1 else []


def make_limbs(
    tree: Tree, names: Sequence[str], hands: dict[str, Hand], repairs: Repairs
) -> list[Limb]:
    known = tool_frames(tree)
    for name in names:
        if name not in known:
            exists = name in tree.links or name in tree.sites()
            fault = f"no joint moves the frame {name!r}" if exists else f"unknown frame {name!r}"
            raise InputError(f"{fault}; choose from: {', '.join(known)}")
    limbs = []
    for name, joints in zip(names, _own_joints(tree, [known[n][0] for n in names]), strict=True):
        link, offset = known[name]
        if not joints:
            raise InputError(f"{name!r} is on the same arm as another tool; give one for each arm")
        if ball := next(filter(tree.is_ball, joints), None):
            raise ModelError(
                f"the arm of {name!r} has the ball joint {ball!r}, which no motor drives"
            )
        before = reversed(tree.chain(link)[: -len(joints)])
        shared = list(takewhile(lambda joint: not tree.is_ball(joint), before))[::-1]
        hand = hands.get(str(tree.mover(link)))
        limbs.append(
            Limb(name=name, link=link, offset=offset, shared=shared, joints=joints, hand=hand)
        )
    return limbs


def explain_missing_hands(
    limbs: list[Limb], hands: dict[str, Hand], named: Sequence[str], repairs: Repairs
) -> None:
    for name in set(named).difference(*(hand.open for hand in hands.values())):
        raise InputError(f"the finger {name!r} opens no gap at the end of an arm")
    for limb in limbs:
        if limb.hand is None:
            repairs.add("Found no gripper (--finger names one, --mount adds one) at", limb.name)


def approach(probe: Probe, limb: Limb) -> Array:
    """The direction in which the tool points, in its own frame."""
    tool = frames.compose(probe.pose(limb.link), limb.offset)
    if limb.hand:
        grasp = frames.compose(probe.pose(limb.hand.palm), limb.hand.grasp)
        return rotations.to_matrix(frames.relative(tool, grasp)[3:])[:, 2]
    # Otherwise it points away from the last joint or, if it sits on that, from its link's mass.
    tree, last = probe.tree, limb.joints[-1]
    behind = [probe.anchor(joint) for joint in reversed(limb.joints)]
    leads = frames.to_local(tool, np.array(behind))
    lead = -next((lead for lead in leads if np.linalg.norm(lead) > 0.01), np.array([0, 0, -1.0]))
    turn = frames.relative(tool, probe.pose(tree.link_of[last]))[3:]
    axis = rotations.rotate(turn, frames.unit(tree.joints[last].axis))
    along = axis @ frames.unit(lead)
    return axis * np.sign(along) if abs(along) > 0.5 else frames.nearest_axis(lead)


def reach(probe: Probe, limb: Limb) -> float:
    """The length of the arm from its first hinge, with its sliders drawn out."""
    tree = probe.tree
    first = next((i for i, joint in enumerate(limb.joints) if tree.is_hinge(joint)), 0)
    tool = frames.to_parent(probe.pose(limb.link), limb.offset[:3])
    # The first link mostly lies along its hinge, where it adds nothing.
    points = [*map(probe.anchor, limb.joints[first:]), tool]
    legs = np.diff(points, axis=0)
    axis = rotations.rotate(
        probe.pose(tree.link_of[limb.joints[first]])[3:], tree.joints[limb.joints[first]].axis
    )
    legs[0] -= axis * (legs[0] @ axis)
    travel = [np.ptp(tree.limits(j)) for j in limb.joints[first:] if not tree.is_hinge(j)]
    return max(float(rotations.norm(legs).sum() + np.minimum(travel, 1).sum()), 0.05)


def _own_joints(tree: Tree, links: list[str]) -> list[list[str]]:
    """For each link, the joints that move it and none of the others."""
    limbs = [tree.chain(link) for link in links]
    uses = Counter(joint for limb in limbs for joint in limb)
    return [[joint for joint in limb if uses[joint] == 1] for limb in limbs]


def _best_frame(probe: Probe, tip: str, hand: Hand | None) -> str:
    tree = probe.tree
    rigid, sites = tree.rigid_with(tip), tree.sites()
    places = {
        name: frames.to_parent(probe.pose(link), offset[:3])
        for name, (link, offset) in tool_frames(tree).items()
        if link in rigid and not _SENSOR.search(name)
    }
    if hand:
        grasp = frames.to_parent(probe.pose(hand.palm), hand.grasp[:3])
        places = {n: p for n, p in places.items() if np.linalg.norm(p - grasp) < _NEAR_GRASP}
    origin = probe.pose(tip)[:3]
    farthest_first = sorted(places, key=lambda n: -round(np.linalg.norm(places[n] - origin), 3))
    for words in _TOOL_WORDS:
        for name in farthest_first:
            if re.search(words, name, re.IGNORECASE):
                return name
    if not hand:
        own_sites = [name for name in farthest_first if name in sites]
        ends = [name for name in farthest_first if name in rigid and not tree.links[name].children]
        return own_sites[0] if own_sites else ends[0] if len(ends) == 1 else tip
    site = msd.Site()
    site.name = unused_name(f"{hand.palm}_tcp", {*tree.links, *sites})
    site.position, site.orientation = np.split(hand.grasp.astype(np.float32), [3])
    tree.links[hand.palm].sites.append(site)
    return site.name
