"""One arm of an env, as action terms and tasks use it."""

from dataclasses import replace

import numpy as np

from motrix_workbench.controllers import (
    ArmState,
    JointCommand,
    Solver,
    SolverSettings,
    Status,
    Target,
    at_rest,
    rotations,
)
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.solver import default_weights, firm_rows
from motrix_workbench.envs import spaces
from motrix_workbench.envs.spaces import Term
from motrix_workbench.settings import Settings
from motrix_workbench.sim.scene import Chain
from motrix_workbench.sim.simulation import Simulation

_STATE_TERMS = tuple(ArmState.__dataclass_fields__)


class ArmHandle:
    """The target and the grip live here and not in a term, so a swap of terms loses nothing."""

    state: ArmState  # the controller's view, which faults mislead
    truth: ArmState

    def __init__(
        self,
        sim: Simulation,
        chain: Chain,
        suffix: str,
        memory: dict[str, Array],
        settings: Settings,
        ctrl_dt: float,
        home: ArmState,
    ):
        self.sim, self.chain, self.suffix, self.settings = sim, chain, suffix, settings
        self.spec, self.limits, self.gripper = chain.arm, chain.limits, chain.arm.gripper
        self.ctrl_dt, self.sim_dt = ctrl_dt, sim.scene.sim_dt
        self.home = home  # a batch of one
        self.status = Status.free(sim.num_worlds)
        self.command: JointCommand | None = None  # of the last step, if its term has one
        weights = SolverSettings(weights=default_weights(home.jacobian[0]))
        self.solver = Solver(self.limits, ctrl_dt, settings.add(f"solver{suffix}", weights))
        self._memory = memory

    @property
    def firm_rows(self) -> Array:
        """Which of the six axes must be met; the others yield to them."""
        return firm_rows(self.solver.settings.weights)

    def __getitem__(self, name: str) -> Array:
        """Something that this arm keeps between steps. Snapshots hold all of it."""
        return self._memory[name + self.suffix]

    def __setitem__(self, name: str, value: Array) -> None:
        self._memory[name + self.suffix] = value

    @property
    def target(self) -> Target:
        return Target(
            pos=self["target_pos"],
            quat_xyzw=self["target_quat_xyzw"],
            twist=self["target_twist"],
            posture=self["posture"],
        )

    @target.setter
    def target(self, target: Target) -> None:
        self["target_pos"], self["target_quat_xyzw"] = target.pos, target.quat_xyzw
        self["target_twist"], self["posture"] = target.twist, target.posture

    def anchor(self) -> None:
        """Put the target where the controller sees the tool."""
        self.target = replace(at_rest(self.state, self["posture"]), twist=self["target_twist"])

    def joint_vel(self) -> Array:
        """Now, between substeps, as the joints' own drives measure it."""
        return self.sim.dof_vel[:, self.chain.vel_index]

    def set_torque(self, torque: Array) -> None:
        self.sim.ctrl[:, self.chain.motors] = torque

    def opening(self, dof_pos: Array) -> Array:
        """(batch, 1), from 0 (closed) to 1 (open)."""
        if not self.gripper:
            return np.zeros((len(dof_pos), 1), np.float32)
        closed, opened = self.gripper.closed_pos, self.gripper.open_pos
        return (dof_pos[:, self.chain.grip_index, None] - closed) / (opened - closed)

    def initial_memory(self) -> dict[str, Array]:
        """Of one env at home; the target is still to be anchored."""
        opening = self.opening(self.sim.scene.home_pos[None]).clip(0, 1)
        zeros = {"target_twist": 6, "contact_force": 3, "grip_force": 1}
        memory: dict[str, Array] = {
            name: np.zeros((1, size), np.float32) for name, size in zeros.items()
        }
        memory |= {"target_pos": self.home.ee_pos, "target_quat_xyzw": self.home.ee_quat_xyzw}
        memory |= {"posture": self.home.joint_pos, "grip_target": opening}
        return {name + self.suffix: value for name, value in memory.items()}

    def feel(self) -> None:
        """Keep the last substep's contact forces, which the engine could not restore."""
        forces = self.sim.contact_forces(self.chain.hand_links)
        self["contact_force"] = net = forces.sum(axis=1)
        # Forces that cancel each other are a squeeze.
        self["grip_force"] = (rotations.norm(forces).sum(axis=1) - rotations.norm(net)) / 2

    def observe(self, dof_pos: Array) -> tuple[dict[str, Array], dict[str, Array]]:
        """This arm's terms of the controller group and of the privileged one."""
        both = {"grip": self.opening(dof_pos)}
        both["joint_torque"] = self.sim.ctrl[:, self.chain.motors].copy()
        controller = {name: getattr(self.state, name) for name in _STATE_TERMS} | both
        privileged = {name: getattr(self.truth, name) for name in _STATE_TERMS} | both
        for name in ("target_pos", "target_quat_xyzw", "target_twist", "posture", "grip_target"):
            controller[name] = self[name]
        for name in ("contact_force", "grip_force"):
            privileged[name] = self[name]
        if not self.suffix:
            return controller, privileged
        first, second = (
            {name + self.suffix: value for name, value in group.items()}
            for group in (controller, privileged)
        )
        return first, second

    def terms(self) -> dict[str, Term]:
        joints, hinge = self.spec.joints, self.spec.hinge

        def by_joint(for_hinge: str, for_slider: str) -> Term:
            return Term(joints, tuple(for_hinge if h else for_slider for h in hinge))

        angles, torques = by_joint("rad", "m"), by_joint("N m", "N")
        terms = {
            "joint_pos": angles,
            "joint_vel": by_joint("rad/s", "m/s"),
            "joint_torque": torques,
            "posture": angles,
            "ee_pos": spaces.POSITION,
            "ee_quat_xyzw": spaces.ROTATION,
            "ee_twist": spaces.VELOCITY,
            "jacobian": Term.of([f"{row}/{joint}" for row in spaces.TWIST for joint in joints]),
            "inertia": Term.of([f"{row}/{joint}" for row in joints for joint in joints], "kg m²"),
            "bias": torques,
            "target_pos": spaces.POSITION,
            "target_quat_xyzw": spaces.ROTATION,
            "target_twist": spaces.VELOCITY,
            "target_lead": Term(("x", "y", "z", "rx", "ry", "rz"), ("m",) * 3 + ("rad",) * 3),
            "grip": Term.of(["opening"]),
            "grip_target": Term.of(["opening"]),
            "contact_force": Term.of(spaces.XYZ, "N"),
            "grip_force": Term.of(["squeeze"], "N"),
        }
        return {name + self.suffix: term for name, term in terms.items()}
