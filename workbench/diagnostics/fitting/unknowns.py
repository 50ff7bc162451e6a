"""What is fitted, and the coordinates in which it is sought."""

from dataclasses import dataclass, replace

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.sim.joints import JointPhysics
from motrix_workbench.sim.kinematics import Kinematics
from motrix_workbench.sim.scene import Scene

# A servo's damping and its joint's act alike until the servo is at its force limit. So `damping` is
# their sum, which any motion shows, and `servo_share` is the part of it that is the servo's.
OF_A_JOINT = ("servo_stiffness", "damping", "servo_share", "friction", "armature")
OF_THE_ROBOT = ("delay", "payload")
# No two engines or arms agree on how far friction lets a joint creep, how early it turns, or what
# inertia a servo's damping leaves at the force limit. No file holds these, so they are added to the
# motion by their slopes alone. That keeps them from bending the values.
DOUBTS = ("creep", "early_turn", "limit_inertia")
# How far from the file a value is expected to be, in coordinates: 1 is a factor of e.
_EXPECTED = {"servo_stiffness": 3.0, "armature": 1.0, "servo_share": 0.3}
_UNSTATED = 5.0  # a file's zero says next to nothing
_MOST_DELAY = 0.3  # s


@dataclass(frozen=True)
class Candidates:
    """Each array has the candidates first."""

    physics: JointPhysics
    delay: Array
    payload: Array


class Unknowns:
    """Each kind of `OF_A_JOINT` and `DOUBTS` for all of `scene.joints`; then `OF_THE_ROBOT`.

    A value's coordinate is log(value + small), less that of the file's. So a step multiplies the
    value, however wrong the file is, and yet zero can be reached and left.
    """

    def __init__(self, scene: Scene):
        self._nominal = nominal = scene.joints.nominal
        names, own = scene.joints.names, OF_A_JOINT + DOUBTS
        self.kinds = np.array([*np.repeat(own, len(names)), *OF_THE_ROBOT])
        self.joints = np.array([*names * len(own), "", ""])
        self.doubts = np.isin(self.kinds, DOUBTS)
        damping, ones = nominal.damping + nominal.servo_damping, np.ones(len(names))
        share = np.divide(nominal.servo_damping, damping, out=ones.copy(), where=damping > 0)
        stated = (nominal.servo_stiffness, damping, share, nominal.friction, nominal.armature)
        self.stated = np.concatenate([*stated, np.zeros(self.doubts.sum()), [scene.delay, 0]])

        inertia = 1 / np.diag(np.linalg.inv(inertia_at(scene, scene.home_pos[None])[0]))
        mass = max(scene.mass(arm.first_link) for arm in scene.robot.arms)
        # A strong motor has more friction, and a heavier rotor.
        self.force_limit = limit = nominal.force_limit
        small = (1e-3 * ones, inertia, ones, limit / 100, inertia / 10 + limit / 1000)
        self._small = np.concatenate([*small, np.ones(self.doubts.sum()), [0.05, mass / 20]])
        self.lower = np.where(self.doubts, -np.inf, self.coordinates(0.0))
        most = {"servo_share": 1.0, "delay": max(_MOST_DELAY, scene.delay)}
        self._most = np.array([most.get(kind, np.inf) for kind in self.kinds])
        self.upper = self.coordinates(self._most)
        self.expected = np.array([_EXPECTED.get(kind, 2.0) for kind in self.kinds])
        self.expected[(self.stated == 0) & (self.kinds != "servo_share")] = _UNSTATED

    def coordinates(self, values: Array | float) -> Array:
        return np.log((values + self._small) / (self.stated + self._small))

    def values(self, coordinates: Array) -> Array:
        inside = np.where(self.doubts, 0, coordinates.clip(self.lower, self.upper))
        values = self.stated + (self.stated + self._small) * np.expm1(inside)
        return np.where(inside > self.lower + 1e-9, np.minimum(values, self._most), 0)

    def candidates(self, coordinates: Array) -> Candidates:
        """From (candidates, unknowns)."""
        values = self.values(coordinates)
        stiffness, damping, share, friction, armature = self.of_joints(values)
        physics = replace(
            self._nominal,
            servo_stiffness=stiffness,
            servo_damping=damping * share,
            damping=damping * (1 - share),
            friction=friction,
            armature=armature,
        )
        return Candidates(physics, values[:, -2], values[:, -1])

    def of_joints(self, values: Array) -> list[Array]:
        """For each kind of `OF_A_JOINT`, (..., joints)."""
        return [values[..., self.kinds == kind] for kind in OF_A_JOINT]

    def inertia_of_step(self, values: Array, sim_dt: float) -> Array:
        """(unknowns,): the rotor inertia that damping seems to add, in a time step that long."""
        added = np.zeros(len(values))
        added[self.kinds == "armature"] = values[self.kinds == "damping"] * sim_dt / 2
        return added

    def slopes(self, coordinates: Array) -> Array:
        """(unknowns,): how fast each value grows with its coordinate."""
        return np.where(self.doubts, 1, self.values(coordinates) + self._small)


def inertia_at(scene: Scene, dof_pos: Array) -> Array:
    """Of `scene.joints`, with the rotors': (states, joints, joints)."""
    return rigid_dynamics(scene, dof_pos)[0]


def rigid_dynamics(scene: Scene, dof_pos: Array) -> tuple[Array, Array, Array]:
    """The inertia, and what each kg of payload adds to it and to the torque of gravity."""
    count, still = len(scene.joints.names), np.zeros((len(dof_pos), scene.model.num_dof_vel))
    inertia, levers = np.zeros((len(dof_pos), count, count), np.float32), []
    for chain, state in zip(scene.chains, Kinematics(scene).arms(dof_pos, still), strict=True):
        rows = np.array(chain.rows)
        inertia[:, rows[:, None], rows] = state.inertia
        levers.append(np.zeros((len(dof_pos), 3, count), np.float32))
        levers[-1][..., rows] = state.jacobian[:, :3]
    gravity = np.array(scene.robot.world.simulate_option.gravity, np.float32)
    tools = np.array(levers)
    return inertia, (tools.mT @ tools).sum(axis=0), -gravity @ tools.sum(axis=0)
