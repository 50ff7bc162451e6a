"""Finding the fingers in a mechanism, and measuring how they open."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import unknown
from motrix_workbench.robots import frames
from motrix_workbench.robots.probe import Positions, Probe

_FINGER = re.compile(r"finger|jaw|claw|knuckle|thumb", re.IGNORECASE)
_GRIPPER = re.compile(r"grip", re.IGNORECASE)
_WRIST = re.compile(r"wrist|roll|pitch|yaw|rot", re.IGNORECASE)
_MOST_DRIVES = 6  # a hand with more independent joints does more than open and close
_SHORTEST_ARM = 4  # joints
_LONGEST_FINGER = 0.22  # m
_TIP_LENGTH = 0.02  # m
_LEAST_OPENING = 0.005  # m
_WIDEST = 2.5  # rad or m; no finger travels farther
_OPEN_ANGLE, _OPEN_STROKE = 0.8, 0.04  # rad and m, of a finger whose limits are of no use


@dataclass(frozen=True, kw_only=True)
class Hand:
    """Fingers that open and close."""

    palm: str  # the link that carries them
    joints: list[str]  # the driven ones
    links: list[str]
    drive: str  # a joint that follows no other
    closed: Positions  # of all its joints
    open: Positions
    width: float
    grasp: Array  # pose in the palm: between the tips, z along the fingers, y across the gap


def finger_joints(probe: Probe, rest: Positions, named: Sequence[str] = ()) -> set[str]:
    """Those `named`, and those whose names, couplings or shapes are a finger's."""
    mechanism, tree = probe.mechanism, probe.tree
    for name in named:
        if name not in rest or name not in mechanism.joints:
            raise unknown("finger joint", name, mechanism.driven)
    stem = {j: tree.mover(tree.parent[tree.link_of[j]]) for j in mechanism.joints}
    last = [j for j in mechanism.joints if tree.link_of[j] not in stem.values()]
    sliders = [stem[j] for j in last if not tree.is_hinge(j)]
    found = {j for j in last if not tree.is_hinge(j) and stem[j] and sliders.count(stem[j]) > 1}
    found |= {j for j in last if _FINGER.search(tree.link_of[j]) and not _WRIST.search(j)}
    for joint in mechanism.joints:
        if _FINGER.search(joint) or (_GRIPPER.search(joint) and not _WRIST.search(joint)):
            found.add(joint)
        leader = mechanism.leader(joint)
        if leader != joint and stem[joint] and stem[joint] == stem.get(leader):
            found |= {joint, leader}
    for wrist in filter(None, set(stem.values())):
        # Short branches at the end of a long chain are fingers, whatever their names.
        branches = {tree.link_of[joint] for joint in mechanism.joints if stem[joint] == wrist}
        short = all(max(tree.path_lengths(link).values()) < _LONGEST_FINGER for link in branches)
        if len(branches) > 1 and short and len(tree.chain(wrist)) >= _SHORTEST_ARM:
            found.update(tree.joints_of(branches))
    found |= {joint for name in named for joint in (name, *mechanism.group(name))}
    found |= {j for j in last if j not in found and _closes_on_palm(probe, rest, j, stem[j])}
    return {j for finger in found for j in tree.joints_of(tree.subtree(tree.link_of[finger]))}


def _closes_on_palm(probe: Probe, rest: Positions, joint: str, wrist: str | None) -> bool:
    """Whether a limb's last link is a jaw: its tip meets that of the link before, and leaves it."""
    tree, limits = probe.tree, probe.tree.limits(joint)
    if joint not in rest or len(tree.chain(wrist)) < _SHORTEST_ARM or np.ptp(limits) > _WIDEST:
        return False
    jaw, palm = tree.rigid_with(tree.link_of[joint]), tree.rigid_with(str(wrist))
    gaps = []
    for end in limits:
        probe.place(rest | {joint: end})
        root, points = probe.anchor(joint), [probe.points(links) for links in (jaw, palm)]
        origin = probe.pose(wrist)[:3]
        tips = _centres([each[_outermost(each, origin)] for each in points])
        if not _TIP_LENGTH < rotations.norm(tips - root).min() < _LONGEST_FINGER:
            return False
        gaps.append(float(np.linalg.norm(tips[0] - tips[1])))
    return min(gaps) < _TIP_LENGTH < max(gaps) - min(gaps)


def find_hands(probe: Probe, fingers: set[str], rest: Positions) -> dict[str, Hand]:
    """The hands, by the link that the last joint before them moves."""
    tree = probe.tree
    knuckles: dict[str, list[str]] = {}
    for link in dict.fromkeys(tree.link_of[j] for j in tree.joints if j in fingers):
        wrist = tree.mover(tree.parent[link])
        if wrist and fingers.isdisjoint(tree.joints_of([wrist])):
            knuckles.setdefault(wrist, []).append(link)
    hands = {wrist: _measure(probe, wrist, links, rest) for wrist, links in knuckles.items()}
    return {wrist: hand for wrist, hand in hands.items() if hand}


def _measure(probe: Probe, wrist: str, knuckles: list[str], rest: Positions) -> Hand | None:
    tree, mechanism = probe.tree, probe.mechanism
    links = [link for knuckle in knuckles for link in tree.subtree(knuckle)]
    joints = [joint for joint in tree.joints_of(links) if joint in rest]
    driven = [joint for joint in joints if joint in mechanism.driven]
    limits = {j: _travel(probe, j, rest) for j in driven if mechanism.leader(j) == j}
    if not 0 < len(limits) <= _MOST_DRIVES:
        return None

    # Limits that are absent, or only stand in for real ones, say nothing about the fingers.
    loose = [joint for joint, span in limits.items() if np.ptp(span) > _WIDEST]
    halfway = rest | {j: sum(span) / 2 for j, span in limits.items() if j not in loose}
    probe.place(probe.follow(halfway))
    palm = str(tree.parent[knuckles[0]])
    origin, palm_pose = probe.pose(wrist)[:3], probe.pose(palm)
    # The fingers are the branches that reach farthest. A single jaw closes on the palm.
    branches = [tree.subtree(knuckle) for knuckle in knuckles]
    lengths = [rotations.norm(probe.points(branch) - origin).max() for branch in branches]
    branches = [b for b, n in zip(branches, lengths, strict=True) if n > max(lengths) - _TIP_LENGTH]
    if single_jaw := len(branches) == 1:
        branches.append(tree.rigid_with(wrist))
    ends = [_outermost(probe.points(branch), origin) for branch in branches]
    roots = [frames.to_local(palm_pose, probe.pose(branch[0])[:3]) for branch in branches]

    def tips(positions: Positions) -> list[Array]:
        probe.place(probe.follow(positions))
        points = (probe.points(branch)[end] for branch, end in zip(branches, ends, strict=True))
        return [frames.to_local(palm_pose, tip) for tip in points]

    def spread(positions: Positions) -> float:
        centres = _centres(tips(positions))
        return float(rotations.norm(centres - centres.mean(0)).mean())

    for joint in loose:
        stroke = _OPEN_ANGLE if tree.is_hinge(joint) else _OPEN_STROKE
        tries = np.clip(rest[joint] + stroke * np.linspace(-2, 2, 81), *limits[joint])
        meet, way = _meeting([tips(halfway | {joint: q}) for q in tries], roots)
        limits[joint] = np.sort(np.clip([tries[meet], tries[meet] + way * stroke], *limits[joint]))
        halfway[joint] = sum(limits[joint]) / 2

    closed, opened = dict(rest), dict(rest)
    for joint, (lower, upper) in limits.items():
        # Compare small moves from the middle: at the far ends, fingers may have crossed.
        nudge = (upper - lower) / 10
        less, more = (spread(halfway | {joint: halfway[joint] + d}) for d in (-nudge, nudge))
        closed[joint], opened[joint] = (lower, upper) if more >= less else (upper, lower)

    shut, wide = tips(closed), tips(opened)
    pinch = _centres(shut).mean(0)
    along = frames.nearest_axis(pinch - frames.to_local(palm_pose, origin))
    gap = _centres(wide)[0] - _centres(wide)[1:].mean(0)
    across = frames.unit(gap - along * (gap @ along))
    opening = float(np.ptp(_centres(wide) @ across) - np.ptp(_centres(shut) @ across))
    if opening < _LEAST_OPENING:
        return None
    if abs(across).max() > 0.97:
        across = frames.nearest_axis(across)
    width = (wide[0] @ across).min() - max((tip @ across).max() for tip in wide[1:])
    width = float(width) if width > _LEAST_OPENING else opening
    if single_jaw:
        # What it holds rests against the palm, so aim for an object half as wide as the gap.
        pinch += across * ((shut[1] @ across).max() + 0.3 * width - pinch @ across)
    across = across * np.sign(across.sum())
    turn = frames.quat_from_matrix(np.column_stack([np.cross(across, along), across, along]))
    closed, opened = probe.follow(closed), probe.follow(opened)
    return Hand(
        palm=palm,
        joints=driven,
        links=links,
        drive=next(iter(limits)),
        closed={joint: closed[joint] for joint in joints},
        open={joint: opened[joint] for joint in joints},
        width=width,
        grasp=frames.pose(pinch.round(4), turn),
    )


def _travel(probe: Probe, leader: str, rest: Positions) -> Array:
    """A joint's limits, narrowed to where its followers can go and the file's servos send it."""
    mechanism, actuators, tree = probe.mechanism, probe.actuators, probe.tree
    group = mechanism.group(leader)
    zero, one = (mechanism.coupled(rest | {leader: q}) for q in (0.0, 1.0))
    # Each bound is on a weighted sum of joints.
    bounds = [({joint: 1.0}, np.array(tree.limits(joint))) for joint in group]
    for i in actuators.servos(group):
        forces = actuators.gain[i] * actuators.ctrl_range[:, i] + actuators.offset[i]
        bounds.append((actuators.weights[i], forces / actuators.stiffness[i]))
    travel = np.array(tree.limits(leader))
    for weights, ends in bounds:
        start, end = (sum(w * at[joint] for joint, w in weights.items()) for at in (zero, one))
        if start != end:
            narrowed = travel.clip(*np.sort((ends - start) / (end - start)))
            travel = narrowed if narrowed[0] < narrowed[1] else travel
    return travel


def _meeting(sweep: list[list[Array]], roots: list[Array]) -> tuple[int, int]:
    """Where in a sweep the first tip meets the others, and in which direction it leaves them."""
    middle = len(sweep) // 2
    motion = np.diff([_centres(tips)[0] - _centres(tips)[1] for tips in sweep], axis=0)
    across = frames.unit(motion[middle - 1] + motion[middle])
    apart = (roots[0] - roots[1]) @ across or np.subtract(*_centres(sweep[middle])[:2]) @ across
    way = 1 if apart >= 0 else -1
    gaps = [(tips[0] @ (way * across)).min() - (tips[1] @ (way * across)).max() for tips in sweep]
    return int(np.argmin(np.abs(gaps) + 1e-5 * np.abs(np.arange(len(sweep)) - middle))), way


def _outermost(points: Array, origin: Array) -> Array:
    distance = rotations.norm(points - origin)[:, 0]
    return distance > distance.max() - _TIP_LENGTH


def _centres(tips: list[Array]) -> Array:
    return np.array([(tip.min(0) + tip.max(0)) / 2 for tip in tips])
