"""How a motion that breaks a constraint yields: the nearest allowed one, and what it gives up.

"Nearest" counts three ways to yield: leaving the tool's path, moving spare joints, and slowing a
tool down. Their prices decide whether a tool slides along a constraint or stops at it.
"""

import numpy as np

from motrix_workbench.controllers import qp
from motrix_workbench.controllers.arrays import Array, envs_with, identity, rows_of
from motrix_workbench.controllers.command import Limit, Status
from motrix_workbench.controllers.constraints.stack import Stack
from motrix_workbench.controllers.problem import Problem

# How readily a motion yields in each way, where leaving the tool's path counts 1.
_DODGE = 15.0  # spare joints, before the tool slides along an obstacle
_SLOW = 500.0
_SPARE = 600.0  # much more, and they would shake where they can hardly help
_TAKE_OVER = 5500.0  # spare joints that can help well
_CORNER = 1.5  # rad/s: what would brake this motion counts as near
_GOOD_LEVERAGE = 0.3  # the share of a correction that lies in the null space


def constrain(problem: Problem, stack: Stack, status: Status) -> Array:
    """The allowed joint velocities of the stack's envs. What binds goes into the status."""
    envs, gains = stack.envs, problem.gains
    wanted = rows_of(problem.wanted, envs)
    J = rows_of(problem.jacobian, envs) * rows_of(gains.firm_scale, envs)[..., None]
    stray = J.mT @ _unweighted_inverse(problem, envs, J)  # the joints' motion for each tool axis
    spare = identity(wanted.shape[1]) - stray @ J

    # The joints could never make more than this, and a far point costs rounds and accuracy.
    velocity = wanted / np.maximum(_length(wanted) / gains.top_speed, 1)
    force: Array = np.zeros(stack.low.shape)
    if len(slides := stack.slides):
        give = np.concatenate([stray, _DODGE * spare], axis=2)
        rows = (x.take(slides, axis=1) for x in (stack.matrix, stack.low, stack.high))
        velocity, force[:, slides] = qp.nearest(velocity, give, *rows)

    gaps = qp.gaps(np.matvec(stack.matrix, velocity), stack.low, stack.high)
    if np.count_nonzero(~(np.abs(gaps) <= qp.MET)):
        twists = np.matvec(J, velocity) * (_SLOW * _play(stack, velocity) / _length(velocity))
        slow = stray @ (twists[..., None] * gains.by_tool)
        take_over = _take_over(np.vecmat(gaps, stack.matrix), spare)
        # Joints that serve an axis which yields are not really spare.
        take_over *= rows_of(gains.every_axis_firm, envs)
        give = np.concatenate([stray, _SPARE * spare, slow, take_over[..., None]], axis=2)
        velocity, more = qp.nearest(velocity, give, stack.matrix, stack.low, stack.high)
        force = np.where(more, more, force)
    velocity = stack.clipped(velocity)

    stack.report(force, status)
    _withhold(problem, envs, J, wanted, velocity, status)
    return velocity


def deflect(problem: Problem, stack: Stack, status: Status) -> Array:
    """The same for a motion that is asked of the joints themselves: each yields alike."""
    wanted = rows_of(problem.wanted, stack.envs)
    give = rows_of(identity(wanted.shape[1]), stack.envs)
    velocity, force = qp.nearest(wanted, give, stack.matrix, stack.low, stack.high)
    stack.report(force, status)
    status.brake[stack.envs] = np.maximum(1 - _length(wanted - velocity) / _length(wanted), 0)[:, 0]
    return stack.clipped(velocity)


def _unweighted_inverse(problem: Problem, envs: Array, J: Array) -> Array:
    """(J Jᵀ)⁻¹. Once something binds, a heavy joint has waited long enough."""
    inverse = rows_of(problem.firm_inverse, envs)
    if not problem.gains.all_light:
        heavy = envs_with(rows_of(problem.gains.lightness, envs) != 1)
        inverse[heavy] = np.linalg.inv(J[heavy] @ J[heavy].mT + 1e-6 * identity(J.shape[1]))
    return inverse


def _length(x: Array) -> Array:
    return np.sqrt(np.vecdot(x, x) + 1e-12)[:, None]


def _play(stack: Stack, velocity: Array) -> Array:
    """1, falling to 0 in a corner that blocks both this motion and its reverse.

    A tool that kept its direction there could be trapped for good, so it slides instead.
    """
    asked = np.matvec(stack.matrix, velocity * (_CORNER / _length(velocity)))
    asked[:, stack.slides] = 0
    up, down, shares = np.maximum(stack.high, 0), np.maximum(-stack.low, 0), []
    for way in (asked, -asked):
        ahead, behind = np.where(way > 0, up, down), np.where(way > 0, down, up)
        # A row that is as tight both ways, as a speed limit is, is no wall.
        walls = (ahead < behind / 2) & (ahead < np.abs(way))
        shares.append(np.where(walls, ahead / (np.abs(way) + 1e-12), 1).min(axis=1, keepdims=True))
    return np.maximum(np.maximum(*shares) ** 4, 0.3 / _SLOW)


def _take_over(push: Array, spare: Array) -> Array:
    """The spare motion that best relieves the broken rows, the longer the better it does."""
    relief = np.matvec(spare, push) / _length(push)
    leverage = np.minimum(np.vecdot(relief, relief) / _GOOD_LEVERAGE, 1)
    return relief * (_TAKE_OVER / _GOOD_LEVERAGE**0.5 * leverage**1.5)[:, None]


def _withhold(
    problem: Problem, envs: Array, J: Array, wanted: Array, velocity: Array, status: Status
) -> None:
    """What is only too fast is made up for later. What is in the way is given up."""
    limit = status.limit[envs]
    blocked = (limit != Limit.NONE.value) & (limit != Limit.JOINT_SPEED.value)
    if not np.count_nonzero(blocked):
        return
    asked, lost = np.matvec(J, wanted), np.matvec(J, wanted - velocity) * blocked[:, None]
    by_tool = problem.gains.by_tool
    share = np.sqrt(np.vecmat(lost**2, by_tool) / np.vecmat(asked**2 + 1e-9, by_tool))
    status.brake[envs] = np.maximum(1 - share.max(axis=1), 0)
    # A small share is made up for too, by the error that it leaves.
    lasting = ((share - 0.2) / 0.3).clip(0, 1).repeat(6, axis=1)
    status.withheld = np.zeros_like(problem.twist)
    status.withheld[envs] = lasting * lost / (rows_of(problem.gains.scale, envs) + 1e-12)
