"""Differential inverse kinematics."""

from dataclasses import dataclass

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.command import JointCommand, Status, velocity_servo
from motrix_workbench.controllers.rotations import pose_error
from motrix_workbench.controllers.solver import Solver
from motrix_workbench.controllers.state import ArmLimits, ArmState, Target
from motrix_workbench.controllers.tunable import tunable


@dataclass(kw_only=True)
class IkSettings:
    gain: float = tunable(25.0, "How fast a pose error is corrected", 0, 50, "1/s")
    servo_bandwidth: float = tunable(160.0, "Of the joints' velocity servos", 10, 400, "1/s")


class DifferentialIk:
    """q̇ = J⁺ (target twist + gain × pose error), tracked by joint servos.

    `dt` is the control step and `servo_dt` the period at which `JointCommand.torque` is called.
    Gains that those periods cannot bear are capped.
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

    def joint_velocity(self, state: ArmState, target: Target) -> tuple[Array, Status]:
        """The kinematic half alone, for joints that have servos of their own."""
        error = pose_error(target.pos, target.quat_xyzw, state.ee_pos, state.ee_quat_xyzw)
        twist = target.twist + min(self.settings.gain, 1 / self._dt) * error
        return self.solver.solve(state.joint_pos, state.jacobian, twist, target.posture)

    def __call__(self, state: ArmState, target: Target) -> JointCommand:
        velocity, status = self.joint_velocity(state, target)
        bandwidth = min(self.settings.servo_bandwidth, 1 / self._servo_dt)
        return velocity_servo(state, self._limits, velocity, bandwidth, status)
