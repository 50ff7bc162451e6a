"""The robot's solid shapes and the scenery's, as a MuJoCo model that only measures distances.

The engine has no distance query. Nothing is simulated in this model.
"""

from itertools import product

import mujoco
import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.robots import frames
from motrix_workbench.robots.robot import Robot
from motrix_workbench.robots.tree import Tree
from motrix_workbench.robots.visual import Visual

ROOT = "(root)"  # one tree, so that all joints' motions are given about the same point
SCENERY = "(scenery)"  # its children are the fixed shapes, each a body, so that each can be ignored
_OWN_PARTS = 1 << 30  # a collision bit for the robot's shapes: files often let links overlap
_JOINTS = {
    "JointType.Revolute": mujoco.mjtJoint.mjJNT_HINGE,
    "JointType.Slide": mujoco.mjtJoint.mjJNT_SLIDE,
    "JointType.Ball": mujoco.mjtJoint.mjJNT_BALL,
}
_HULL_VERTICES = 300  # within 0.4 mm of a CAD part's thousands, and seven times as quick to make
_UNUSED = ("MULTICCD", "ISLAND", "SPRING", "DAMPER", "GRAVITY", "LIMIT", "FRICTIONLOSS")
_CORNERS = np.array(list(product((-1, 1), repeat=3)))
_WXYZ = [3, 0, 1, 2]


class Shapes:
    """Free objects are left out: they are there to be touched."""

    def __init__(self, robot: Robot):
        self.tree = tree = Tree(robot.world)
        self.spec = spec = mujoco.MjSpec()
        self.visuals: list[Visual] = []  # a geom's name is its place in this list
        self.link_of: dict[str, str | None] = {}  # by body; None for the world's own shapes
        spec.compiler.degree = False
        spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
        spec.compiler.boundmass = spec.compiler.boundinertia = 1.0
        spec.option.ccd_tolerance = 1e-5
        for unused in _UNUSED:
            spec.option.disableflags |= getattr(mujoco.mjtDisableBit, f"mjDSBL_{unused}")
        root = spec.worldbody.add_body(name=ROOT)
        scenery = spec.worldbody.add_body(name=SCENERY)

        robots = {tree.lineage(arm.first_link)[0] for arm in robot.arms}
        bodies: dict[str | None, mujoco.MjsBody] = {None: root}
        poses: dict[str | None, Array] = {None: frames.IDENTITY}
        for name, link in tree.links.items():
            if (root_link := tree.lineage(name)[0]) in robots or tree.bodies[
                root_link
            ].free is None:
                bodies[name] = _add_link(bodies[tree.parent[name]], link)
                local = frames.pose(link.local_translation, link.local_rotation)
                poses[name] = frames.compose(poses[tree.parent[name]], local)
        bases = {tree.parent[arm.first_link] for arm in robot.arms}  # no scenery: a hand keeps off
        for visual in robot.visuals:
            if not visual.collides or visual.link not in bodies:
                continue
            if visual.link and tree.bodies[tree.lineage(visual.link)[0]].free is not None:
                continue  # a robot on a floating base has its joints here, and nothing to watch
            body = bodies[visual.link]
            if visual.link is None or (tree.is_static(visual.link) and visual.link not in bases):
                pose = poses[visual.link]
                name = f"{SCENERY} {len(self.visuals)}"
                body = scenery.add_body(name=name, pos=pose[:3], quat=pose[3:][_WXYZ])
            self.link_of[body.name] = visual.link
            own = visual.link is not None and tree.lineage(visual.link)[0] in robots
            self._add_shape(body, visual, _OWN_PARTS if own else 0)

    def _add_shape(self, body: mujoco.MjsBody, visual: Visual, extra_bits: int) -> None:
        geom = body.add_geom(name=str(len(self.visuals)))
        geom.type = getattr(mujoco.mjtGeom, f"mjGEOM_{visual.shape.upper()}")
        geom.contype, geom.conaffinity = (bits & (2**31 - 1) | extra_bits for bits in visual.mask)
        linear, shift = visual.transform[:3, :3], visual.transform[:3, 3]
        corners = visual.mesh[0] if isinstance(visual.mesh, tuple) else None
        if visual.shape == "box" and not body.name.startswith(SCENERY):
            corners = _CORNERS * visual.size  # MuJoCo misses some gaps between two boxes
        if corners is not None:
            geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, geom.name
            mesh = self.spec.add_mesh(name=geom.name, maxhullvert=_HULL_VERTICES)
            mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # a thin one has no volume
            mesh.uservert = (np.reshape(corners, (-1, 3)) @ linear.T + shift).ravel()
        else:
            geom.pos, geom.size = shift, np.resize(visual.size, 3)
            mujoco.mju_mat2Quat(geom.quat, np.ravel(linear).astype(float))
            if visual.shape == "plane":
                geom.size = [0, 0, 1]
        self.visuals.append(visual)


def _add_link(parent: mujoco.MjsBody, link: msd.Link) -> mujoco.MjsBody:
    turn = np.asarray(link.local_rotation)[_WXYZ]
    body = parent.add_body(name=link.name, pos=link.local_translation, quat=turn)
    for joint in link.joints:
        kind = _JOINTS[str(joint.type_)]
        body.add_joint(name=joint.name, type=kind, pos=joint.pos, axis=joint.axis, ref=joint.ref_)
    return body
