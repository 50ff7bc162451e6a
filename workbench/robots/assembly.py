"""From a model to a `Robot`: its arms, hands and start pose, and what the file leaves unsaid."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from motrix_workbench.engine import msd
from motrix_workbench.robots import contacts, frames, tools
from motrix_workbench.robots.actuators import Actuators
from motrix_workbench.robots.arms import describe_arm
from motrix_workbench.robots.drives import Drives
from motrix_workbench.robots.hands import find_hands, finger_joints
from motrix_workbench.robots.home import choose_home, free_poses, rest_positions
from motrix_workbench.robots.inertia import give_mass
from motrix_workbench.robots.mechanism import Mechanism, fasten_welded
from motrix_workbench.robots.part import Part
from motrix_workbench.robots.probe import Probe
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.robot import Robot
from motrix_workbench.robots.tree import Tree


def assemble(
    path: Path, part: Part, ee: Sequence[str], named_fingers: Sequence[str], repairs: Repairs
) -> Robot:
    """This edits the part."""
    for link in fasten_welded(Tree(part.world), repairs):
        part.start.pop(link, None)
    tree = Tree(part.world)
    give_mass(tree, repairs)
    known = tools.tool_frames(tree)
    mechanism = Mechanism(tree, [known[name][0] for name in ee if name in known], part.scenery)
    mechanism.pin(part.start, repairs)
    mechanism.cut_tethers(repairs)
    mechanism.widen_followers(part.urdf_links, repairs)
    probe = Probe(mechanism)
    home = mechanism.coupled(rest_positions(tree, part.start))

    fingers = finger_joints(probe, home, named_fingers)
    hands = find_hands(probe, fingers, home)
    probe.place(home)
    candidates = tools.candidate_tools(probe, fingers, hands)
    limbs = tools.make_limbs(
        tree, ee or tools.choose_tools(tree, candidates, hands), hands, repairs
    )
    if not ee and len(limbs) > 1:
        repairs.add("Driving every arm with a gripper; --ee picks", *(limb.name for limb in limbs))
    tools.explain_missing_hands(limbs, hands, named_fingers, repairs)
    in_arms = {joint for limb in limbs for joint in limb.shared + limb.joints}
    mechanism.release(in_arms, repairs)

    floor, overlaps = contacts.floor_height(tree), set()
    if part.keyframe != "home":
        overlaps = contacts.lasting_overlaps(probe, home, part.urdf_links)
        home = choose_home(
            probe,
            limbs,
            hands.values(),
            home,
            repairs,
            keyframe=part.keyframe,
            floor=floor,
            ignored=overlaps,
        )
    for hand in hands.values():
        home |= hand.open if hand.drive not in part.start else {}
    home = probe.follow(home)
    moved = {link for limb in limbs for link in tree.subtree(tree.link_of[limb.joints[0]])}
    overlaps |= contacts.resting_overlaps(probe, home, hands.values(), moved, part.urdf_links)

    stated = [str(actuator.name) for actuator in tree.world.actuators]
    drives = Drives(probe, home, repairs)
    drives.fill(limbs, part.urdf_links)
    actuators = Actuators(tree.world, msd.build(tree.world))
    arms = tuple(
        describe_arm(probe, home, limb, actuators, part.speed_limits, repairs) for limb in limbs
    )
    floor_is_added = floor is None
    if floor is None:
        floor = contacts.height_below(probe, home, moved)
        part.visuals.append(contacts.add_floor(tree, floor, repairs))
    for arm in arms[:1]:
        probe.place(home)
        tool = frames.to_parent(probe.pose(arm.tool_link), arm.tool_offset[:3])
        floor = contacts.table_height(probe, tool, floor)
    contacts.ignore_overlaps(probe, home, overlaps, repairs)
    exposed = (name for j, name in drives.filled.items() if tree.link_of[j] in part.undriven_links)
    return Robot(
        path=path,
        world=tree.world,
        native_actuators=(*stated, *exposed),
        delays=part.delays,
        arms=arms,
        home_pos=free_poses(tree) | part.start | {j: np.array([q]) for j, q in home.items()},
        home_ctrl={
            name: actuators.ctrl_at_rest(index, home) + drives.lead.get(name, 0.0)
            for index in actuators.servos(home)
            if (name := actuators.names[index])
        },
        visuals=tuple(part.visuals),
        cameras=tuple(part.cameras),
        frames=tuple(tools.tool_frames(tree)),
        candidates=tuple(candidates),
        floor_height=floor,
        floor_is_added=floor_is_added,
        repairs=repairs.sentences(),
        sha256=hashlib.sha256(part.digest.encode()).hexdigest(),
    )
