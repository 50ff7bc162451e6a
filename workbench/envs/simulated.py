"""The plant that MotrixSim simulates, with settings for asking "what if?" of each joint."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.tunable import Range, tunable
from motrix_workbench.envs.actions import CONTROLLERS, ActionTerm
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.delay import CommandDelay
from motrix_workbench.envs.drives import Drive
from motrix_workbench.envs.native import NATIVE, NativeTerm
from motrix_workbench.envs.plant import Plant
from motrix_workbench.envs.sensing import Faults
from motrix_workbench.settings import Settings, any_of, as_columns
from motrix_workbench.sim.joints import JointPhysics
from motrix_workbench.sim.scene import Scene
from motrix_workbench.sim.simulation import Worlds

# For each field of `JointPhysics`: its hint; its units for a hinge and for a slider; and, since a
# file may say zero, how far its range goes at least, for each unit of the force limit.
JOINT_SETTINGS = {
    "friction": ("Dry friction", "N m", "N", 1.0),
    "damping": ("Viscous friction", "N m s/rad", "N s/m", 1.0),
    "armature": ("Rotor inertia", "kg m²", "kg", 0.02),
    "servo_stiffness": ("The servo's position gain", "N m/rad", "N/m", 0.0),
    "servo_damping": ("The servo's velocity gain", "N m s/rad", "N s/m", 1.0),
    "force_limit": ("The most that the motor exerts", "N m", "N", 0.0),
}


@dataclass(kw_only=True)
class DriveSettings:
    servos: bool = tunable(True, "ik and joint drive the file's position servos; off, by torque")


class SimulatedPlant(Plant):
    """The `plant.*` settings change it, and not the controllers' model, which stays the file's."""

    controllers = CONTROLLERS | {NATIVE: None}

    def __init__(self, arms: Sequence[ArmHandle]):
        super().__init__(arms)
        settings = arms[0].settings
        self._faults: Faults = settings.add("faults", Faults())
        self._drive: DriveSettings = settings.add("drive", DriveSettings())
        self._delay = CommandDelay(self.sim.scene, settings, self.memory)
        self._joints = _offer_joints(settings, self.sim.scene)
        self._followed: tuple[object, ...] = ()
        self._heavier = False
        self._substeps = round(arms[0].ctrl_dt / arms[0].sim_dt)
        # The link, the substeps that are left, and the force.
        self.memory.declare("shove", np.zeros(5), optional=True)

    @property
    def differs_from_model(self) -> bool:
        return self._heavier

    def native_term(self) -> ActionTerm:
        return NativeTerm(self.arms)

    def configure(self, terms: Sequence[ActionTerm]) -> None:
        payload, values = self._faults.payload, vars(self._joints)
        wanted = (terms, payload, self._drive.servos, *values.values())
        if self._followed and all(map(operator.is_, wanted, self._followed)):
            return
        self._followed, joints = wanted, self.sim.scene.joints
        physics = JointPhysics(**{name: as_columns(vector) for name, vector in values.items()})
        self._heavier = any_of(payload, physics.armature - joints.nominal.armature)
        off = self._choose_drives(terms)
        self.sim.configure(physics, payload, off)
        self._delay.switch(off)

    def start(self, chosen: Array, dof_pos: Array) -> None:
        sim = self.sim
        positions, velocities = sim.dof_pos, sim.dof_vel
        positions[chosen], velocities[chosen], sim.ctrl[chosen] = dof_pos, 0, sim.scene.home_ctrl
        sim.set_state(positions, velocities)
        self._delay.restart(chosen)

    def step(self, substep: Callable[[], None], drives: Sequence[Drive] | None) -> None:
        sim = self.sim
        if drives is None or "shove" in self.memory or self._delay.acts:
            for _ in range(self._substeps):
                substep()
            return
        for block in sim.blocks:  # all substeps of one block, while it is in the cache
            parts = drives if len(sim.blocks) == 1 else [drive.of(block.envs) for drive in drives]
            block.is_read = False
            for _ in range(self._substeps):
                for drive in parts:
                    drive.apply(block)
                sim.step(block)

    def substep(self) -> None:
        if "shove" in self.memory:
            self._keep_shoving()
        sim = self.sim
        if self._delay.acts:
            sim.step(Worlds(sim.scene, sim.data, self._delay.pass_on(sim.ctrl)))
        else:
            sim.step()

    def shove(self, link: int, force: Array, seconds: float) -> None:
        row = [link, round(seconds / self.sim.scene.sim_dt), *force]
        self.memory["shove"] = np.tile(np.array(row, np.float32), (self.sim.num_worlds, 1))

    def _choose_drives(self, terms: Sequence[ActionTerm]) -> frozenset[int]:
        """Returns the file's actuators that must exert nothing."""
        scene, ctrl = self.sim.scene, self.sim.ctrl
        joints, native = scene.joints, isinstance(terms[0], NativeTerm)
        suited = {term.arm.group for term in terms if term.suits_servos and self._drive.servos}
        for arm in self.arms:
            group = arm.group
            arm.by_servos = group.by_servos = group in suited and group.chain.actuation.by_servos
        # A force that the last controller left on a motor would go on acting.
        ctrl[:, (joints.actuators.stiffness == 0)] = 0
        if native:
            self.drive = "the file's actuators"
            return frozenset(range(joints.own_actuators)) - frozenset(scene.native_actuators)
        words = ("the file's servos" if arm.by_servos else "torque" for arm in self.arms)
        self.drive = " and ".join(dict.fromkeys(words))
        return joints.own(j for arm in self.arms if not arm.by_servos for j in arm.spec.joints)

    def _keep_shoving(self) -> None:
        shove = self.memory.pop("shove")
        going = shove[:, 1] > 0
        tools = {arm.chain.tool_link: arm.spec.tool_offset[:3] for arm in self.arms}
        for link in np.unique(shove[going, 0]).astype(int).tolist():
            pushed = going & (shove[:, 0] == link)
            self.sim.push(link, shove[:, 2:] * pushed[:, None], tools.get(link))
        if (shove[:, 1] > 1).any():
            self.memory["shove"] = shove - going[:, None] * np.array([0, 1, 0, 0, 0], np.float32)


def _offer_joints(settings: Settings, scene: Scene) -> SimpleNamespace:
    """Add `plant.FIELD.JOINT` for each field of `JointPhysics`. Returns what holds their values."""
    nominal, values = scene.joints.nominal, SimpleNamespace()
    hinges = {arm.joints[i] for arm in scene.robot.arms for i in np.flatnonzero(arm.hinge)}
    for field, (hint, for_hinge, for_slider, least_end) in JOINT_SETTINGS.items():
        stated = getattr(nominal, field)
        setattr(values, field, tuple(float(str(number)) for number in stated))  # 0.1, as written
        ends = np.maximum(10 * stated, least_end * nominal.force_limit)
        ranges: dict[str, Range | None] = dict.fromkeys(scene.joints.names)
        for index, joint in enumerate(scene.joints.names):
            if nominal.servo_stiffness[index] or not field.startswith("servo"):
                unit = for_hinge if joint in hinges else for_slider
                text = f"{hint}; the controller's model keeps the file's"
                ranges[joint] = Range(text, 0, float(f"{ends[index]:.3g}"), unit)
        settings.add_vector(f"plant.{field}", values, field, ranges)
    return values
