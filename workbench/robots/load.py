"""The steps from a file to a `Robot`."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from motrix_workbench import assets
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import chatter, failures_as
from motrix_workbench.errors import InputError, ModelError
from motrix_workbench.robots import contacts, frames, meshes, tools
from motrix_workbench.robots.capsules import weigh_capsules
from motrix_workbench.robots.drives import Drives
from motrix_workbench.robots.hands import Hand, find_hands, finger_joints
from motrix_workbench.robots.home import choose_home, free_poses, rest_positions
from motrix_workbench.robots.inertia import give_mass
from motrix_workbench.robots.mechanism import Mechanism
from motrix_workbench.robots.mjcf import Description, describe
from motrix_workbench.robots.probe import Probe
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.robot import Arm, Gripper, Robot
from motrix_workbench.robots.sources import locate, read_as_mjcf
from motrix_workbench.robots.tree import Tree
from motrix_workbench.robots.visuals import collect_visuals

HINGE_SPEED = 3.0  # rad/s, where the file gives no limit
SLIDER_SPEED = 1.0  # m/s


def load_robot(
    source: str | Path | None = None,
    ee: Sequence[str] = (),
    *,
    packages: Mapping[str, Path] = {},
    need_arm: bool = True,
) -> Robot:
    """Open an MJCF, URDF or xacro file, or a MuJoCo Menagerie model by name. None is our own arm.

    `ee` names a site or link for each arm; without it, the tools are found. If they cannot be,
    that is an error unless `need_arm` is false. `packages` maps ROS packages to their folders.
    """
    path = assets.ROBOT if source is None else locate(source)
    repairs = Repairs()
    try:
        with chatter(), failures_as(ModelError, "the engine cannot build it"):
            document, is_urdf = read_as_mjcf(path, packages, repairs)
            description = describe(document, path, repairs)
            names = [ee] if isinstance(ee, str) else list(ee)
            robot = _assemble(path, description, names, repairs, is_urdf=is_urdf)
    except ModelError as error:
        raise ModelError(error if str(path) in str(error) else f"{path}: {error}") from None
    if need_arm and not robot.arms:
        if not robot.candidates:
            raise ModelError(f"{path} has no joint that moves, so there is no arm to drive")
        choices = ", ".join(robot.candidates)
        raise InputError(f"{path} has several limbs; choose a tool with --ee from: {choices}")
    # Our arm has position servos only so that it also works in plain MuJoCo.
    return replace(robot, repairs=()) if source is None else robot


def _assemble(
    path: Path, description: Description, ee: list[str], repairs: Repairs, *, is_urdf: bool
) -> Robot:
    tree = Tree(description.world)
    meshes.check_meshes(tree, description.missing_meshes, repairs)
    meshes.fit_primitives(tree, repairs)
    visuals = collect_visuals(tree)
    mesh_digest = meshes.keep_physical_meshes(tree)
    weigh_capsules(tree)
    give_mass(tree, repairs)

    keyframes = description.keyframes
    key = "home" if "home" in keyframes else next(iter(keyframes), None)
    keyframe = keyframes[key] if key else {}
    known = tools.tool_frames(tree)
    mechanism = Mechanism(tree, [known[name][0] for name in ee if name in known])
    mechanism.pin(keyframe, repairs)
    mechanism.cut_tethers(repairs)
    mechanism.widen_followers(repairs)
    probe = Probe(mechanism)
    home = mechanism.coupled(rest_positions(tree, keyframe))

    fingers = finger_joints(mechanism)
    hands = find_hands(probe, fingers, home)
    probe.place(home)
    candidates = tools.candidate_tools(probe, fingers, hands)
    chains = tools.make_chains(
        tree, ee or tools.choose_tools(tree, candidates, hands), hands, repairs
    )
    if not ee and len(chains) > 1:
        repairs.add("Driving every arm with a gripper; --ee picks", *(c.name for c in chains))
    mechanism.release({joint for chain in chains for joint in chain.joints}, repairs)

    floor = contacts.floor_height(tree)
    overlaps = set()
    if key != "home":
        overlaps = contacts.lasting_overlaps(probe, home, is_urdf=is_urdf)
        home = choose_home(
            probe,
            chains,
            hands.values(),
            home,
            repairs,
            keyframe=key,
            floor=floor,
            ignored=overlaps,
        )
    home = probe.follow(home)
    moved = {link for chain in chains for link in tree.subtree(tree.link_of[chain.joints[0]])}
    overlaps |= contacts.resting_overlaps(probe, home, hands.values(), moved)

    drives = Drives(probe, home, repairs)
    arms = tuple(_arm(chain, drives, description.speed_limits, is_urdf) for chain in chains)
    drives.hold_the_rest()
    if floor is None:
        floor = contacts.height_below(probe, home, moved)
        visuals.append(contacts.add_floor(tree, floor, repairs))
    for arm in arms[:1]:
        probe.place(home)
        tool = frames.to_parent(probe.pose(arm.tool_link), arm.tool_offset[:3])
        floor = contacts.table_height(probe, tool, floor)
    contacts.ignore_overlaps(probe, overlaps, repairs)
    return Robot(
        path=path,
        world=tree.world,
        arms=arms,
        home_pos=free_poses(tree) | keyframe | {j: np.array([q]) for j, q in home.items()},
        home_ctrl=drives.home_ctrl,
        visuals=tuple(visuals),
        frames=tuple(tools.tool_frames(tree)),
        candidates=tuple(candidates),
        floor_height=floor,
        repairs=repairs.sentences(),
        sha256=hashlib.sha256((description.digest + mesh_digest).encode()).hexdigest(),
    )


def _arm(
    chain: tools.Chain, drives: Drives, speed_limits: Mapping[str, float], is_urdf: bool
) -> Arm:
    torque_limit, damping = drives.motors(chain.joints, rotors_known=not is_urdf)
    if chain.hand:
        drives.grip(chain.hand)
    if not all(speed_limits.get(joint, 0.0) > 0 for joint in chain.joints):
        speeds = f"{HINGE_SPEED:g} rad/s or {SLIDER_SPEED:g} m/s"
        drives.repairs.add(f"Limited joints without a speed limit to {speeds}")
    drives.probe.place(drives.home)
    return describe_arm(drives.probe, chain, torque_limit, damping, speed_limits)


def describe_arm(
    probe: Probe,
    chain: tools.Chain,
    torque_limit: Array,
    damping: Array,
    speed_limits: Mapping[str, float],
) -> Arm:
    """As the probe is placed, and with actuators that have the names of their joints."""
    tree = probe.tree
    hinge = np.array([tree.is_hinge(joint) for joint in chain.joints])
    speed_limit = np.array([speed_limits.get(joint, 0.0) for joint in chain.joints])
    lower, upper = np.transpose([tree.limits(joint) for joint in chain.joints])
    first_link = tree.link_of[chain.joints[0]]
    return Arm(
        name=chain.name,
        joints=tuple(chain.joints),
        motors=tuple(chain.joints),
        first_link=first_link,
        tool_link=chain.link,
        tool_offset=chain.offset.copy(),
        base_pose=probe.pose(tree.parent[first_link]).copy(),
        reach=tools.reach(probe, chain),
        hinge=hinge,
        lower=lower,
        upper=upper,
        speed_limit=np.where(
            speed_limit > 0, speed_limit, np.where(hinge, HINGE_SPEED, SLIDER_SPEED)
        ),
        torque_limit=torque_limit,
        damping=damping,
        gripper=_gripper(probe, chain, chain.hand) if chain.hand else None,
    )


def _gripper(probe: Probe, chain: tools.Chain, hand: Hand) -> Gripper:
    moving = [joint for joint in hand.joints if hand.open[joint] != hand.closed[joint]]
    tool = frames.compose(probe.pose(chain.link), chain.offset)
    return Gripper(
        actuators=tuple(moving),
        closed_ctrl=np.array([hand.closed[joint] for joint in moving]),
        open_ctrl=np.array([hand.open[joint] for joint in moving]),
        joint=hand.drive,
        closed_pos=hand.closed[hand.drive],
        open_pos=hand.open[hand.drive],
        width=hand.width,
        links=tuple(hand.links),
        grasp=frames.relative(tool, frames.compose(probe.pose(hand.palm), hand.grasp)),
    )
