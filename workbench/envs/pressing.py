"""How hard a hand presses on what it touches."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers import Constraint, Limit, Problem, Rows, rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.tunable import per_env, tunable
from motrix_workbench.envs.arm import ArmHandle

_AIM = 0.9  # of the greatest force
JAMMED = 1.3  # of the greatest force
_GROWTH = 1.3  # of a press in one step, at most
_YIELD = 2e-4  # m/s at which the hand gives way, for each N too many
_ARRIVAL = 4e-4  # m/s for each N allowed: this speed takes about that force to stop on stiff servos
_SOFTEST = 2e-3  # m/s for each N: a softer arm presses less, or it would leave its commanded path
_FASTEST_ARRIVAL = 0.03  # m/s
LEAST_FORCE = 2.0  # N
_DRAGGED = 0.02  # rad/s faster than a joint was told to go
_NEAR_THE_END, _SOON = 0.02, 0.15  # rad, and s


@dataclass(kw_only=True)
class ContactSettings:
    max_force: float = tunable(30.0, "The most that the hand presses with", 2, 1000, "N")


def arrival_speed(max_force: Array) -> Array:
    return np.minimum(_ARRIVAL * max_force, _FASTEST_ARRIVAL)


def bearable(arm: ArmHandle, max_force: Array) -> Array:
    """The force, (envs, 1), that the hand may press with on what it touches now.

    That is less than `max_force` where a motor could not hold against it, and next to nothing
    where it is dragging a joint to the end of its range.
    """
    if not np.count_nonzero(arm["contact_force"]):
        return max_force
    state, limits = arm.state, arm.limits
    force = rotations.norm(arm["contact_force"])
    torque = np.vecmat(arm["wrench"], state.jacobian)
    way = np.sign(torque)
    strength = np.maximum(_AIM * limits.torque + way * state.bias, 0) / (np.abs(torque) + 1e-9)
    drag = way * (state.joint_vel - arm["commanded_joint_vel"])
    room = np.where(way > 0, limits.upper - state.joint_pos, state.joint_pos - limits.lower)
    strength[(drag > _DRAGGED) & (room < _NEAR_THE_END + _SOON * drag)] = 0
    held = np.maximum(force * strength.min(axis=1, keepdims=True), LEAST_FORCE)
    return np.where(force > 0, np.minimum(held, max_force), max_force)


def pressing_speed(arm: ArmHandle, rows: Array, force: Array, max_force: Array) -> Array:
    """The speed into a contact that may be asked for, (envs, points).

    Under any controller, the force goes with the speed that was asked for and not made. So
    scaling that shortfall scales the force, and no model of the drive or the contact is needed.

    Args:
        rows: (envs, points, joints), of the speed out of each contact.
        force: (envs, points), in N, over the last step.
    """
    # A rebound must not be followed, or the hand would hop.
    made = np.maximum(-np.matvec(rows, arm.group.state.joint_vel), 0)
    shortfall = np.maximum(-np.matvec(rows, arm.group["commanded_joint_vel"]) - made, 0)
    aim = _AIM * max_force
    scaled = shortfall * np.minimum(aim / np.maximum(force, 1e-6), _GROWTH)
    scaled = np.minimum(scaled, _SOFTEST * max_force)
    from_rest = arrival_speed(max_force) * np.maximum(1 - force / aim, 0)
    return made + np.maximum(scaled, from_rest) - _YIELD * np.maximum(force - max_force, 0)


def push_on(arm: ArmHandle) -> Array:
    """The force on the hand, (envs, 3), without what may be the weight of a load."""
    force = arm["contact_force"].copy()
    force[:, 2] = np.maximum(force[:, 2], 0)
    return force


class Press(Constraint):
    """Limits the force on what the hand meets unforeseen: an object, or a table below its load.

    Args:
        on_scenery: Gives the forces, (envs, points), that are limited already.
    """

    name, limit, size, slides = "press", Limit.CONTACT_FORCE, 1, True

    def __init__(self, arm: ArmHandle, on_scenery: Callable[[], Array]):
        self._on_scenery = on_scenery
        self._arm, self._settings = arm, arm.settings.add("contact", ContactSettings())

    def rows(self, problem: Problem) -> Rows | None:
        if not np.count_nonzero(self._arm["contact_force"]) or not self._arm.is_at(
            problem.joint_pos
        ):
            return None
        push = push_on(self._arm)
        max_force = bearable(self._arm, per_env(self._settings.max_force))
        force = rotations.norm(push)
        if not (hard := force > max_force / 2).any():
            return None
        # On scenery this is a last resort: for a hand that jams, or meets an unseen corner.
        hard &= ~self._on_scenery().any(axis=1, keepdims=True) | (force > JAMMED * max_force)
        linear = problem.jacobian[:, 6 * self._arm.tool :][:, :3]
        matrix = np.vecmat(push / (force + 1e-9), linear)[:, None]
        speed = pressing_speed(self._arm, matrix, force, max_force)
        return Rows(matrix=matrix, low=np.where(hard, -speed, -np.inf))
