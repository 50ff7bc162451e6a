"""Operational space control."""

from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers.arrays import (
    Array,
    batch_first,
    batch_last,
    diagonal,
    inverse,
    product,
    symmetric_product,
    times,
)
from motrix_workbench.controllers.command import JointCommand
from motrix_workbench.controllers.rotations import pose_error
from motrix_workbench.controllers.singularity import jacobian_rate
from motrix_workbench.controllers.solver import Solver
from motrix_workbench.controllers.state import ArmLimits, ArmState, Target
from motrix_workbench.controllers.tunable import tunable

_MIN_DAMPING = 5.0  # 1/s: an axis without stiffness still comes to rest
_REGULARISE = 1 + np.float32(1e-4)  # bounds Λ at a singularity, whatever the arm's size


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


class OperationalSpaceControl:
    """τ = Jᵀ Λ (kp e + kd ė − J̇ q̇) + (M − Jᵀ Λ J) kn (q̇ᵣ − q̇) + Jᵀ wrench + bias.

    Λ = (J M⁻¹ Jᵀ)⁻¹ is the task-space inertia, and the second term is the dynamically consistent
    null space. The first bracket is written kd (v − J q̇), and v passes through the least-squares
    solver to give q̇ᵣ. In free motion J q̇ᵣ = v and nothing changes; at a joint's limit or a
    singularity the arm does what is feasible. Periods are as for `DifferentialIk`.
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

    def __call__(
        self, state: ArmState, target: Target, stiffness: Array | None = None
    ) -> JointCommand:
        """`stiffness`, (batch, 6), replaces the setting for this step."""
        settings = self.settings
        kp = np.array(settings.stiffness if stiffness is None else stiffness, np.float32, ndmin=2)
        kd = (2 * settings.damping_ratio * np.sqrt(kp)).clip(_MIN_DAMPING, 1 / self._servo_dt)
        kn = min(settings.null_damping, 1 / self._servo_dt)
        forced = np.array(settings.force_axes)
        J, M, joint_vel = map(batch_last, (state.jacobian, state.inertia, state.joint_vel))

        # The error is held for a whole step, so take it where it will be half way through.
        error = pose_error(target.pos, target.quat_xyzw, state.ee_pos, state.ee_quat_xyzw)
        error += self._dt / 2 * (target.twist - state.ee_twist)
        drift = times(jacobian_rate(J, joint_vel), joint_vel).T
        twist = target.twist + np.minimum(kp / kd, 1 / self._dt) * error - drift / kd
        velocity, status = self.solver.solve(
            state.joint_pos, state.jacobian, twist * ~forced, target.posture
        )

        Jt = J.swapaxes(0, 1)
        mobility = symmetric_product(J, product(inverse(M), Jt))
        diagonal(mobility)[:] = diagonal(mobility) * _REGULARISE + 1e-6
        task_inertia = inverse(mobility)
        damping = product(Jt, product(task_inertia, (kd.T - kn)[:, None] * J))
        damping += kn * M

        feedforward = state.bias + self._limits.friction * velocity
        if forced.any():
            # Λ couples the axes, and what the others' errors would add here is taken off.
            demand = kd * ~forced * (np.matvec(state.jacobian, velocity) - state.ee_twist)
            coupled = np.matvec(batch_first(task_inertia), demand)
            feedforward += np.vecmat(forced * (settings.wrench - coupled), state.jacobian)
        return JointCommand(
            velocity=velocity,
            damping=batch_first(damping),
            feedforward=feedforward,
            limit=self._limits.torque,
            status=status,
        )
