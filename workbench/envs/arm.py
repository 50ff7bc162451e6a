"""One arm of an env, as action terms and tasks use it."""

from collections.abc import Callable, Sequence

import numpy as np

from motrix_workbench.controllers import (
    ArmState,
    Constraint,
    JointCommand,
    Solver,
    SolverSettings,
    Status,
    Target,
    rotations,
)
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.constraints import ClosedLoop
from motrix_workbench.controllers.problem import HEAVY, default_weights, firm_rows
from motrix_workbench.controllers.state import PassiveJoints
from motrix_workbench.controllers.tunable import Range
from motrix_workbench.envs import spaces
from motrix_workbench.envs.memory import Memory
from motrix_workbench.envs.spaces import Term
from motrix_workbench.settings import Settings
from motrix_workbench.sim.scene import Chain
from motrix_workbench.sim.simulation import Simulation

_STATE_TERMS = tuple(name for name in ArmState.__dataclass_fields__ if name != "passive")
_JOINT_WEIGHT = Range(
    "What it costs to move this joint; from about 30, it waits for the others", 1, 100
)
_WANTED_TERMS = (
    *("target_pos", "target_quat_xyzw", "target_twist", "posture", "grip_target"),
    "joint_command",
)


class ArmHandle:
    """The target and the grip live here and not in a term, so a swap of terms loses nothing.

    Attributes:
        state: The controller's view at the start of this step, which faults mislead.
        truth: The same, as it really is.
        home: The state at the home pose, as a batch of one.
        spec: The arm as its file describes it. `limits` is what control laws need of that.
        chain: Where the arm is in the arrays of `sim`.
        command: Of the last step, if its term has one. `status` says what limited it.
        group: What a controller drives: this arm, or all that share joints with it. The group has
            `arms`, and this one has its `tool` and its joints' `columns` there.
    """

    state: ArmState
    truth: ArmState
    paced_grip: Callable[[Array, Array], Array]  # `Skim.fingers`

    def __init__(
        self,
        sim: Simulation,
        chain: Chain,
        suffix: str,
        memory: Memory,
        settings: Settings,
        ctrl_dt: float,
        home: ArmState,
        group: "ArmHandle | None" = None,
        tool: int = 0,
    ):
        self.sim, self.chain, self.suffix, self.settings = sim, chain, suffix, settings
        self.spec, self.limits, self.gripper = chain.arm, chain.limits, chain.arm.gripper
        self.ctrl_dt, self.sim_dt = ctrl_dt, sim.scene.sim_dt
        self.memory, self.home = memory, home
        self._other_links = [link for link in chain.links if link not in chain.hand_links]
        self.status = Status.free(sim.num_worlds)
        self.command: JointCommand | None = None
        self.by_servos = False  # else by torque; the plant decides it for each controller
        self.group, self.tool = group or self, tool
        self.arms: Sequence[ArmHandle] = [self]
        self.columns = np.array([self.group.spec.joints.index(name) for name in self.spec.joints])
        self.solver: Solver = group.solver if group else self._make_solver()
        settings.add(f"solver{suffix}", self.solver.settings)
        if linkage := self.spec.linkage:
            self.constrain(ClosedLoop(linkage.lower, linkage.upper, self.passive_joints))
        self._declare_own()

    def _make_solver(self) -> Solver:
        settings = SolverSettings(weights=default_weights(self.home.jacobian[0]))
        if base := self._base_joints(int(firm_rows(settings.weights).sum())):
            settings.joint_weights = tuple(HEAVY if j in base else 1.0 for j in self.spec.joints)
            ranges = dict.fromkeys(self.spec.joints, _JOINT_WEIGHT)
            self.settings.add_vector("joint_weight", settings, "joint_weights", ranges)
        return Solver(self.limits, self.ctrl_dt, settings)

    def _base_joints(self, needed: int) -> Sequence[str]:
        """A rail, a lift or a mobile base, under an arm that has the joints it needs without."""
        joints, hinge = self.spec.joints, self.spec.hinge[: max(len(self.spec.joints) - needed, 0)]
        sliders = np.flatnonzero(~hinge)
        count = sliders[-1] + 1 if len(sliders) else 0
        if len(sliders) > 1 and count < len(hinge):  # what moves in a plane also turns in it
            count += 1
        return joints[:count]

    def passive_joints(self) -> PassiveJoints:
        """Of its closed loops, as the group's joints move them."""
        passive = self.state.passive
        assert passive
        coupling = np.zeros((*passive.pos.shape, len(self.group.spec.joints)), np.float32)
        coupling[..., self.columns] = passive.coupling
        return PassiveJoints(passive.pos, coupling)

    def _declare_own(self) -> None:
        home, sim = self.home, self.sim
        starts = {
            "target_pos": home.ee_pos[0],
            "target_quat_xyzw": home.ee_quat_xyzw[0],
            "target_twist": np.zeros(6),
            "posture": home.joint_pos[0],
            "posture_lag": np.zeros(len(self.spec.joints)),
            "grip_target": self.opening(sim.scene.home_pos[None])[0].clip(0, 1),
            "joint_command": home.joint_pos[0],
            "commanded_joint_vel": np.zeros(len(self.spec.joints)),
            "joint_torque": np.zeros(len(self.spec.joints)),
            "contact_force": np.zeros(3),
            "grip_force": np.zeros(1),
            "arm_contact_force": np.zeros(3),
            "wrench": np.zeros(6),
        }
        for name, row in starts.items():
            self.declare(name, row)

    def constrain(self, constraint: Constraint) -> None:
        """Add a constraint that is about this arm. Its columns are the joints of `group`."""
        if self.group is not self:
            constraint.name, constraint.tool = constraint.name + self.suffix, self.tool
        self.solver.constraints.append(constraint)

    def declare(self, name: str, row: Array) -> None:
        """Keep `self[name]`, a float32 array in which each episode starts with that row."""
        self.memory.declare(name + self.suffix, row)

    @property
    def firm_rows(self) -> Array:
        """Which of the six axes must be met; the others yield to them."""
        return self.solver.gains.firm[0, :6] > 0

    def __getitem__(self, name: str) -> Array:
        """Something that this arm keeps between steps. Snapshots hold all of it."""
        return self.memory[name + self.suffix]

    def __setitem__(self, name: str, value: Array) -> None:
        self.memory[name + self.suffix] = value

    @property
    def target(self) -> Target:
        return Target(
            pos=self["target_pos"],
            quat_xyzw=self["target_quat_xyzw"],
            twist=self["target_twist"],
            posture=self["posture"],
            posture_lag=self["posture_lag"],
        )

    @target.setter
    def target(self, target: Target) -> None:
        self["target_pos"], self["target_quat_xyzw"] = target.pos, target.quat_xyzw
        self["target_twist"], self["posture"] = target.twist, target.posture
        if target.posture_lag is not None:
            self["posture_lag"] = target.posture_lag

    def by_joint(self, arrays: Sequence[Array]) -> Array:
        """One array for the group's joints, from an array for those of each of its `arms`."""
        return arrays[0]

    def target_of(self, arm: "ArmHandle", target: Target) -> Target:
        """One arm's part of the group's target."""
        return target

    def status_of(self, arm: "ArmHandle", status: Status) -> Status:
        """One arm's part of the group's status."""
        return status

    def anchor(self, chosen: Array | None = None) -> None:
        """Put the target where the controller sees the tool, in all envs or in those of a mask."""
        for name, now in (("pos", self.state.ee_pos), ("quat_xyzw", self.state.ee_quat_xyzw)):
            kept = self[f"target_{name}"]
            self[f"target_{name}"] = now if chosen is None else np.where(chosen[:, None], now, kept)

    def is_at(self, joint_pos: Array) -> bool:
        """Whether those are the present positions. `solver` may be asked about others too."""
        return np.array_equal(joint_pos, self.group.state.joint_pos)

    def joint_vel(self) -> Array:
        """(envs, joints) now, between substeps, as the joints' own drives measure it."""
        return self.sim.dof_vel[:, self.chain.vel_index]

    def set_torque(self, torque: Array) -> None:
        """(envs, joints), in N m or N, until it is set again. The file's force limits hold."""
        self.sim.ctrl[:, self.chain.motors] = torque

    def opening(self, dof_pos: Array) -> Array:
        """(batch, 1), from 0 (closed) to 1 (open)."""
        if not self.gripper:
            return np.zeros((len(dof_pos), 1), np.float32)
        closed, opened = self.gripper.closed_pos, self.gripper.open_pos
        return (dof_pos[:, self.chain.grip_index, None] - closed) / (opened - closed)

    def feel(self, torques: Array) -> None:
        """Keep the forces of the step that led to `truth`, which the engine could not restore."""
        self["joint_torque"] = torques[:, self.chain.vel_index]
        hand = self.chain.hand_links
        wrenches = self.sim.meter.on_links(hand + self._other_links)
        wrench = np.zeros((len(wrenches), 6), np.float32)
        squeeze, on_links = np.zeros_like(wrench[:, :1]), np.zeros_like(wrench[:, :3])
        if np.count_nonzero(wrenches):
            forces, moments = wrenches[:, : len(hand), :3], wrenches[:, : len(hand), 3:]
            levers = self.sim.centres_of_mass(hand) - self.truth.ee_pos[:, None]
            wrench[:, :3] = forces.sum(axis=1)
            wrench[:, 3:] = (moments + np.cross(levers, forces)).sum(axis=1)
            # Forces that cancel each other are a squeeze.
            squeeze = (rotations.norm(forces).sum(axis=1) - rotations.norm(wrench[:, :3])) / 2
            on_links = wrenches[:, len(hand) :, :3].sum(axis=1)
        self["contact_force"], self["grip_force"] = wrench[:, :3].copy(), squeeze
        if np.count_nonzero(self.sim.payload):
            wrench[:, :3] += np.outer(self.sim.payload, self.sim.scene.model.options.gravity)
        self["wrench"], self["arm_contact_force"] = wrench, on_links

    def observe(self, dof_pos: Array) -> tuple[dict[str, Array], dict[str, Array]]:
        """This arm's terms of the controller group and of the privileged one."""
        both = {"grip": self.opening(dof_pos), "joint_torque": self["joint_torque"]}
        both["wrench"] = self["wrench"]
        controller = {name: getattr(self.state, name) for name in _STATE_TERMS} | both
        privileged = {name: getattr(self.truth, name) for name in _STATE_TERMS} | both
        for name in _WANTED_TERMS:
            controller[name] = self[name]
        for name in ("contact_force", "arm_contact_force", "grip_force"):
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

        def matrix(rows: tuple[str, ...], unit: str) -> Term:
            labels = [f"{row}/{joint}" for row in rows for joint in joints]
            return Term.of(labels, unit, (len(rows), len(joints)))

        angles, torques = by_joint("rad", "m"), by_joint("N m", "N")
        terms = {
            "joint_pos": angles,
            "joint_vel": by_joint("rad/s", "m/s"),
            "joint_torque": torques,
            "posture": angles,
            "joint_command": angles,
            "ee_pos": spaces.POSITION,
            "ee_quat_xyzw": spaces.ROTATION,
            "ee_twist": spaces.VELOCITY,
            "jacobian": matrix(spaces.TWIST, ""),
            "inertia": matrix(joints, "kg m²"),
            "bias": torques,
            "target_pos": spaces.POSITION,
            "target_quat_xyzw": spaces.ROTATION,
            "target_twist": spaces.VELOCITY,
            "target_lead": Term(("x", "y", "z", "rx", "ry", "rz"), ("m",) * 3 + ("rad",) * 3),
            "grip": Term.of(["opening"]),
            "grip_target": Term.of(["opening"]),
            "contact_force": Term.of(spaces.XYZ, "N"),
            "arm_contact_force": Term.of(spaces.XYZ, "N"),
            "wrench": Term(("x", "y", "z", "rx", "ry", "rz"), ("N",) * 3 + ("N m",) * 3),
            "clearance": Term.of(["distance"], "m"),
            "grip_force": Term.of(["squeeze"], "N"),
        }
        return {name + self.suffix: term for name, term in terms.items()}
