"""A LeRobot robot that is only read.

LeRobot's own `connect` configures the motors and switches their torque, and its `disconnect`
switches it off. So only the robot's bus is opened, and only registers are read from it.
"""

from contextlib import suppress

from motrix_workbench.bridges.lerobot.hardware import create, to_si
from motrix_workbench.deciders.teleop.device import Reading
from motrix_workbench.errors import InputError, summary


class ObservedRobot:
    """Args:
    kind: One of LeRobot's robot types with one bus of serial servos, such as `so101_follower`.
    options: For LeRobot, such as `port` and `id`.
    """

    def __init__(self, kind: str, /, **options: str):
        robot = create("robots", kind, options)
        from lerobot.motors.motors_bus import SerialMotorsBus

        if not isinstance(bus := getattr(robot, "bus", None), SerialMotorsBus):
            raise InputError(
                f"{kind} cannot be read without LeRobot's connect, which may move it; "
                "write a class with a read method for it"
            )
        self._bus = bus
        del robot.bus  # or the robot's finaliser would disconnect it, and switch the torque off
        try:
            bus.connect()
            calibrated = bus.is_calibrated
        except (OSError, RuntimeError) as error:
            self.close()
            raise _silent(error) from None
        if not calibrated:
            self.close()
            raise OSError(f"it does not match {robot.calibration_fpath}; give its id=NAME")

    def read(self) -> Reading:
        try:
            positions = self._bus.sync_read("Present_Position", num_retry=2)
        except (OSError, RuntimeError) as error:
            raise _silent(error) from None
        joints, opening = to_si({f"{motor}.pos": value for motor, value in positions.items()})
        return Reading(joints=joints, opening=opening)

    def close(self) -> None:
        with suppress(OSError, RuntimeError):
            self._bus.disconnect(disable_torque=False)


def _silent(error: Exception) -> OSError:
    return OSError(str(error).strip().split("\n")[0] or summary(error))
