"""What a world's own actuators do with their controls, and which controls give a wanted force."""

from collections.abc import Iterable, Sequence

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd, mx


def affine_actuator(joint: str, gain: float, bias: Sequence[float]) -> msd.Actuator:
    """Its force is gain × ctrl + bias[0] + bias[1] × length + bias[2] × speed."""
    actuator, law = msd.Actuator(), msd.GeneralParam()
    law.bias = msd.BiasType.Affine
    law.gainprm, law.biasprm = np.array([gain, 0, 0], np.float32), np.array(bias, np.float32)
    actuator.actuator_type = msd.ActuatorType.general(law)
    actuator.target = msd.ActuatorTarget.joint(joint)
    return actuator


def joint_shares(world: msd.World, actuator: msd.Actuator) -> dict[str, float]:
    """The joints that an actuator moves, each with its weight before the gear."""
    target = actuator.target
    if target.variant != "tendon":
        return {target.value: 1.0} if target.variant == "joint" else {}
    tendons = (t for t in world.tendon_set.joint_tendons if t.name == target.value)
    return {node.joint_name: node.weight for tendon in tendons for node in tendon.joints}


class Actuators:
    """force = gain × ctrl + offset − stiffness × length − damping × speed, for each actuator.

    An actuator's length is a weighted sum of joint positions. Arrays are (actuators,).
    """

    def __init__(self, world: msd.World, model: mx.SceneModel):
        self.names = [str(name) for name in model.actuator_names]
        data, count = mx.SceneData(model), len(self.names)
        laws = np.reshape([_law(actuator, data) for actuator in model.actuators], (count, 4))
        self.gain, self.offset, self.stiffness, self.damping = laws.T.astype(np.float32)
        self.ctrl_range = _ranges([actuator.ctrl_range for actuator in model.actuators])
        self.force_range = _ranges([actuator.force_range for actuator in model.actuators])

        joints = {joint.name: joint for joint in model.joints if joint.num_dof_pos == 1}
        self.weights: list[dict[str, float]] = []  # by joint
        self._from_pos = np.zeros((model.num_dof_pos, count), np.float32)
        # From each actuator's force to the torque on each degree of freedom.
        self.moments = np.zeros((model.num_dof_vel, count), np.float32)
        for index, actuator in enumerate(world.actuators):
            shares, gear = joint_shares(world, actuator), float(actuator.gear[0])
            self.weights.append({j: gear * x for j, x in shares.items() if gear and j in joints})
            for name, weight in self.weights[-1].items():
                self._from_pos[joints[name].dof_pos_index, index] = weight
                self.moments[joints[name].dof_vel_index, index] = weight

    def of_joint(self, joint: str) -> int | None:
        """The actuator of a joint, if it has just one, which moves no other joint."""
        found = [index for index, weights in enumerate(self.weights) if joint in weights]
        alone = len(found) == 1 and len(self.weights[found[0]]) == 1
        return found[0] if alone and self.gain[found[0]] else None

    def servos(self, joints: Iterable[str]) -> list[int]:
        """The position servos that move some of these joints, and no other."""
        chosen = set(joints)
        return [
            index
            for index, weights in enumerate(self.weights)
            if weights
            and weights.keys() <= chosen
            and self.stiffness[index] > 0
            and self.gain[index]
        ]

    def torque_range(self, joint: str) -> Array:
        """The least and the most that a joint's actuators give it together; zeros without any."""
        total = np.zeros(2)
        for index, weights in enumerate(self.weights):
            if weights.get(joint) and self.gain[index]:
                forces = self.force_range[:, index]
                if not (self.stiffness[index] or self.damping[index]):
                    reached = self.gain[index] * self.ctrl_range[:, index] + self.offset[index]
                    forces = np.sort(reached).clip(*forces)
                total += np.sort(weights[joint] * forces)
        return total

    def length(self, dof_pos: Array) -> Array:
        return dof_pos @ self._from_pos

    def torque(self, ctrl: Array, dof_pos: Array, dof_vel: Array) -> Array:
        """On every degree of freedom, (batch, velocities)."""
        force = self.gain * ctrl.clip(*self.ctrl_range) + self._passive(dof_pos, dof_vel)
        return force.clip(*self.force_range) @ self.moments.T

    def ctrl_at_rest(self, index: int, positions: dict[str, float]) -> float:
        """The control that sends a position servo's joints to those positions."""
        length = sum(weight * positions[joint] for joint, weight in self.weights[index].items())
        ctrl = (self.stiffness[index] * length - self.offset[index]) / self.gain[index]
        return float(np.clip(ctrl, *self.ctrl_range[:, index]))

    def _passive(self, dof_pos: Array, dof_vel: Array) -> Array:
        length, speed = self.length(dof_pos), dof_vel @ self.moments
        return self.offset - self.stiffness * length - self.damping * speed


def _law(actuator: mx.Actuator, data: mx.SceneData) -> list[float]:
    """Gain, offset, stiffness and damping."""
    if isinstance(actuator, mx.PositionActuator):
        return [actuator.kp, 0, actuator.kp, actuator.kd or 0]
    if isinstance(actuator, mx.VelocityActuator):
        gain = actuator.get_kv_override(data).item()
        return [gain, 0, 0, gain]
    if isinstance(actuator, mx.GeneralActuator):
        parts = ("gain", "bias", "stiffness", "damping")
        return [getattr(actuator, f"get_{part}_override")(data).item() for part in parts]
    return [1, 0, 0, 0]


def _ranges(ranges: list) -> Array:
    return np.array([each or (-np.inf, np.inf) for each in ranges], np.float32).reshape(-1, 2).T
