"""A task's objects, added to a robot's scene."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

from motrix_workbench.engine import chatter, failures_as, msd
from motrix_workbench.errors import ModelError
from motrix_workbench.robots.capsules import weigh_capsules
from motrix_workbench.robots.home import free_poses
from motrix_workbench.robots.robot import Arm, Robot
from motrix_workbench.robots.tree import Tree, collides, unused_name
from motrix_workbench.robots.visuals import collect_visuals


def with_props(robot: Robot, mjcf: str) -> Robot:
    """A copy of the robot with the primitives of an MJCF document: free, mocap or static.

    The props keep their names. A link or geom of the robot's file that has one of them is renamed.
    """
    with chatter(), failures_as(ModelError, "the engine cannot read the task's objects"):
        props = Tree(msd.from_str(mjcf))
    tree = Tree(robot.world.deepcopy())
    links = _make_way(tree, props)
    visuals = collect_visuals(props)
    for _, geom in props.geoms():
        geom.visual.material = None
        if collides(geom):
            geom.collision_mask = msd.CollisionMask.collide_with_all()
    weigh_capsules(props)
    hierarchy = tree.world.hierarchy
    hierarchy.geoms = [*hierarchy.geoms, *props.world.hierarchy.geoms]
    hierarchy.bodies = [*hierarchy.bodies, *props.world.hierarchy.bodies]
    home_pos = {
        name if name in tree.joints else links.get(name, name): position
        for name, position in robot.home_pos.items()
    }
    renamed = (f"Renamed {old} to {new}: the task needs that name." for old, new in links.items())
    return replace(
        robot,
        world=tree.world,
        arms=tuple(_with_links(arm, links) for arm in robot.arms),
        home_pos=home_pos | free_poses(props),
        visuals=(
            *(replace(v, link=v.link and links.get(v.link, v.link)) for v in robot.visuals),
            *visuals,
        ),
        repairs=(*robot.repairs, *renamed),
        sha256=hashlib.sha256((robot.sha256 + mjcf).encode()).hexdigest(),
    )


def _make_way(tree: Tree, props: Tree) -> dict[str, str]:
    """Rename what clashes with the props. Returns the new names of links."""
    world = tree.world
    geom_names = [{geom.name for _, geom in each.geoms() if geom.name} for each in (tree, props)]
    geoms = _new_names(*geom_names)
    for _, geom in tree.geoms():
        if geom.name in geoms:
            geom.name = geoms[geom.name]
    for pair in world.contact_pairs.pairs:
        pair.geoms = [geoms.get(name, name) for name in pair.geoms]

    sites = tree.sites()
    for old, new in _new_names(set(sites), set(props.sites())).items():
        sites[old][1].name = new
    for body in props.bodies.values():
        if body.free is not None:
            body.free = msd.FreeJoint()  # without a name, since a free body goes by its link's

    links = _new_names(set(tree.links), set(props.links))
    for old, new in links.items():
        tree.links[old].name = new
    ignores = world.collision_ignores
    ignores.link_pairs = [[links.get(name, name) for name in pair] for pair in ignores.link_pairs]
    constraints = world.equality_constraint_set
    for kind, group in ("connect_type", constraints.connects), ("weld_type", constraints.welds):
        for constraint in group:
            ends = getattr(constraint, kind)
            if ends.variant == "link_anchor":
                new_ends = {
                    k: links[v] for k in ("link_a", "link_b") if (v := ends.value[k]) in links
                }
                setattr(constraint, kind, type(ends).link_anchor(**ends.value | new_ends))
    return links


def _new_names(ours: set[str], theirs: set[str]) -> dict[str, str]:
    return {name: unused_name(name, ours | theirs) for name in sorted(ours & theirs)}


def _with_links(arm: Arm, links: Mapping[str, str]) -> Arm:
    gripper = arm.gripper
    return replace(
        arm,
        first_link=links.get(arm.first_link, arm.first_link),
        tool_link=links.get(arm.tool_link, arm.tool_link),
        gripper=gripper and replace(gripper, links=tuple(links.get(n, n) for n in gripper.links)),
    )
