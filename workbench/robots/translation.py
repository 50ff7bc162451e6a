"""From MuJoCo's compiled model to the engine's world, in which every figure is explicit."""

from typing import Any

import mujoco
import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.robots import frames
from motrix_workbench.robots.bundle import Bundle
from motrix_workbench.robots.camera import file_cameras
from motrix_workbench.robots.file_actuators import file_actuators
from motrix_workbench.robots.inertia import NO_MASS
from motrix_workbench.robots.meshes import digest
from motrix_workbench.robots.mjcf import compile_spec, read_spec
from motrix_workbench.robots.omissions import MOST_CONDIM, list_omissions
from motrix_workbench.robots.part import Part
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.shapes import Shapes
from motrix_workbench.robots.softness import soft_contact, soft_friction, soft_spring, spring
from motrix_workbench.robots.tree import HIDDEN, move_ground_into, span, unused_name
from motrix_workbench.robots.urdf import SPEED_LIMIT

_FREE, _BALL, _SLIDE, _HINGE = range(4)  # MuJoCo's joint types
_JOINTS = {_BALL: msd.JointType.Ball, _SLIDE: msd.JointType.Slide, _HINGE: msd.JointType.Revolute}
# The engine's switch for each of MuJoCo's flags.
_SWITCHES = {
    "CONSTRAINT": "constraints",
    "EQUALITY": "equality",
    "FRICTIONLOSS": "frictionloss",
    "LIMIT": "limit",
    "CONTACT": "contacts",
    "GRAVITY": "gravity",
    "ACTUATION": "actuators",
}


def translate(bundle: Bundle, repairs: Repairs) -> Part:
    compiled = compile_spec(read_spec(bundle, repairs), bundle, repairs)
    model, world = compiled.model, msd.World()
    list_omissions(model, repairs)
    options = world.simulate_option
    options.gravity, options.constraint_solver_tolerance = model.opt.gravity.tolist(), 1e-4
    for flag, switch in _SWITCHES.items():
        setattr(options, f"disable_{switch}", _disabled(model, flag))
    world.actuators, delays = file_actuators(model, repairs)
    holders = _add_links(model, world)
    shapes = Shapes(compiled, world, holders, repairs)
    _add_tendons(model, world)
    _add_equalities(model, world, holders)
    _add_contact_rules(model, world)
    links = [model.body(index).name for index in range(1, model.nbody)]
    keyframe, start = _start(model)
    files = compiled.meshes.files
    physical = (files[name] for name in sorted(compiled.meshes.physical & files.keys()))
    return Part(
        world=world,
        visuals=shapes.visuals,
        cameras=list(file_cameras(model)),
        keyframe=keyframe,
        start=start,
        speed_limits={
            numeric.name.replace(SPEED_LIMIT, ""): float(numeric.data[0])
            for numeric in map(model.numeric, range(model.nnumeric))
            if SPEED_LIMIT in numeric.name
        },
        delays=delays,
        urdf_links=set(links if bundle.is_urdf else ()),
        undriven_links=set(() if world.actuators else links),
        digest=bundle.digest() + digest(physical),
    )


def _disabled(model: mujoco.MjModel, flag: str) -> bool:
    return bool(model.opt.disableflags & getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag}").value)


def _add_links(model: mujoco.MjModel, world: msd.World) -> list[Any]:
    """Returns what holds each body's geoms and sites: the world's hierarchy, then the links."""
    holders: list[Any] = [world.hierarchy]
    for index in range(1, model.nbody):
        source, link = model.body(index), msd.Link()
        link.name, link.gravcomp = source.name, model.body_gravcomp[index]
        pose = frames.from_mjcf(source.pos, source.quat)
        link.local_translation, link.local_rotation = frames.split(pose)
        inertial, weighs = link.inertial, source.mass[0] > NO_MASS
        inertial.pos, inertial.orientation = frames.split(
            frames.from_mjcf(source.ipos, source.iquat)
        )
        inertial.mass = source.mass[0] if weighs else 0.0
        inertial.diag_inertia = (source.inertia if weighs else np.zeros(3)).astype(np.float32)
        joints = range(source.jntadr[0], source.jntadr[0] + source.jntnum[0])
        link.joints = [_joint(model, joint) for joint in joints if model.jnt_type[joint] != _FREE]
        if source.parentid[0]:
            siblings = holders[source.parentid[0]].children
            siblings.append(link)
            holders.append(siblings[-1])
            continue
        body = msd.Body()
        body.link, body.mocap = link, bool(source.mocapid[0] >= 0)
        if len(joints) > len(link.joints):
            free, dof = msd.FreeJoint(), source.dofadr[0]
            free.armature, free.friction_loss = model.dof_armature[dof], model.dof_frictionloss[dof]
            body.free = free
        world.hierarchy.bodies.append(body)
        holders.append(world.hierarchy.bodies[-1].link)
    for site in map(model.site, range(model.nsite)):
        if site.name:
            _add_site(holders[site.bodyid[0]], site.name, frames.from_mjcf(site.pos, site.quat))
    return holders


def _joint(model: mujoco.MjModel, index: int) -> msd.Joint:
    joint, dof, kind = msd.Joint(), model.jnt_dofadr[index], model.jnt_type[index]
    joint.name, joint.type_ = model.joint(index).name, _JOINTS[kind]
    joint.pos = model.jnt_pos[index].astype(np.float32)
    joint.axis = model.jnt_axis[index].astype(np.float32)
    joint.margin = model.jnt_margin[index]
    if model.jnt_limited[index]:
        joint.pos_limit = span(*model.jnt_range[index])
    joint.limit_force = soft_contact(model.jnt_solref[index], model.jnt_solimp[index])
    if model.jnt_user[index].any():  # the engine's `hardlimit`
        joint.limit_force = msd.ConstraintForceModel.hard(0, 0)
    if model.jnt_actfrclimited[index]:
        joint.actuator_force_limit = span(*model.jnt_actfrcrange[index])
    joint.friction_loss = model.dof_frictionloss[dof]
    joint.friction_damping = soft_friction(model.dof_solref[dof], model.dof_solimp[dof])

    # An actuator's own rotor and damping count at its joint, through the square of its gear.
    own = (model.actuator_trntype <= 1) & (model.actuator_trnid[:, 0] == index)
    gears = model.actuator_gear[own, 0] ** 2
    joint.armature = model.dof_armature[dof] + gears @ model.actuator_armature[own]
    damping = model.dof_damping[dof] + gears @ model.actuator_damping[own]
    passive = msd.SpringDamper()
    coefficients = _passive(model, model.jnt_stiffness[index], damping)
    passive.coeff = msd.SpringDampCoeff.stiffness_damping(coefficients)
    if kind != _BALL:
        joint.ref_ = model.qpos0[model.jnt_qposadr[index]]
        passive.target_pos = model.qpos_spring[model.jnt_qposadr[index]]
    if coefficients.k or coefficients.d:
        joint.spring_damper = passive
    return joint


def _passive(model: mujoco.MjModel, stiffness: float, damping: float) -> msd.StiffnessDamping:
    return spring(
        0 if _disabled(model, "SPRING") else stiffness, 0 if _disabled(model, "DAMPER") else damping
    )


def _add_site(holder: Any, name: str, pose: Array) -> str:
    site = msd.Site()
    site.name, (site.position, site.orientation) = name, frames.split(pose)
    holder.sites.append(site)
    return name


def _add_tendons(model: mujoco.MjModel, world: msd.World) -> None:
    for index, first in enumerate(model.tendon_adr):
        if model.wrap_type[first] != mujoco.mjtWrap.mjWRAP_JOINT:
            continue
        tendon = msd.JointTendon()
        tendon.name = model.tendon(index).name or None
        for wrap in range(first, first + model.tendon_num[index]):
            node = msd.JointTendonNode()
            node.joint_name = model.joint(model.wrap_objid[wrap]).name
            node.weight = model.wrap_prm[wrap]
            tendon.joints += [node]
        if model.tendon_limited[index]:
            tendon.limit = span(*model.tendon_range[index])
        tendon.limit_force = soft_spring(
            model.tendon_solref_lim[index], model.tendon_solimp_lim[index]
        )
        shortest, longest = model.tendon_lengthspring[index]
        stiffness = model.tendon_stiffness[index] if shortest == longest else 0.0
        tendon.spring = _passive(model, stiffness, model.tendon_damping[index])
        tendon.spring_length = msd.SpringLengthType.fixed(shortest)
        tendon.frictionloss = model.tendon_frictionloss[index]
        tendon.friction_damping = soft_friction(
            model.tendon_solref_fri[index], model.tendon_solimp_fri[index]
        )
        world.tendon_set.joint_tendons += [tendon]


def _add_equalities(model: mujoco.MjModel, world: msd.World, holders: list[Any]) -> None:
    """Each connect and weld joins two sites, which say where it holds each link."""
    kinds, constraints = mujoco.mjtEq, world.equality_constraint_set
    for index in np.flatnonzero(model.eq_active0):
        kind, data = kinds(model.eq_type[index]), model.eq_data[index]
        ends = model.eq_obj1id[index], model.eq_obj2id[index]
        softness = soft_spring(model.eq_solref[index], model.eq_solimp[index])
        if kind == kinds.mjEQ_JOINT:
            coupling = msd.EqualityJoint()
            coupling.joint_a, coupling.polycoeff = model.joint(ends[0]).name, data[:5].tolist()
            coupling.joint_b = model.joint(ends[1]).name if ends[1] >= 0 else None
            coupling.active, coupling.spring = True, softness
            constraints.joints += [coupling]
        if kind not in (kinds.mjEQ_CONNECT, kinds.mjEQ_WELD):
            continue
        upright = np.array([1.0, 0, 0, 0])
        if model.eq_objtype[index] == mujoco.mjtObj.mjOBJ_SITE:
            places = [(site.bodyid[0], site.pos, site.quat) for site in map(model.site, ends)]
        elif kind == kinds.mjEQ_CONNECT:
            places = [(ends[0], data[:3], upright), (ends[1], data[3:6], upright)]
        else:
            places = [(ends[0], data[3:6], data[6:10]), (ends[1], data[:3], upright)]
        first, second = (
            _add_site(holders[body], f"{HIDDEN}{index} {end}", frames.from_mjcf(pos, quat))
            for end, (body, pos, quat) in enumerate(places)
        )
        if kind == kinds.mjEQ_CONNECT:
            connect = msd.EqualityConnect()
            connect.connect_type = msd.ConnectConstraintType.site_pair(first, second)
            connect.active, connect.spring = True, softness
            constraints.connects += [connect]
        else:
            weld = msd.EqualityWeld()
            weld.weld_type = msd.WeldConstraintType.site_pair(first, second, data[10])
            weld.active, weld.spring = True, softness
            constraints.welds += [weld]


def _add_contact_rules(model: mujoco.MjModel, world: msd.World) -> None:
    geoms = np.sort([model.pair_geom1, model.pair_geom2], axis=0)
    for index in np.unique(geoms, axis=1, return_index=True)[1]:  # the engine refuses a repeat
        source, pair = model.pair(index), msd.ContactPair()
        pair.geoms = [model.geom(geom[0]).name for geom in (source.geom1, source.geom2)]
        pair.condim, pair.friction = min(int(source.dim[0]), MOST_CONDIM), source.friction.tolist()
        pair.margin, pair.gap = source.margin[0], source.gap[0]
        pair.contact_model = soft_contact(source.solref, source.solimp)
        world.contact_pairs.pairs += [pair]
    names = [model.body(index).name for index in range(model.nbody)]
    names[0] = unused_name("ground", names)
    excluded = [divmod(int(signature), 2**16) for signature in model.exclude_signature]
    world.collision_ignores.link_pairs = [[names[a], names[b]] for a, b in excluded]
    if any(0 in pair for pair in excluded):
        move_ground_into(names[0], world)


def _start(model: mujoco.MjModel) -> tuple[str | None, dict[str, Array]]:
    """The keyframe named home or else the first, and its positions."""
    keys = [model.key(index) for index in range(model.nkey)]
    if not keys:
        return None, {}
    homes = [key for key in keys if key.name.rpartition("/")[2] == "home"]
    key, positions = min(homes, key=lambda key: len(key.name), default=keys[0]), {}
    for joint in map(model.joint, range(model.njnt)):
        qpos = key.qpos[joint.qposadr[0] :]
        if joint.type[0] == _FREE:
            link = model.body(model.jnt_bodyid[joint.id]).name
            positions[link] = frames.from_mjcf(qpos[:3], qpos[3:7])
        elif joint.type[0] == _BALL:
            positions[joint.name] = np.roll(qpos[:4], -1)
        else:
            positions[joint.name] = qpos[:1].copy()
    return "home" if homes else key.name or "without a name", positions
