"""One file's model in the engine's terms, and joining two: a robot, a hand, a scene, objects."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.robots import frames
from motrix_workbench.robots.camera import Camera
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import HIDDEN, Tree, collides, take_name
from motrix_workbench.robots.visual import Visual

Names = dict[str, dict[str, str]]  # for each kind of thing, its new names by the old


@dataclass(kw_only=True)
class Part:
    """A world, with what that has no place for."""

    world: msd.World
    visuals: list[Visual]
    cameras: list[Camera]
    keyframe: str | None = None  # the one named home, or else the first
    start: dict[str, Array] = field(default_factory=dict)  # there: by joint, or a free body's link
    speed_limits: dict[str, float] = field(default_factory=dict)
    delays: dict[str, float] = field(default_factory=dict)  # s, by actuator
    urdf_links: set[str] = field(default_factory=set)  # a URDF says less than MJCF does
    undriven_links: set[str] = field(default_factory=set)  # those of files without any actuator
    scenery: set[str] = field(default_factory=set)  # the roots that are not the robot's
    digest: str = ""

    def names(self) -> dict[str, set[str]]:
        world, tree = self.world, Tree(self.world)
        groups: dict[str, Iterable[str | None]] = {
            "link": tree.links,
            "joint": tree.joints,
            "geom": (geom.name for _, geom in tree.geoms()),
            "site": (*tree.sites(), *(site.name for site in world.hierarchy.sites)),
            "actuator": (actuator.name for actuator in world.actuators),
            "tendon": (tendon.name for tendon in world.tendon_set.joint_tendons),
            "camera": (camera.name for camera in self.cameras),
            "mesh": world.assets.meshes,
            "hfield": world.assets.hfields,
        }
        return {kind: set(filter(None, names)) for kind, names in groups.items()}

    def make_way_for(self, other: "Part", repairs: Repairs, kinds: Iterable[str] = ()) -> Names:
        """Give a new name to each thing whose name the other part has too, or to some kinds."""
        ours, theirs, new = self.names(), other.names(), defaultdict[str, dict[str, str]](dict)
        for kind in kinds or ours:
            taken = ours[kind] | theirs[kind]
            new[kind] = {old: take_name(old, taken) for old in sorted(ours[kind] & theirs[kind])}
            for old, name in new[kind].items():
                if kind not in ("mesh", "hfield") and not old.startswith(HIDDEN):
                    repairs.add("Renamed parts whose name was taken", f"{old} to {name}")
        self._rename(new)
        return new

    def mount(self, hand: "Part", link: str, pose: Array) -> None:
        """Carry a part's world at a pose on a link. The two must share no name."""
        hierarchy, carrier = hand.world.hierarchy, msd.Link()
        carrier.name = take_name("mount", self.names()["link"] | hand.names()["link"])
        carrier.local_translation, carrier.local_rotation = frames.split(pose)
        carrier.inertial.mass = 0.0
        planes = (msd.ShapeType.Plane, msd.ShapeType.InfinitePlane)  # a floor stays behind
        carrier.geoms = [geom for geom in hierarchy.geoms if geom.shape not in planes]
        carrier.sites = list(hierarchy.sites)
        carrier.children = [body.link for body in hierarchy.bodies]
        Tree(self.world).links[link].children.append(carrier)
        carried = (visual for visual in hand.visuals if visual.shape != "plane")
        hand.visuals = [replace(v, link=v.link or carrier.name) for v in carried]
        hand.cameras = [replace(c, link=c.link or carrier.name) for c in hand.cameras]
        hand.start = {}
        self._take_in(hand)

    def surround(self, scene: "Part") -> None:
        """Put a part into the world as scenery. The two must share no name."""
        ours, theirs = self.world.hierarchy, scene.world.hierarchy
        masks = (geom.collision_mask for _, geom in Tree(self.world).geoms() if collides(geom))
        if not all((mask.collide_group | mask.collide_with) & 1 for mask in masks):
            scene._collide_with_all()
        ours.geoms += theirs.geoms
        ours.sites += theirs.sites
        ours.bodies += theirs.bodies
        self.scenery |= {body.link.name for body in theirs.bodies}
        self._take_in(scene)

    def _collide_with_all(self) -> None:
        """Shapes that keep MJCF's default masks are meant to touch a robot, whatever its masks."""
        for _, geom in Tree(self.world).geoms():
            if geom.collision_mask.collide_group == geom.collision_mask.collide_with == 1:
                geom.collision_mask = msd.CollisionMask.collide_with_all()
        self.visuals = [replace(v, mask=(-1, -1)) if v.mask == (1, 1) else v for v in self.visuals]

    def _take_in(self, other: "Part") -> None:
        ours, theirs = self.world, other.world
        ours.actuators += theirs.actuators
        ours.tendon_set.joint_tendons += theirs.tendon_set.joint_tendons
        ours.contact_pairs.pairs += theirs.contact_pairs.pairs
        ours.collision_ignores.link_pairs += theirs.collision_ignores.link_pairs
        ours.equality_constraint_set.joints += theirs.equality_constraint_set.joints
        ours.equality_constraint_set.connects += theirs.equality_constraint_set.connects
        ours.equality_constraint_set.welds += theirs.equality_constraint_set.welds
        ours.assets.meshes |= theirs.assets.meshes
        ours.assets.hfields |= theirs.assets.hfields
        self.visuals += other.visuals
        self.cameras += other.cameras
        self.start |= other.start
        self.speed_limits |= other.speed_limits
        self.delays |= other.delays
        self.urdf_links |= other.urdf_links
        self.undriven_links |= other.undriven_links
        self.digest += other.digest

    def _rename(self, new: Names) -> None:
        def rename(kind: str, things: Iterable[object], attribute: str = "name") -> None:
            for thing in things:
                if (old := getattr(thing, attribute)) in new[kind]:
                    setattr(thing, attribute, new[kind][old])

        world, tree, links = self.world, Tree(self.world), new["link"]
        geoms, tendons = [geom for _, geom in tree.geoms()], world.tendon_set.joint_tendons
        constraints = world.equality_constraint_set
        rename("site", [*(site for _, site in tree.sites().values()), *world.hierarchy.sites])
        rename("link", tree.links.values())
        rename("joint", tree.joints.values())
        rename("joint", constraints.joints, "joint_a")
        rename("joint", constraints.joints, "joint_b")
        rename("joint", (node for tendon in tendons for node in tendon.joints), "joint_name")
        rename("tendon", tendons)
        rename("actuator", world.actuators)
        rename("geom", geoms)
        rename("mesh", geoms, "mesh")
        rename("hfield", geoms, "hfield")
        world.assets.meshes = renamed(world.assets.meshes, new["mesh"])
        world.assets.hfields = renamed(world.assets.hfields, new["hfield"])
        for actuator in world.actuators:
            kind, old = actuator.target.variant, actuator.target.value
            actuator.target = getattr(msd.ActuatorTarget, kind)(new[kind].get(old, old))
        for pair in world.contact_pairs.pairs:
            pair.geoms = [new["geom"].get(name, name) for name in pair.geoms]
        ignores = world.collision_ignores
        ignores.link_pairs = [[links.get(name, name) for name in p] for p in ignores.link_pairs]
        for kind, group in ("connect_type", constraints.connects), ("weld_type", constraints.welds):
            for constraint in group:
                ends = getattr(constraint, kind)
                sites = {key: new["site"].get(name, name) for key, name in ends.value.items()}
                setattr(constraint, kind, type(ends).site_pair(**sites))

        self.visuals = [
            replace(
                v, link=v.link and links.get(v.link, v.link), name=new["geom"].get(v.name, v.name)
            )
            for v in self.visuals
        ]
        self.cameras = [
            replace(
                camera,
                name=new["camera"].get(camera.name, camera.name),
                link=camera.link and links.get(camera.link, camera.link),
                target=camera.target and links.get(camera.target, camera.target),
            )
            for camera in self.cameras
        ]
        free = {old: name for old, name in links.items() if old not in tree.joints}
        self.start = renamed(self.start, free | new["joint"])
        self.speed_limits = renamed(self.speed_limits, new["joint"])
        self.delays = renamed(self.delays, new["actuator"])
        self.urdf_links = {links.get(name, name) for name in self.urdf_links}
        self.undriven_links = {links.get(name, name) for name in self.undriven_links}


def renamed(things: Mapping, names: Mapping[str, str]) -> dict:
    return {names.get(name, name): thing for name, thing in things.items()}
