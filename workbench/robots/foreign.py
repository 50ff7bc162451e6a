"""A `Robot` for a world that another program simulates. Its physics are left as they are."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import chatter, failures_as, msd
from motrix_workbench.errors import ModelError
from motrix_workbench.robots import contacts, tools
from motrix_workbench.robots.arms import describe_arm
from motrix_workbench.robots.foreign_shapes import take_visuals
from motrix_workbench.robots.hands import find_hands, finger_joints
from motrix_workbench.robots.mechanism import Mechanism
from motrix_workbench.robots.probe import Probe
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.robot import Robot
from motrix_workbench.robots.tree import Tree

_STAND_IN = """<mujoco><worldbody><body name="(no arm)"><joint name="(no joint)"/>
<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/></body></worldbody></mujoco>"""


def adopt_world(
    world: msd.World,
    name: str,
    ee: Sequence[str] = (),
    *,
    dof_pos: Array | None = None,
    speed_limits: dict[str, float] | None = None,
) -> Robot:
    """Find the arms of `world`, whose home is `dof_pos`. This edits the world.

    The world's positions, velocities and controls keep their order. The panels need an arm, so a
    world without one gets its longest limb as that, or else an unseen joint.
    """
    with chatter(), failures_as(ModelError, f"{name}: the engine cannot build it"):
        repairs, tree = Repairs(), Tree(world)
        if not any(_can_drive(tree, link) for link in tree.links):
            world.attach(msd.from_str(_STAND_IN))
            tree = Tree(world)
        visuals = take_visuals(tree)
        if any(geom.shape == msd.ShapeType.HField for _, geom in tree.geoms()):
            repairs.add("Height fields are not drawn")
        world.keyframes, world.sensors = [], msd.World().sensors

        known = tools.tool_frames(tree)
        probe = Probe(Mechanism(tree, [known[tool][0] for tool in ee if tool in known]))
        if dof_pos is not None:
            probe.dof_pos[: len(dof_pos)] = dof_pos
        home = {str(joint): float(probe.dof_pos[index]) for joint, index in probe.index.items()}
        fingers = finger_joints(probe, home)
        hands = find_hands(probe, fingers, home)
        probe.place(home)
        candidates = tools.candidate_tools(probe, fingers, hands)
        known = tools.tool_frames(tree)
        candidates = [tool for tool in candidates if _can_drive(tree, known[tool][0])]
        chosen = list(ee) or tools.choose_tools(tree, candidates, hands)
        if no_arm := not chosen:
            chosen = candidates[:1] or [link for link in tree.links if _can_drive(tree, link)][-1:]
            repairs.add("Found no arm; --ee picks another limb than", *chosen)
        limbs = tools.make_limbs(tree, chosen, hands, Repairs())

        actuators, speeds = probe.actuators, speed_limits or {}
        arms = tuple(
            describe_arm(probe, home, limb, actuators, speeds, Repairs()) for limb in limbs
        )
        if no_arm or any(actuators.of_joint(joint) is None for joint in arms[0].joints):
            # Camera and grid take their scale from the reach, and should take in the whole scene.
            probe.place(home)
            size = float(np.linalg.norm(np.ptp(probe.points(tree.links), axis=0)))
            arms = tuple(replace(arm, reach=max(arm.reach, 1.5 * size)) for arm in arms)
    return Robot(
        path=Path(name),
        world=world,
        native_actuators=tuple(actuators.names),
        arms=arms,
        home_pos={joint: np.array([position]) for joint, position in home.items()},
        home_ctrl={},
        visuals=tuple(visuals),
        frames=tuple(known),
        candidates=tuple(candidates),
        floor_height=contacts.floor_height(tree) or 0.0,
        repairs=repairs.sentences(),
        sha256=hashlib.sha256(name.encode()).hexdigest(),
    )


def _can_drive(tree: Tree, link: str) -> bool:
    chain = tree.chain(link)
    return bool(chain) and not any(map(tree.is_ball, chain))
