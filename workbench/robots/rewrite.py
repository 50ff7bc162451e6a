"""A robot's file as plain MJCF, with what loading filled in, and with changes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import mujoco
import numpy as np
from lxml import etree

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots import meshes
from motrix_workbench.robots.bundle import Bundle, read_bundle
from motrix_workbench.robots.document import Element, parse_xml, read_xml, remove
from motrix_workbench.robots.includes import expand_includes
from motrix_workbench.robots.inertia import SMALL_MASS, SMALL_RADIUS
from motrix_workbench.robots.mjcf import Compiled, compile_spec, read_spec
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.robot import Robot
from motrix_workbench.robots.tree import Tree, bounds, unused_name

_MOST_STL_FACES = 200_000  # that MuJoCo reads


@dataclass(frozen=True, kw_only=True)
class JointChange:
    servo: str  # the name of its actuator
    stiffness_factor: float
    servo_damping: float  # the actuator's own, before its gear
    damping: float
    friction: float
    armature: float
    friction_impedance: float | None  # None keeps the file's


@dataclass(frozen=True, kw_only=True)
class Changes:
    joints: Mapping[str, JointChange] = field(default_factory=dict)
    later: float = 0.0  # s that each actuator's delay grows by
    loads: Mapping[str, tuple[float, Array]] = field(default_factory=dict)  # by link: kg, and where
    comment: str = ""


def rewrite(
    robot: Robot, packages: Mapping[str, str], xacro: Mapping[str, str], changes: Changes, out: Path
) -> dict[Path, bytes]:
    """The content of `out`, and of a file beside it for each mesh that MuJoCo cannot read.

    It is the robot's own file, without a mounted tool or a scene. Other meshes stay where they are.
    """
    bundle = read_bundle(robot.path, packages, xacro, Repairs())
    spec = read_spec(bundle, Repairs())
    compiled = compile_spec(spec, bundle, Repairs())
    _fill_in(spec, compiled.model, robot, bundle.is_urdf)
    _change(spec, compiled.model, robot, changes)
    spec.compile()
    root = parse_xml(spec.to_xml().encode(), str(out))
    files = _restore_meshes(root, compiled, out)
    _restore_the_rest(root, bundle, out)
    for empty in root.xpath("//frame[not(*) and not(@name)]"):
        remove(empty)
    if changes.comment:
        root.insert(0, etree.Comment(f" {changes.comment.replace('--', '- -')} "))
    etree.indent(root)
    return files | {out: etree.tostring(root, encoding="unicode").encode() + b"\n"}


def _fill_in(spec: mujoco.MjSpec, model: mujoco.MjModel, robot: Robot, is_urdf: bool) -> None:
    """Without what loading added, MuJoCo would simulate another arm."""
    tree = Tree(robot.world)
    if spec.option.integrator == mujoco.mjtIntegrator.mjINT_EULER:
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST  # as the engine damps
    for joint in spec.joints:
        if joint.name in tree.joints and not model.joint(joint.name).armature[0]:
            joint.armature = tree.joints[joint.name].armature
    for body in spec.bodies[1:]:
        link = tree.links.get(body.name)
        if link and link.inertial.mass > 2 * model.body(body.name).mass[0]:
            _set_inertial(body, SMALL_MASS, np.zeros(3), SMALL_MASS * SMALL_RADIUS**2 * np.eye(3))
    stated = {actuator.name for actuator in spec.actuators}
    for added in list(robot.world.actuators)[model.nu :]:
        if added.target.variant == "joint" and spec.joint(added.target.value):
            law, name = added.actuator_type.value, unused_name(added.name, stated)
            servo = spec.add_actuator(name=name, target=added.target.value)
            servo.trntype, servo.forcerange = mujoco.mjtTrn.mjTRN_JOINT, bounds(added.forcerange)
            servo.set_to_position(law.gainprm[0], -law.biasprm[2])
    excluded = {frozenset((pair.bodyname1, pair.bodyname2)) for pair in spec.excludes}
    for a, b in robot.world.collision_ignores.link_pairs:
        if spec.body(a) and spec.body(b) and frozenset((a, b)) not in excluded:
            spec.add_exclude(bodyname1=a, bodyname2=b)
    if is_urdf:
        qpos = model.qpos0.copy()
        for joint in map(model.joint, range(model.njnt)):
            if joint.name in robot.home_pos and len(joint.qpos0) == 1:
                qpos[joint.qposadr] = robot.home_pos[joint.name]
        ctrl = [robot.home_ctrl.get(actuator.name, 0.0) for actuator in spec.actuators]
        spec.add_key(name="home", qpos=qpos, ctrl=ctrl)


def _change(spec: mujoco.MjSpec, model: mujoco.MjModel, robot: Robot, changes: Changes) -> None:
    # The robot has the file's controls first, in their order, and names those that had no name.
    names = [str(actuator.name) for actuator in robot.world.actuators]
    own = zip(model.actuator_ctrladr, spec.actuators, strict=False)
    actuators = {each.name: each for each in spec.actuators} | {names[i]: each for i, each in own}
    for name, change in changes.joints.items():
        joint, servo = spec.joint(name), actuators[change.servo]
        joint.frictionloss, joint.armature = change.friction, change.armature
        joint.damping[0], servo.damping[0], servo.armature = change.damping, 0, 0
        servo.gainprm[0] *= change.stiffness_factor
        servo.biasprm[:2] *= change.stiffness_factor
        servo.biasprm[2] = -change.servo_damping
        if change.friction_impedance:
            joint.solimp_friction[:2] = change.friction_impedance
    if changes.later:
        for name, actuator in actuators.items():
            actuator.delay = round(max(robot.delays.get(name, 0.0) + changes.later, 0), 6)
            steps = round(actuator.delay / spec.option.timestep, 6)
            actuator.nsample, actuator.interp = int(np.ceil(steps)), 1  # linear
    for name, (load, point) in changes.loads.items():
        link, axes = model.body(name), np.zeros((3, 3))
        mujoco.mju_quat2Mat(axes.reshape(9), link.iquat)
        mass, lever = link.mass[0] + load, point - link.ipos
        shifted = lever @ lever * np.eye(3) - np.outer(lever, lever)
        inertia = axes * link.inertia @ axes.T + link.mass[0] * load / mass * shifted
        _set_inertial(spec.body(name), mass, link.ipos + lever * load / mass, inertia)


def _set_inertial(body: mujoco.MjsBody, mass: float, centre: Array, inertia: Array) -> None:
    body.explicitinertial, body.mass, body.ipos = True, mass, centre
    body.inertia, body.iquat = np.zeros(3), [1, 0, 0, 0]
    body.fullinertia = inertia[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]


def _restore_meshes(root: Element, compiled: Compiled, out: Path) -> dict[Path, bytes]:
    """The compiler was given stand-ins. Returns those that had to be converted."""
    converted: dict[Path, bytes] = {}
    for mesh in root.findall("asset/mesh"):
        name = mesh.get("name", "")
        if name in compiled.meshes.left_out:
            for user in [mesh, *root.xpath("//geom[@mesh=$name]", name=name)]:
                remove(user)
        elif file := compiled.meshes.files.get(name):
            etree.strip_attributes(mesh, "vertex", "face", "content_type")
            if not _mujoco_reads(file):
                content = _as_obj(*meshes.read(file))
                file = out.with_name(f"{out.stem}_meshes") / f"{len(converted)}_{file.stem}.obj"
                converted[file] = content
            mesh.set("file", _relative(file, out))
    return converted


def _restore_the_rest(root: Element, bundle: Bundle, out: Path) -> None:
    """Loading has no use for textures' pixels, or for sensors."""
    for texture in root.findall("asset/texture"):
        name = texture.get("name", "")
        for stated in bundle.root.xpath("asset/texture[@file][@name=$name]", name=name):
            if stated.get("file") not in bundle.sought:
                texture.attrib.clear()
                texture.attrib.update(stated.attrib)
    for asset in root.xpath("asset/texture[@file] | asset/hfield[@file] | asset/skin[@file]"):
        asset.set("file", _relative(Path(asset.get("file")), out))
    if not bundle.is_urdf:
        source = read_xml(bundle.path)
        expand_includes(source, bundle.path)
        root.extend(source.findall("sensor"))
        etree.strip_attributes(root, "user")


def _mujoco_reads(file: Path) -> bool:
    if file.suffix.lower() != ".stl":
        return file.suffix.lower() in (".obj", ".msh")
    with file.open("rb") as stream:
        faces = int.from_bytes(stream.read(84)[80:], "little")
    return file.stat().st_size == 84 + 50 * faces and faces <= _MOST_STL_FACES


def _as_obj(vertices: Array, faces: Array) -> bytes:
    import trimesh

    return str(trimesh.Trimesh(vertices, faces).export(file_type="obj")).encode()


def _relative(file: Path, out: Path) -> str:
    return Path(os.path.relpath(file.resolve(), out.parent.resolve())).as_posix()
