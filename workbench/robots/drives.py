"""Position servos for the joints to which their file gives none."""

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots import frames
from motrix_workbench.robots.actuators import affine_actuator
from motrix_workbench.robots.hands import Hand
from motrix_workbench.robots.probe import Positions, Probe
from motrix_workbench.robots.repairs import Repairs, figure
from motrix_workbench.robots.tools import Limb
from motrix_workbench.robots.tree import bounds, span, spring_of, take_name

_STEP = 0.004  # s; the servos stay stable with physics steps up to this
_RATE = 50.0  # rad/s; the natural frequency of a servo with what it carries
_GRIP_FORCE = 25.0  # N from each finger
_GRIP_DEPTH = 0.02  # m; when its tip is stopped this far short, or halfway
_SAG = 1e-3  # rad or m that weight or dry friction may keep a finger from its target
_ARM_SAG = 0.01  # and any other joint


class Drives:
    """Adds servos after the file's own actuators. Each has the name of its joint."""

    def __init__(self, probe: Probe, home: Positions, repairs: Repairs) -> None:
        self.probe, self.tree, self.home, self.repairs = probe, probe.tree, home, repairs
        self.filled: dict[str, str] = {}  # the servos' names, by joint
        self.lead: dict[str, float] = {}  # by servo: how far its target leads, to carry its load

    def fill(self, limbs: list[Limb], urdf_links: set[str]) -> None:
        """Arm by arm, each with its hand, and then the other joints."""
        self._in_arms = {joint for limb in limbs for joint in limb.shared + limb.joints}
        for limb in limbs:
            self._arm(limb.shared + limb.joints, urdf_links)
            if limb.hand:
                self._hand(limb.hand)
        self._hold_the_rest()

    def _arm(self, joints: list[str], urdf_links: set[str]) -> None:
        """An arm's joint needs no servo if it has a motor of any kind."""
        mechanism = self.probe.mechanism
        inertia, load = self.probe.dynamics(self.home, joints)
        # What a joint feels while the others give way: the least that it ever has to move.
        apparent = 1 / np.diag(np.linalg.inv(inertia))
        for i, name in enumerate(joints):
            self._check_strength(name, load[i])
            moved = mechanism.actuated.intersection(mechanism.group(name))
            if moved or name in mechanism.passive or name in self.filled:
                continue
            # A joint that its motor could fling about in one step must have a rotor.
            least = 1e-5
            if self.tree.link_of[name] in urdf_links:
                strongest = np.abs(force_range(self.probe, self.home, name)).max()
                least = np.clip(2 * strongest / _RATE**2, 1e-4, 0.02)
            rotor = self._add_rotor(name, least - apparent[i])
            self._hold(name, inertia[i, i] + rotor, load[i])

    def _hand(self, hand: Hand) -> None:
        """Give fingers that have no position servo one that squeezes firmly."""
        self.probe.place(self.home | hand.closed)
        pinch = frames.to_parent(self.probe.pose(hand.palm), hand.grasp[:3])
        levers = {
            name: max(float(np.linalg.norm(pinch - self.probe.anchor(name))), 0.02)
            if self.tree.is_hinge(name)
            else 1.0
            for name in hand.joints
        }
        for name, lever in levers.items():
            travel = abs(hand.open[name] - hand.closed[name])
            if travel and self._lacks_servo(name):
                inertia, load = self.probe.alone(self.home, name)
                squeeze = _GRIP_FORCE * lever / min(travel / 2, _GRIP_DEPTH / lever)
                resistance = abs(load) + self.tree.joints[name].friction_loss / 10
                self._light_servo(name, max(squeeze, resistance / _SAG), inertia)

    def _hold_the_rest(self) -> None:
        for name in filter(self._lacks_servo, self.probe.mechanism.driven):
            inertia, load = self.probe.alone(self.home, name)
            self._check_strength(name, load)
            stiffness = max(max(inertia, 1e-3) * _RATE**2, abs(load) / _ARM_SAG)
            self._light_servo(name, stiffness, inertia)
            self.lead[self.filled[name]] = load / stiffness

    def _lacks_servo(self, name: str) -> bool:
        actuators, group = self.probe.actuators, self.probe.mechanism.group(name)
        servos = (actuators.weights[index] for index in actuators.servos(self.tree.joints))
        held = any(joint in weights for weights in servos for joint in group)
        return not (held or name in self.filled or name in self._in_arms)

    def _check_strength(self, name: str, load: float) -> None:
        least, most = stated_force_range(self.probe, name)
        if not least <= load <= most:
            has = most if load > most else least
            self.repairs.add(
                "These joints sag, as their force limits cannot carry the robot at its start pose",
                f"{name} needs {figure(abs(load))} and has {figure(abs(has))}",
            )

    def _add_rotor(self, name: str, wanted: float) -> float:
        """Returns what was added: nothing if the file states a rotor inertia."""
        joint = self.tree.joints[name]
        if joint.armature or wanted <= 0:
            return 0.0
        joint.armature = wanted
        self.repairs.change("Added rotor inertia to joints too light for a servo", name, 0, wanted)
        return wanted

    def _hold(self, name: str, inertia: float, load: float) -> None:
        resistance = abs(load) + self.tree.joints[name].friction_loss
        stiffness = max(inertia * _RATE**2, min(resistance / _ARM_SAG, inertia / _STEP**2))
        self._servo(name, stiffness, 2 * np.sqrt(stiffness * inertia))

    def _light_servo(self, name: str, stiffness: float, inertia: float) -> None:
        # Solve damping = 2 √(stiffness · (inertia + rotor)), with rotor = damping · step.
        lag = 2 * stiffness * _STEP
        damping = lag + np.sqrt(lag**2 + 4 * stiffness * inertia)
        if inertia < damping * _STEP:
            self._add_rotor(name, damping * _STEP)
        self._servo(name, stiffness, damping)

    def _servo(self, name: str, stiffness: float, damping: float) -> None:
        damping = max(damping - spring_of(self.tree.joints[name])[1], 0)
        actuator = affine_actuator(name, stiffness, [0, -stiffness, -damping])
        actuators = self.tree.world.actuators
        actuator.name = self.filled[name] = take_name(name, {each.name for each in actuators})
        actuator.forcerange = span(*force_range(self.probe, self.home, name, self.repairs))
        actuators.append(actuator)
        self.repairs.add(
            "Gave position servos to joints that have none",
            f"{name} (kp {figure(stiffness)}, kv {figure(damping)})",
        )


def stated_force_range(probe: Probe, joint: str) -> Array:
    """The least and the most that the file lets a joint's motors give; infinite if it is silent."""
    limits = np.array(bounds(probe.tree.joints[joint].actuator_force_limit))
    forces = probe.actuators.torque_range(joint)
    return forces.clip(*limits) if forces.any() else limits


def force_range(probe: Probe, home: Positions, joint: str, repairs: Repairs | None = None) -> Array:
    """As stated. Or else that of a joint that it is coupled with, or else an ample one."""
    for name in [joint, *probe.mechanism.group(joint)]:
        if np.isfinite(forces := stated_force_range(probe, name)).all():
            return forces if name == joint else np.abs(forces).max() * np.array([-1, 1])
    # Enough to carry the outstretched links three times over.
    lengths = probe.tree.path_lengths(probe.tree.link_of[joint])
    links = [probe.links[link] for link in lengths]
    masses = np.array([link.mass for link in links])
    ample = 30 * masses.sum() + 50
    if probe.tree.is_hinge(joint):
        levers = np.linalg.norm([link.center_of_mass for link in links], axis=1)
        moment = masses @ (levers + list(lengths.values()))
        ample = 30 * max(moment, np.sqrt(probe.alone(home, joint)[0] * masses.sum())) + 10
    if repairs:
        what = "Where the file gives no force limit, our own motors have"
        repairs.add(what, f"{joint} {figure(np.ceil(ample))}")
    return np.ceil(ample) * np.array([-1, 1])
