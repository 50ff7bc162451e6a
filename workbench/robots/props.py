"""A task's objects, added to a robot's scene."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from motrix_workbench.errors import ModelError
from motrix_workbench.robots.bundle import Bundle, gather
from motrix_workbench.robots.cache import cached
from motrix_workbench.robots.document import parse_xml
from motrix_workbench.robots.home import free_poses
from motrix_workbench.robots.part import Part
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.robot import Arm, Robot
from motrix_workbench.robots.tree import Tree


def with_props(robot: Robot, mjcf: str) -> Robot:
    """A copy of the robot with the bodies of an MJCF document: free, mocap or static.

    The props keep their names. A link or geom of the robot's files that has one of them is renamed.
    """
    repairs = Repairs()
    try:
        root = parse_xml(mjcf.encode(), "their MJCF")
        bundle = gather(Bundle(path=Path("objects").absolute(), root=root), repairs)
        props, notices = cached(bundle.texts(), bundle.files, lambda: _translate(bundle))
    except ModelError as error:
        raise ModelError(f"cannot read the task's objects: {error}") from None
    whole = Part(
        world=robot.world.deepcopy(),
        visuals=list(robot.visuals),
        cameras=list(robot.cameras),
        start=dict(robot.home_pos),
    )
    # Only links and geoms are known to a task by name, so the robot keeps its other names.
    links = whole.make_way_for(props, repairs, kinds=("link", "geom"))["link"]
    props.make_way_for(whole, repairs)
    whole.start |= free_poses(Tree(props.world))
    whole.surround(props)
    return replace(
        robot,
        world=whole.world,
        files=(*robot.files, *bundle.files),
        arms=tuple(_with_links(arm, links) for arm in robot.arms),
        home_pos=whole.start,
        visuals=tuple(whole.visuals),
        cameras=tuple(whole.cameras),
        repairs=(*robot.repairs, *notices, *repairs.sentences()),
        sha256=hashlib.sha256((robot.sha256 + props.digest).encode()).hexdigest(),
    )


def _translate(bundle: Bundle) -> tuple[Part, tuple[str, ...]]:
    from motrix_workbench.robots.translation import translate  # which imports MuJoCo

    repairs = Repairs()
    return translate(bundle, repairs), repairs.sentences()


def _with_links(arm: Arm, links: Mapping[str, str]) -> Arm:
    gripper = arm.gripper
    return replace(
        arm,
        first_link=links.get(arm.first_link, arm.first_link),
        tool_link=links.get(arm.tool_link, arm.tool_link),
        gripper=gripper and replace(gripper, links=tuple(links.get(n, n) for n in gripper.links)),
    )
