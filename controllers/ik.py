"""Differential inverse kinematics."""

from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.command import JointCommand, Status, velocity_servo
from motrix_workbench.controllers.rotations import pose_error
from motrix_workbench.controllers.solver import Solver
from motrix_workbench.controllers.state import ArmLimits, ArmState, Target
from motrix_workbench.controllers.tunable import Derived, per_env, tunable


@dataclass(kw_only=True)
class IkSettings:
    gain: float = tunable(25.0, "How fast a pose error is corrected", 0, 50, "1/s")
    servo_bandwidth: float = tunable(160.0, "Of the joints' velocity servos", 10, 400, "1/s")


class DifferentialIk:
    """q̇ = J⁺ (target twist + gain × pose error), tracked by joint servos.

    Args:
        limits: Of the joints.
        dt: The control step, in s.
        servo_dt: The period at which `JointCommand.torque` is called. Gains that the two periods
            cannot bear are capped.
        settings: Each may be a number, or an array with a value for each env.
        solver: To share one with other laws, or to add to it.
    """

    def __init__(
        self,
        limits: ArmLimits,
        dt: float = 0.02,
        servo_dt: float = 0.002,
        settings: IkSettings | None = None,
        solver: Solver | None = None,
    ):
        self.settings = settings or IkSettings()
        self.solver = solver or Solver(limits, dt)
        self._limits, self._dt, self._servo_dt = limits, dt, servo_dt
        self._gains = Derived(self._capped)

    def joint_velocity(self, state: ArmState, target: Target) -> tuple[Array, Status]:
        """The kinematic half alone, (batch, n), for joints that have servos of their own."""
        error = pose_error(target.pos, target.quat_xyzw, state.ee_pos, state.ee_quat_xyzw)
        twist = self._gains(self.settings)[0] * error + target.twist
        return self.solver.solve(state.joint_pos, state.jacobian, twist, target.posture)

    def __call__(self, state: ArmState, target: Target) -> JointCommand:
        velocity, status = self.joint_velocity(state, target)
        return velocity_servo(state, self._limits, velocity, self._gains(self.settings)[1], status)

    def _capped(self, settings: IkSettings) -> tuple[Array, Array]:
        gain = np.minimum(per_env(settings.gain), 1 / self._dt)
        return gain, np.minimum(per_env(settings.servo_bandwidth), 1 / self._servo_dt)
