"""Measuring a limb as an `Arm`, with its gripper."""

from collections.abc import Mapping

import numpy as np

from motrix_workbench.robots import frames, tools
from motrix_workbench.robots.actuators import Actuators
from motrix_workbench.robots.drives import force_range
from motrix_workbench.robots.hands import Hand
from motrix_workbench.robots.linkage import find_linkage
from motrix_workbench.robots.probe import Positions, Probe
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.robot import Arm, Gripper
from motrix_workbench.robots.tree import spring_of

HINGE_SPEED = 3.0  # rad/s, where the file gives no limit
SLIDER_SPEED = 1.0  # m/s


def describe_arm(
    probe: Probe,
    home: Positions,
    limb: tools.Limb,
    actuators: Actuators,
    speed_limits: Mapping[str, float],
    repairs: Repairs,
) -> Arm:
    tree, chain = probe.tree, limb.shared + limb.joints
    joints, linkage = find_linkage(probe.mechanism, chain, limb.link, limb.offset, repairs)
    torque_range = np.transpose([force_range(probe, home, joint, repairs) for joint in joints])
    hinge = np.array([tree.is_hinge(joint) for joint in joints])
    stated = np.array([speed_limits.get(joint, 0.0) for joint in joints])
    if not (stated > 0).all():
        speeds = f"{HINGE_SPEED:g} rad/s or {SLIDER_SPEED:g} m/s"
        repairs.add(f"Where the file gives no speed limit, controllers keep to {speeds}")
    lower, upper = np.transpose([tree.limits(joint) for joint in joints])
    first_link = tree.link_of[limb.joints[0]]
    probe.place(home)
    return Arm(
        name=limb.name,
        joints=tuple(joints),
        shared=len(set(limb.shared).intersection(joints)),
        linkage=linkage,
        first_link=first_link,
        tool_link=limb.link,
        tool_offset=limb.offset.copy(),
        approach=tools.approach(probe, limb),
        base_pose=probe.pose(tree.parent[first_link]).copy(),
        reach=tools.reach(probe, limb),
        hinge=hinge,
        axes=np.transpose([frames.unit(tree.joints[joint].axis) for joint in joints]),
        lower=lower,
        upper=upper,
        speed_limit=np.where(stated > 0, stated, np.where(hinge, HINGE_SPEED, SLIDER_SPEED)),
        torque_range=torque_range,
        torque_limit=np.abs(torque_range).max(axis=0),
        damping=np.array([spring_of(tree.joints[joint])[1] for joint in joints]),
        gripper=_gripper(probe, limb, limb.hand, actuators) if limb.hand else None,
    )


def _gripper(probe: Probe, limb: tools.Limb, hand: Hand, actuators: Actuators) -> Gripper | None:
    servos = [
        index
        for index in actuators.servos(hand.open)
        if any(hand.open[joint] != hand.closed[joint] for joint in actuators.weights[index])
    ]
    if not servos:
        return None
    tool = frames.compose(probe.pose(limb.link), limb.offset)
    return Gripper(
        actuators=tuple(actuators.names[index] for index in servos),
        closed_ctrl=np.array([actuators.ctrl_at_rest(index, hand.closed) for index in servos]),
        open_ctrl=np.array([actuators.ctrl_at_rest(index, hand.open) for index in servos]),
        joints=tuple(hand.joints),
        joint=hand.drive,
        closed_pos=hand.closed[hand.drive],
        open_pos=hand.open[hand.drive],
        width=hand.width,
        links=tuple(hand.links),
        grasp=frames.relative(tool, frames.compose(probe.pose(hand.palm), hand.grasp)),
    )
