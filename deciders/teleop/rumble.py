"""What a hand on the pad should feel."""

import math

from motrix_workbench.controllers import Limit, Status
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.pressing import push_on
from motrix_workbench.loop.frames import Rumble

_FELT, _HARD = 1.0, 30.0  # N
_FAINTEST = 0.3  # many motors do not start below this
_BUZZ = 0.6
_BLOCKED = 0.5  # of the motion gets through, at most
_NO_LIMIT = (Limit.NONE, Limit.JOINT_SPEED, Limit.CONTACT_FORCE)


def rumble(arm: ArmHandle, status: Status) -> Rumble:
    """The heavy motor grows with the force of a contact, and the light one buzzes at a limit."""
    force = math.hypot(*push_on(arm)[0]) + math.hypot(*arm["arm_contact_force"][0])
    heavy = min(_FAINTEST + (1 - _FAINTEST) * force / _HARD, 1.0) if force > _FELT else 0.0
    limited = status.limit[0] not in _NO_LIMIT and status.brake[0] < _BLOCKED
    return heavy, _BUZZ if limited and not heavy else 0.0
