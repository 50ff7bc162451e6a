"""Actuators: a torque motor for each joint of an arm, and a position servo for every other."""

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.robots import frames
from motrix_workbench.robots.hands import Hand
from motrix_workbench.robots.probe import Positions, Probe
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.tree import span

_STEP = 0.004  # s; the servos stay stable with physics steps up to this
_ARM_STIFFNESS = 2500.0  # 1/s²; about that of the arm's servos, for each unit of inertia
_FRICTION_ERROR = 2e-4  # rad or m that dry friction may keep an arm's joint from its target
_HOLD_RATE = 60.0  # rad/s; the natural frequency of a joint that holds still
_GRIP_FORCE = 25.0  # N from each finger
_GRIP_DEPTH = 0.02  # m; when its tip is stopped this far short, or halfway
_SAG = 1e-3  # rad or m that a finger may sink under its own weight
_LIMIT_RAISED = "Raised force limits too low to carry the robot's own weight"
_ARMATURE = "Added rotor inertia to joints too light for a servo"


class Drives:
    """Replaces the file's actuators. Each new one has the name of its joint."""

    def __init__(self, probe: Probe, home: Positions, repairs: Repairs) -> None:
        self.probe, self.tree, self.home, self.repairs = probe, probe.tree, home, repairs
        self.home_ctrl: dict[str, float] = {}
        actuators = self.tree.world.actuators
        for actuator in actuators:
            if actuator.target.variant not in ("joint", "tendon"):
                repairs.add("Left out actuators that drive no joint", actuator.name or "unnamed")
        if actuators:
            repairs.add(
                "Replaced the file's actuators by torque motors on the arm and position servos "
                "elsewhere, within the same force limits"
            )
        self.tree.world.actuators = []

    def motors(self, joints: list[str], *, rotors_known: bool) -> tuple[Array, Array]:
        """Drive an arm by torque. Returns its torque limits and its passive damping."""
        inertia, load = self.probe.dynamics(self.home, joints)
        # What a joint feels while the others give way: the least that it ever has to move.
        apparent = 1 / np.diag(np.linalg.inv(inertia))
        limits, dampings = [], []
        for i, name in enumerate(joints):
            joint = self.tree.joints[name]
            limit = self._limit(name, load[i], default=self._ample(name, inertia[i, i]))
            # An arm's servos are as stiff as it is heavy, so a feather-light joint would be limp.
            least = 1e-5 if rotors_known else np.clip(2 * limit / _ARM_STIFFNESS, 1e-4, 0.02)
            if apparent[i] < least:
                joint.armature += least - apparent[i]
                self.repairs.add(_ARMATURE, name)
            felt = max(apparent[i], least)
            if joint.friction_loss > (most := _FRICTION_ERROR * _ARM_STIFFNESS * felt):
                joint.friction_loss = most
                self.repairs.add("Lowered dry friction that would stop the arm short", name)
            if (damping := spring_of(joint).d) > (most := felt / (2 * _STEP)):
                damping = most
                self.repairs.add("Lowered damping too strong for a servo to cancel", name)
            self._add(name, msd.ActuatorType.motor(), limit, damping)
            limits.append(limit)
            dampings.append(damping)
        return np.array(limits), np.array(dampings)

    def grip(self, hand: Hand) -> None:
        """Give each finger a servo that squeezes firmly."""
        self.probe.place(self.home | hand.closed)
        pinch = frames.to_parent(self.probe.pose(hand.palm), hand.grasp[:3])
        levers = {
            name: max(float(np.linalg.norm(pinch - self.probe.anchor(name))), 0.02)
            if self.tree.is_hinge(name)
            else 1.0
            for name in hand.joints
        }
        for name, lever in levers.items():
            if travel := abs(hand.open[name] - hand.closed[name]):
                force = _GRIP_FORCE * lever
                inertia, load = self._alone(name)
                stiffness = max(force / min(travel / 2, _GRIP_DEPTH / lever), abs(load) / _SAG)
                most = 2 * force + abs(load)
                limit = min(self._limit(name, load, default=most), most)
                self._servo(name, stiffness, inertia, limit)
                self.home_ctrl[name] = self.home[name]

    def hold_the_rest(self) -> None:
        taken = {actuator.name for actuator in self.tree.world.actuators}
        for name in self.probe.mechanism.driven:
            if name not in taken:
                inertia, load = self._alone(name)
                stiffness = max(inertia, 1e-3) * _HOLD_RATE**2
                limit = self._limit(name, load, default=self._ample(name, inertia))
                self._servo(name, stiffness, inertia, limit)
                self.home_ctrl[name] = self.home[name] + load / stiffness

    def _alone(self, name: str) -> tuple[float, float]:
        """A joint's inertia and gravity load while all others stand still."""
        joints = self.tree.joints_of([self.tree.link_of[name]])
        inertia, load = self.probe.dynamics(self.home, joints)
        i = joints.index(name)
        return float(inertia[i, i]), float(load[i])

    def _ample(self, name: str, inertia: float) -> float:
        """A force limit that carries the outstretched links three times over."""
        lengths = self.tree.path_lengths(self.tree.link_of[name])
        links = [self.probe.links[link] for link in lengths]
        masses = np.array([link.mass for link in links])
        if not self.tree.is_hinge(name):
            return float(np.ceil(30 * masses.sum() + 50))
        levers = np.linalg.norm([link.center_of_mass for link in links], axis=1)
        moment = masses @ (levers + list(lengths.values()))
        return float(np.ceil(30 * max(moment, np.sqrt(inertia * masses.sum())) + 10))

    def _limit(self, name: str, load: float, *, default: float) -> float:
        mechanism = self.probe.mechanism
        limit = mechanism.effort.get(name, np.inf)
        if np.isinf(limit):  # a follower shares the motor of the joints that it is coupled with
            group = (j for j in mechanism.driven if mechanism.leader(j) == mechanism.leader(name))
            limit = min((mechanism.effort[joint] for joint in group), default=np.inf)
        if np.isinf(limit):
            self.repairs.add("Chose force limits where the file has none", name)
            return default
        if limit < 1.1 * abs(load):
            self.repairs.add(_LIMIT_RAISED, name)
            return 2 * abs(load)
        return limit

    def _servo(self, name: str, stiffness: float, inertia: float, limit: float) -> None:
        joint = self.tree.joints[name]
        # Solve damping = 2 √(stiffness · (inertia + rotor)), with rotor = damping · step.
        lag = 2 * stiffness * _STEP
        damping = lag + np.sqrt(lag**2 + 4 * stiffness * max(inertia - joint.armature, 0))
        if joint.armature < damping * _STEP:
            joint.armature = damping * _STEP
            self.repairs.add(_ARMATURE, name)
        servo = msd.PositionParam()
        servo.kp = stiffness
        critical = 2 * np.sqrt(stiffness * max(inertia, joint.armature))
        servo.damping_value = max(max(damping, critical) - spring_of(joint).d, 0)
        self._add(name, msd.ActuatorType.position(servo), limit, spring_of(joint).d)

    def _add(self, name: str, kind: msd.ActuatorType, limit: float, damping: float) -> None:
        if spring_of(self.tree.joints[name]).k:
            self.repairs.add("Removed springs that would pull joints off their targets", name)
        _leave_only_damping(self.tree.joints[name], damping)
        actuator = msd.Actuator()
        actuator.name, actuator.actuator_type = name, kind
        actuator.target = msd.ActuatorTarget.joint(name)
        actuator.forcerange = span(-limit, limit)
        self.tree.joints[name].actuator_force_limit = None
        self.tree.world.actuators.append(actuator)


def spring_of(joint: msd.Joint) -> msd.StiffnessDamping:
    """A copy of a joint's passive stiffness `k` and damping `d`."""
    spring = joint.spring_damper
    if spring and spring.coeff.variant == "stiffness_damping":
        return spring.coeff.value
    none = msd.StiffnessDamping()
    none.k = none.d = 0.0
    return none


def _leave_only_damping(joint: msd.Joint, damping: float) -> None:
    spring, coefficients = msd.SpringDamper(), msd.StiffnessDamping()
    coefficients.k, coefficients.d = 0.0, damping
    spring.coeff = msd.SpringDampCoeff.stiffness_damping(coefficients)
    joint.spring_damper = spring
