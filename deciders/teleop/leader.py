"""A leader arm, through LeRobot's drivers."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from motrix_workbench import assets
from motrix_workbench.bridges.lerobot.hardware import create, to_si
from motrix_workbench.deciders.teleop.device import Reading
from motrix_workbench.deciders.teleop.following import joints_for
from motrix_workbench.envs.factory import make
from motrix_workbench.errors import InputError, summary

_MODELS = dict.fromkeys(("so100_leader", "so101_leader"), assets.SO_LEADER)
_GRIP_IN_PERCENT = (*_MODELS, "koch_leader", "omx_leader")


class Leader:
    """Gives its joints, and its tool's pose if its shape is known.

    Args:
        kind: One of LeRobot's teleoperator types.
        model: A robot's file with the leader's joints.
        grip: `CLOSED:OPEN`, as its gripper reads. Without it, only known grippers are followed.
        options: For LeRobot, such as `port` and `id`.
    """

    def __init__(self, kind: str, /, model: str = "", grip: str = "", **options: str):
        self._driver = create("teleoperators", kind, options)
        if not any(key.endswith(".pos") for key in self._driver.action_features):
            raise InputError(f"{kind} gives no joint positions, so it is no leader arm")
        self._grip = _grip_range(grip or ("0:100" if kind in _GRIP_IN_PERCENT else ""))
        self._connect(kind, options.get("port", ""))
        file = model or _MODELS.get(kind)
        self._env = make("sandbox", robot=str(file)) if file else None

    def read(self) -> Reading:
        try:
            action = self._driver.get_action()
        except (OSError, RuntimeError) as error:
            raise OSError(f"it does not answer: {_first_line(error)}") from None
        joints, opening = to_si(action, self._grip or (0, 1))
        return Reading(joints=joints, pose=self._pose(joints), opening=self._grip and opening)

    def close(self) -> None:
        with suppress(OSError, RuntimeError):
            self._driver.disconnect()

    def _connect(self, kind: str, port: str) -> None:
        if port.startswith("/dev/") and not Path(port).exists():
            raise OSError(f"nothing is plugged in at {port}")
        if port.startswith("/dev/") and not os.access(port, os.R_OK | os.W_OK):
            raise PermissionError(
                f"access to {port} is denied. Run `sudo usermod -aG dialout $USER` and log in again"
            )
        driver = self._driver
        try:
            driver.connect(calibrate=False)  # calibrating would wait for answers on a terminal
            calibrated = driver.is_calibrated
        except (OSError, RuntimeError) as error:
            self.close()
            raise OSError(f"it does not answer: {_first_line(error)}") from None
        if not calibrated:
            self.close()
            raise OSError(
                f"it does not match {driver.calibration_fpath}. Give its id=NAME, or run "
                f"`lerobot-calibrate --teleop.type={kind} --teleop.port={port} --teleop.id=NAME`"
            )

    def _pose(self, joints: dict[str, float]) -> list[float] | None:
        if self._env is None:
            return None
        arm = self._env.arms[0]
        if (joint_pos := joints_for(arm.spec.joints, joints)) is None:
            raise InputError(
                f"the model's joints are {', '.join(arm.spec.joints)}, "
                f"but the leader's are {', '.join(joints)}"
            )
        return self._env.kinematics.tool(arm.chain, joint_pos.astype(np.float32))[0][0].tolist()


def _grip_range(option: str) -> tuple[float, float] | None:
    if not option:
        return None
    with suppress(ValueError):
        closed, opened = map(float, option.split(":"))
        if closed != opened:
            return closed, opened
    raise InputError(f"grip takes CLOSED:OPEN, such as 0:100, not {option!r}")


def _first_line(error: Exception) -> str:
    return str(error).strip().split("\n")[0] or summary(error)
