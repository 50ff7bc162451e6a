"""A robot built by the engine. Any number of simulations share one scene."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice
from typing import TYPE_CHECKING

import numpy as np

from motrix_workbench.controllers import ArmLimits
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import chatter, failures_as, msd, mx
from motrix_workbench.errors import ModelError
from motrix_workbench.robots.robot import Arm, Robot
from motrix_workbench.robots.tree import collides, move_ground_into
from motrix_workbench.sim.joints import Joints, add_drives
from motrix_workbench.sim.pool import WorldPool
from motrix_workbench.sim.strands import LinkageReader, StrandReader, index_of

if TYPE_CHECKING:
    from motrix_workbench.sim.distances import Distances

GROUND = "(ground)"  # the link that holds the world's own shapes when contacts are sensed
CONTACTS_PER_SENSOR = 8
_MAX_SENSORS = 200


class Chain:
    """Where an arm is in the engine's arrays."""

    def __init__(self, model: mx.SceneModel, arm: Arm, driven: Joints):
        joints = [model.joints[model.joint_names.index(name)] for name in arm.joints]
        self.arm = arm
        self.pos_index = index_of([joint.dof_pos_index for joint in joints])
        self.vel_index = index_of([joint.dof_vel_index for joint in joints])
        passive = (model.joints[model.joint_names.index(name)] for name in arm.passive_joints)
        self.passive_vel_index = [joint.dof_vel_index for joint in passive]
        self.joint_links = [joint.link_index for joint in joints]
        self.rows = [driven.names.index(name) for name in arm.joints]  # in `Scene.joints`
        self.motors = index_of(driven.motors[self.rows].tolist())
        self.actuation = driven.actuation(arm.joints)
        self.servos = index_of(self.actuation.actuators.tolist())
        stiffness, rest = driven.stiffness[self.rows], driven.spring_rest[self.rows]
        self.springs = (stiffness, rest) if stiffness.any() else None
        self.tool_link = model.link_names.index(arm.tool_link)
        self.reader = LinkageReader(model, arm) if arm.linkage else StrandReader(model, arm.strand)
        self.limits = ArmLimits(
            lower=arm.lower.astype(np.float32),
            upper=arm.upper.astype(np.float32),
            speed=arm.speed_limit.astype(np.float32),
            torque=arm.torque_limit.astype(np.float32),
            friction=arm.damping.astype(np.float32),
            dry_friction=driven.nominal.friction[self.rows],
            reach=float(arm.reach),
            serial=not arm.linkage,
        )
        own = [model.link_names.index(arm.first_link), *self.joint_links[arm.shared :]]
        self.links = list(dict.fromkeys(i for link in own for i in _subtree(model.links[link])))
        wrist = model.joints[model.joint_names.index(arm.strand.joints[-1])]
        self.hand_links = _subtree(model.links[wrist.link_index])
        if gripper := arm.gripper:
            self.grip_actuators = [model.actuator_names.index(a) for a in gripper.actuators]
            self.grip_index = model.joints[model.joint_names.index(gripper.joint)].dof_pos_index


def _subtree(link: mx.Link) -> list[int]:
    return [link.index, *(index for child in link.children for index in _subtree(child))]


@dataclass(frozen=True)
class FreeBody:
    """Where an object is in `dof_pos` and `dof_vel`, which have the envs first."""

    pos_index: slice
    vel_index: slice

    def pose(self, dof_pos: Array) -> Array:
        """(envs, 7): its position in m, then its xyzw quaternion."""
        return dof_pos[:, self.pos_index]

    def velocity(self, dof_vel: Array) -> Array:
        """(envs, 6): linear in the world frame, in m/s; then angular in its own, in rad/s."""
        return dof_vel[:, self.vel_index]

    def place(self, dof_pos: Array, pos: Array, quat_xyzw: Array | None = None) -> None:
        """Write a position, (envs, 3) or (3,), and if given an orientation into `dof_pos`."""
        pose = self.pose(dof_pos)
        pose[:, :3] = pos
        if quat_xyzw is not None:
            pose[:, 3:] = quat_xyzw / np.linalg.norm(quat_xyzw, axis=-1, keepdims=True)


class Scene:
    """`sense_contacts` adds the sensors that `Simulation.contacts` reads.

    One that is not `restorable` has the engine's default solver. That keeps state which no snapshot
    can hold, but it is quicker where dry friction holds several joints.
    """

    def __init__(
        self,
        robot: Robot,
        sim_dt: float = 0.002,
        *,
        sense_contacts: bool = False,
        restorable: bool = True,
    ):
        self.robot, self.sim_dt = robot, sim_dt
        world = robot.world.deepcopy()
        world.simulate_option.timestep = sim_dt
        solver = msd.SolverType.Newton if restorable else msd.SolverType.PGS
        world.simulate_option.solver_type = solver
        # At its default it stops early, and reports forces that do not act.
        world.simulate_option.constraint_solver_tolerance = 1e-6
        with chatter(), failures_as(ModelError, f"{robot.path}: the engine cannot build it"):
            self.contact_sensors = _add_contact_sensors(world) if sense_contacts else []
            limits = {
                joint: ends
                for arm in robot.arms
                for joint, ends in zip(arm.joints, arm.torque_range.T, strict=True)
            }
            dampings = add_drives(world, limits)
            self.model = model = world.build()  # type: ignore[attr-defined]
            model.reports.contact_forces = True
            self.after_substep = model.compile_query(
                {"forces": mx.query.LinkNetContactForces(), "dof_vel": mx.query.DofVelocity()}
            )
            self.joints = Joints(world, model, limits, dampings)
            self.chains = tuple(Chain(model, arm, self.joints) for arm in robot.arms)
        self.native_actuators = tuple(
            map(self.joints.actuators.names.index, robot.native_actuators)
        )
        # s until each actuator has its command. A torque motor waits as long as the file's own.
        self.delays = np.array([robot.delays.get(n, 0.0) for n in self.joints.actuators.names])
        self.delays[self.joints.motors] = self.delays[self.joints.drivers]
        self.delay = float(self.delays[self.joints.motors].max(initial=0))  # the arms' longest
        self.worlds = WorldPool(model)
        self.link_names = tuple(str(name) for name in model.link_names)
        self.free_bodies = {
            str(body.base_link.name): FreeBody(
                slice(base.dof_pos_start, base.dof_pos_start + 7),
                slice(base.dof_vel_start, base.dof_vel_start + 6),
            )
            for body in model.bodies
            if (base := body.floatingbase)
        }

        starts = {joint.name: joint.dof_pos_index for joint in model.joints}
        starts |= {name: body.pos_index.start for name, body in self.free_bodies.items()}
        self.home_pos = np.array(model.compute_init_dof_pos(), np.float32)
        for name, value in robot.home_pos.items():
            self.home_pos[starts[name] : starts[name] + np.size(value)] = value
        self.home_ctrl = np.array(
            [robot.home_ctrl.get(str(name), 0.0) for name in model.actuator_names], np.float32
        )

    @cached_property
    def distances(self) -> "Distances":
        from motrix_workbench.sim.distances import Distances  # which imports MuJoCo

        return Distances(self.robot, self.model, self.home_pos)

    def mass(self, link: str) -> float:
        """Of a link and all that hangs on it."""
        links = self.model.links
        return sum(links[index].mass for index in _subtree(links[self.link_names.index(link)]))


def _add_contact_sensors(world: msd.World) -> list[str]:
    """For pairs of links: the engine's sensors of whole trees see only a root and its children."""
    move_ground_into(GROUND, world)
    trees = [body.link for body in reversed(world.hierarchy.bodies)]  # ground and objects first
    solid = [name for root in trees for name in _solid_links(root)]
    names: list[str] = []
    for first, second in islice(combinations(solid, 2), _MAX_SENSORS):
        sensor = msd.ContactSensor()
        sensor.name = f"workbench contacts {len(names)}"
        sensor.match_ = msd.ContactMatch.link_pair(first, second)
        sensor.max_num = CONTACTS_PER_SENSOR
        report = sensor.report
        report.force = report.pos = report.normal = report.tangent = True
        sensor.report = report
        world.sensors.contact.append(sensor)
        names.append(sensor.name)
    return names


def _solid_links(link: msd.Link) -> list[str]:
    solid = any(map(collides, link.geoms))
    return [str(link.name)] * solid + [
        name for child in link.children for name in _solid_links(child)
    ]
