"""Operational space control."""

from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers import jacobians
from motrix_workbench.controllers.arrays import (
    Array,
    add_to_diagonal,
    inverse,
    laid_out,
    matvec,
    product,
    symmetric_product,
    vecmat,
)
from motrix_workbench.controllers.command import JointCommand, Limit, friction_torque
from motrix_workbench.controllers.rotations import pose_error
from motrix_workbench.controllers.solver import Solver
from motrix_workbench.controllers.state import ArmLimits, ArmState, Target
from motrix_workbench.controllers.tunable import Derived, per_env, tunable

_MIN_DAMPING = 5.0  # 1/s: an axis without stiffness still comes to rest
_REGULARISE = 1e-4  # bounds Λ at a singularity, whatever the arm's size


@dataclass(kw_only=True)
class OscSettings:
    stiffness: tuple[float, ...] = tunable(
        (1200.0,) * 6, "Stiffness for each unit of task-space inertia", 0, 6000, "1/s²"
    )
    damping_ratio: float = tunable(1.0, "1 is critical damping", 0.2, 3)
    null_damping: float = tunable(50.0, "Of motion that leaves the tool alone", 5, 200, "1/s")
    force_axes: tuple[bool, ...] = tunable(
        (False,) * 6, "Exert the wrench along this world axis instead of holding the pose"
    )
    wrench: tuple[float, ...] = tunable(
        (0.0,) * 6, "What the tool exerts on the force axes", -50, 50, "N, N m"
    )


class _Gains:
    """For each axis of each tool, in a row for each env or one row for all."""

    def __init__(
        self, settings: OscSettings, stiffness: Array, tools: int, dt: float, servo_dt: float
    ):
        kp = np.tile(stiffness, tools)
        kd = 2 * per_env(settings.damping_ratio) * np.sqrt(kp)
        self.kd = laid_out(kd.clip(_MIN_DAMPING, 1 / servo_dt))
        self.mean_kd = self.kd.mean(axis=1, keepdims=True)
        self.pose_gain = laid_out(np.minimum(kp / self.kd, 1 / dt))
        self.kn = np.minimum(per_env(settings.null_damping), 1 / servo_dt)
        self.forced = np.tile(per_env(*settings.force_axes), tools)
        self.any_forced = bool(self.forced.any())
        self.wrench = np.tile(per_env(*settings.wrench), tools)


class OperationalSpaceControl:
    """τ = Jᵀ Λ (kp e + kd ė − J̇ q̇) + (M − Jᵀ Λ J) kn (q̇ᵣ − q̇) + Jᵀ wrench + bias.

    Λ = (J M⁻¹ Jᵀ)⁻¹ is the task-space inertia, and the second term is the dynamically consistent
    null space. The first bracket is written kd (v − J q̇), and v passes through the least-squares
    solver to give q̇ᵣ. In free motion J q̇ᵣ = v and nothing changes; at a joint's limit or a
    singularity the arm does what is feasible. The arguments are as for `DifferentialIk`.
    """

    def __init__(
        self,
        limits: ArmLimits,
        dt: float = 0.02,
        servo_dt: float = 0.002,
        settings: OscSettings | None = None,
        solver: Solver | None = None,
    ):
        self.settings = settings or OscSettings()
        self.solver = solver or Solver(limits, dt)
        self._limits, self._dt, self._servo_dt = limits, dt, servo_dt
        self._gains: Derived[OscSettings, _Gains] = Derived(
            lambda settings: self._derive(per_env(*settings.stiffness))
        )

    def __call__(
        self, state: ArmState, target: Target, stiffness: Array | None = None
    ) -> JointCommand:
        """`stiffness`, (batch, 6) in 1/s², replaces the setting for this step."""
        if stiffness is None:
            gains = self._gains(self.settings)
        else:
            gains = self._derive(np.array(stiffness, np.float32, ndmin=2))
        J, M = laid_out(state.jacobian), laid_out(state.inertia)

        # The error is held for a whole step, so take it where it will be half way through.
        error = pose_error(target.pos, target.quat_xyzw, state.ee_pos, state.ee_quat_xyzw)
        ahead = laid_out(target.twist)
        error += self._dt / 2 * (ahead - state.ee_twist)
        drift = jacobians.drift(J, laid_out(state.joint_vel))
        twist = ahead + gains.pose_gain * error - drift / gains.kd
        if gains.any_forced:
            twist *= 1 - gains.forced
        velocity, status = self.solver.solve(state.joint_pos, J, twist, target.posture)

        mobility = symmetric_product(J, product(inverse(M), J.mT))
        add_to_diagonal(mobility, _REGULARISE * mobility.diagonal(0, 1, 2) + 1e-6)
        task_inertia = inverse(mobility)
        # With unlike rates, a light joint that a limit holds back would be swept along.
        kn = np.where(status.limit[:, None] == Limit.NONE.value, gains.kn, gains.mean_kd)
        beyond_kn = task_inertia * np.subtract(gains.kd, kn, order="F")[:, None]
        damping = product(J.mT, product(beyond_kn, J))
        damping += kn[..., None] * M

        feedforward = state.bias + friction_torque(self._limits, velocity)
        if gains.any_forced:
            # Λ couples the axes, and what the others' errors would add here is taken off.
            demand = gains.kd * (1 - gains.forced) * (matvec(J, velocity) - state.ee_twist)
            feedforward += vecmat(gains.forced * (gains.wrench - matvec(task_inertia, demand)), J)
        return JointCommand(
            velocity=velocity,
            damping=damping,
            feedforward=feedforward,
            limit=self._limits.torque,
            status=status,
        )

    def _derive(self, stiffness: Array) -> _Gains:
        return _Gains(self.settings, stiffness, self._limits.tools, self._dt, self._servo_dt)
