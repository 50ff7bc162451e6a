"""A 3Dconnexion SpaceMouse, through PySpaceMouse."""

import sys
import time

from motrix_workbench.deciders.teleop.device import Reading, shaped
from motrix_workbench.errors import InputError, missing_extra

_DEAD_ZONE = 0.1
_FIRST_REPORT = 0.1  # s within which a cap that is pushed has said so
_BUTTONS = {
    **{"LEFT": "toggle_grip", "RIGHT": "takeover"},
    **{"MENU": "toggle_grip", "FIT": "takeover"},  # on the larger models
}
_NO_HIDAPI = (
    "the system lacks hidapi: run `sudo apt install libhidapi-hidraw0` or `brew install hidapi`, "
    "or put hidapi.dll on the PATH"
)
_UDEV = (
    'access is denied. Run `echo \'KERNEL=="hidraw*", ATTRS{{idVendor}}=="{vendor:04x}", '
    'TAG+="uaccess", GROUP="plugdev", MODE="0660"\' | sudo tee '
    "/etc/udev/rules.d/70-spacemouse.rules`, and plug it in again"
)
_ELSEWHERE = (
    "it cannot be opened. Quit 3Dconnexion's own driver, and on macOS allow this terminal "
    "under Privacy & Security, Input Monitoring"
)


class SpaceMouse:
    """Pushing the cap away is +x, left is +y and up is +z, and it turns about those.

    Args:
        number: Which of several, from 1.
    """

    def __init__(self, number: str = "1"):
        if not number.isdecimal() or int(number) < 1:
            raise InputError(f"number counts from 1, and is not {number!r}")
        try:
            import pyspacemouse
            from easyhid import HIDException
        except ModuleNotFoundError:
            raise missing_extra("a SpaceMouse", "spacemouse") from None
        except OSError:
            raise InputError(_NO_HIDAPI) from None
        try:
            models, index = pyspacemouse.get_connected_devices(), int(number) - 1
        except RuntimeError:
            raise InputError(_NO_HIDAPI) from None
        if index >= len(models):
            raise OSError("not plugged in")
        try:
            self._mouse = pyspacemouse.open(
                device=models[index],
                device_index=models[:index].count(models[index]),
                axis_convention=pyspacemouse.AxisConvention.ROS,
            )
        except RuntimeError:
            vendor = pyspacemouse.get_device_specs()[models[index]].vendor_id
            advice = _UDEV.format(vendor=vendor) if sys.platform == "linux" else _ELSEWHERE
            raise PermissionError(advice) from None
        names = self._mouse.info.button_names
        # Where there is a MENU, LEFT and RIGHT choose views.
        self._used = ("MENU", "FIT") if "MENU" in names else ("LEFT", "RIGHT")
        self._lost, self._reported_at = HIDException, -1.0
        time.sleep(_FIRST_REPORT)

    def read(self) -> Reading | None:
        earlier = self._reported_at
        try:
            while (state := self._mouse.read()).t != self._reported_at:  # a report at a time
                self._reported_at = state.t
        except self._lost:
            raise OSError("not plugged in") from None
        shift, turn = (state.x, state.y, state.z), (state.roll, state.pitch, state.yaw)
        twist = [*shaped(shift, _DEAD_ZONE), *shaped(turn, _DEAD_ZONE)]
        if any(twist) and self._reported_at == earlier:
            return None  # it is silent only at rest, so a wireless one may be out of range
        down = zip(self._mouse.info.button_names, state.buttons, strict=True)
        buttons = {_BUTTONS[name] for name, held in down if held and name in self._used}
        return Reading(twist=twist, buttons=buttons)

    def close(self) -> None:
        self._mouse.close()
