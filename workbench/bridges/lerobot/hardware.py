"""LeRobot's own drivers for real arms, and their units."""

import math
import pkgutil
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any, Literal

from motrix_workbench.bridges.lerobot import require_lerobot
from motrix_workbench.errors import InputError, summary, unknown

_NAMES = {
    "robots": ("RobotConfig", "make_robot_from_config"),
    "teleoperators": ("TeleoperatorConfig", "make_teleoperator_from_config"),
}


def create(
    family: Literal["robots", "teleoperators"], kind: str, options: Mapping[str, str]
) -> Any:
    """LeRobot's driver of that type, not yet connected, and set to give degrees.

    Args:
        options: Fields of the type's config, such as `port` and `id`.
    """
    require_lerobot(f"lerobot:{kind}")
    import draccus
    from lerobot.motors import MotorNormMode
    from lerobot.utils.import_utils import register_third_party_plugins

    package = import_module(f"lerobot.{family}")
    configs, make = (getattr(package, name) for name in _NAMES[family])
    for module in pkgutil.iter_modules(package.__path__):
        with suppress(ImportError):  # some types need libraries of their own
            import_module(f"{package.__name__}.{module.name}")
    register_third_party_plugins()
    if kind not in (known := configs.get_known_choices()):
        raise unknown("LeRobot type", kind, sorted(known))
    try:
        driver = make(draccus.decode(known[kind], dict(options)))
    except Exception as error:
        raise InputError(
            f"{summary(error.__cause__ or error)}. Options follow the type, as in "
            f"lerobot:{kind},port=/dev/ttyACM0,id=NAME"
        ) from None
    # A share of the calibrated range says nothing of the angle.
    for motor in getattr(getattr(driver, "bus", None), "motors", {}).values():
        if motor.norm_mode is MotorNormMode.RANGE_M100_100:
            motor.norm_mode = MotorNormMode.DEGREES
    return driver


def to_si(
    values: Mapping[str, Any], grip: tuple[float, float] = (0, 100)
) -> tuple[dict[str, float], float | None]:
    """An action or an observation as radians by joint, and the gripper's opening if it has one.

    Args:
        grip: What the gripper reads when it is closed, and when it is open.
    """
    degrees = {key.removesuffix(".pos"): x for key, x in values.items() if key.endswith(".pos")}
    opening = degrees.pop("gripper", None)
    if opening is not None:
        opening = (opening - grip[0]) / (grip[1] - grip[0])
    return {joint: math.radians(angle) for joint, angle in degrees.items()}, opening
