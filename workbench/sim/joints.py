"""The arms' joints as the engine drives them: the file's actuators, and a torque motor on each."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd, mx
from motrix_workbench.robots.actuators import Actuators
from motrix_workbench.robots.tree import Tree, span, spring_of


@dataclass(frozen=True, kw_only=True)
class JointPhysics:
    """Arrays are (joints,), or (worlds, joints) where worlds differ. Units are a hinge's."""

    friction: Array  # dry, in N m
    damping: Array  # viscous, in N m s/rad
    armature: Array  # rotor inertia, in kg m²
    servo_stiffness: Array  # N m/rad; 0 for a joint without a position servo
    servo_damping: Array  # N m s/rad
    force_limit: Array  # N m, in the stronger direction


@dataclass(frozen=True, kw_only=True)
class Actuation:
    """The controls with which the file's actuators exert a torque. Arrays are (joints,)."""

    actuators: Array  # their indices
    at_rest: Array
    per_torque: Array
    per_position: Array
    per_velocity: Array

    @property
    def by_servos(self) -> bool:
        """Whether each joint has a position servo."""
        return bool((self.per_position / self.per_torque > 0).all())

    def ctrl(self, torque: Array, position: Array, velocity: Array) -> Array:
        """For joints in that state. Each is (batch, joints)."""
        following = self.per_position * position + self.per_velocity * velocity
        return self.at_rest + self.per_torque * torque + following


def add_drives(world: msd.World, limits: dict[str, Array]) -> dict[str, float]:
    """Append a torque motor for each of those joints, with that range, and then a damper.

    The engine cannot change a joint's own damping for one world, but it can an actuator's, which
    acts alike. Returns the damping that moved from each joint to its damper.
    """
    joints, dampings = Tree(world).joints, {}
    for name, limit in limits.items():
        motor = _actuator(f"(motor of {name})", name, msd.ActuatorType.motor())
        motor.forcerange = span(*map(float, limit))
        world.actuators.append(motor)
    for name in limits:
        stiffness, dampings[name], rest = spring_of(joints[name])
        _set_spring(joints[name], stiffness, rest)
        law = msd.GeneralParam()
        law.bias, law.biasprm = msd.BiasType.Affine, np.array([0, 0, -dampings[name]], np.float32)
        world.actuators.append(
            _actuator(f"(damper of {name})", name, msd.ActuatorType.general(law))
        )
    return dampings


class Joints:
    """All joints of all arms, each once, in a model that `add_drives` prepared."""

    def __init__(
        self,
        world: msd.World,
        model: mx.SceneModel,
        limits: dict[str, Array],
        dampings: dict[str, float],
    ):
        self.names, count = tuple(limits), len(limits)
        self.actuators = actuators = Actuators(world, model)
        self.own_actuators = own = len(actuators.names) - 2 * count  # the file's come first
        self.motors, self.dampers = own + np.arange(2 * count).reshape(2, count)
        actuators.damping[self.dampers] = 0  # it is the joint's, and no actuator's force
        self._model = model
        self._handles = [model.joints[model.joint_names.index(name)] for name in self.names]
        # The file's actuators that move just that joint.
        self._own = [
            [i for i in range(own) if actuators.weights[i].keys() == {name}] for name in self.names
        ]
        # The one actuator with which the file drives each joint; else its motor stands in.
        self.drivers = np.array(
            [
                found[0] if len(found) == 1 and actuators.gain[found[0]] else motor
                for found, motor in zip(self._own, self.motors, strict=True)
            ]
        )
        self.gears = np.array(
            [sum(actuators.weights[i].values()) for i in self.drivers], np.float32
        )
        tree = Tree(world)
        described = [tree.joints[name] for name in self.names]
        self.stiffness, _, self.spring_rest = np.array(
            [spring_of(j) for j in described], np.float32
        ).T
        self.nominal = JointPhysics(
            friction=np.array([joint.friction_loss for joint in described], np.float32),
            damping=np.array(list(dampings.values()), np.float32),
            armature=np.array([joint.armature for joint in described], np.float32),
            servo_stiffness=self.gears**2 * actuators.stiffness[self.drivers],
            servo_damping=self.gears**2 * actuators.damping[self.drivers],
            force_limit=np.abs(np.array(list(limits.values()), np.float32)).max(axis=1),
        )

    def own(self, joints: Iterable[str]) -> frozenset[int]:
        """The file's actuators on those joints."""
        return frozenset(index for name in joints for index in self._own[self.names.index(name)])

    def actuation(self, joints: Iterable[str]) -> Actuation:
        rows = [self.names.index(name) for name in joints]
        laws, drivers, gears = self.actuators, self.drivers[rows], self.gears[rows]
        gain = laws.gain[drivers]
        return Actuation(
            actuators=drivers,
            at_rest=-laws.offset[drivers] / gain,
            per_torque=1 / (gears * gain),
            per_position=gears * laws.stiffness[drivers] / gain,
            per_velocity=gears * laws.damping[drivers] / gain,
        )

    def laws(self, physics: JointPhysics, off: frozenset[int]) -> Actuators:
        """The actuators with those physics, and with some of the file's switched off."""
        nominal, laws, squares = self.nominal, copy(self.actuators), self.gears**2
        worlds = np.broadcast_shapes(*(x.shape for x in vars(physics).values()))[:-1]
        gain, offset, stiffness, damping, low, high = (
            np.tile(x, (*worlds, 1))
            for x in (laws.gain, laws.offset, laws.stiffness, laws.damping, *laws.force_range)
        )
        for i, (servo, own) in enumerate(zip(self.drivers, self._own, strict=True)):
            if nominal.servo_stiffness[i]:
                for part in (gain, offset, stiffness):
                    part[..., servo] *= physics.servo_stiffness[..., i] / nominal.servo_stiffness[i]
                damping[..., servo] = physics.servo_damping[..., i] / squares[i]
            share = np.maximum(physics.force_limit[..., i, None] / nominal.force_limit[i], 1e-9)
            for end in (low, high):
                end[..., [*own, self.motors[i]]] *= share
        for part in (gain, offset, stiffness, damping):
            part[..., list(off)] = 0
        laws.gain, laws.offset, laws.stiffness, laws.damping = gain, offset, stiffness, damping
        laws.force_range = np.array([low, high])
        return laws

    def write(self, data: mx.SceneData, physics: JointPhysics, laws: Actuators) -> None:
        """Give each world its physics. Force limits are left to `Worlds.step`."""

        def of_worlds(values: Array, index: int) -> Array:
            return np.full(data.shape, values[..., index], np.float32)

        actuators = self._model.actuators
        for i, joint in enumerate(self._handles):
            joint.set_frictionloss_override(data, of_worlds(physics.friction, i))
            joint.set_armature_override(data, of_worlds(physics.armature, i))
            actuators[self.dampers[i]].set_damping_override(data, of_worlds(physics.damping, i))
        for index, actuator in enumerate(actuators[: self.own_actuators]):
            if isinstance(actuator, mx.GeneralActuator):
                actuator.set_gain_override(data, of_worlds(laws.gain, index))
                actuator.set_bias_override(data, of_worlds(laws.offset, index))
                actuator.set_stiffness_override(data, of_worlds(laws.stiffness, index))
                actuator.set_damping_override(data, of_worlds(laws.damping, index))


def _actuator(name: str, joint: str, kind: msd.ActuatorType) -> msd.Actuator:
    actuator = msd.Actuator()
    actuator.name, actuator.actuator_type = name, kind
    actuator.target = msd.ActuatorTarget.joint(joint)
    return actuator


def _set_spring(joint: msd.Joint, stiffness: float, rest: float) -> None:
    if joint.spring_damper and joint.spring_damper.coeff.variant == "stiffness_damping":
        spring, coefficients = msd.SpringDamper(), msd.StiffnessDamping()
        coefficients.k, coefficients.d = stiffness, 0.0
        spring.coeff, spring.target_pos = msd.SpringDampCoeff.stiffness_damping(coefficients), rest
        joint.spring_damper = spring
