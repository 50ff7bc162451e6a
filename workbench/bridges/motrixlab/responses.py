"""Finds what an env's action does to each actuator, by trying actions and reading the controls."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from motrix_workbench.bridges.motrixlab.hosted import Hosted
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots.actuators import Actuators

_STEPS = 48
_MAX_LAG = 4  # control steps
_NUDGE = 0.05  # of the action's half range, or of 1 if that is wider
_TOLERANCE = 0.01  # of the control's spread; a squashing function is this linear near its middle
_FAR = 10.0  # stands for an action without a bound


@dataclass(frozen=True)
class Linear:
    """ctrl = scale × action + from_length × the actuator's length + from_ctrl × ctrl + offset

    That covers positions, deltas from the joint or from the last target, and filtered actions.
    """

    column: int
    lag: int  # control steps that the action takes to arrive
    scale: float
    from_length: float
    from_ctrl: float
    offset: float

    @property
    def is_delta(self) -> bool:
        return self.from_length + self.from_ctrl > 0.99

    def action(self, wanted: Array, length: Array, ctrl: Array) -> Array:
        rest = self.from_length * length + self.from_ctrl * ctrl + self.offset
        return (wanted - rest) / self.scale


@dataclass(frozen=True)
class Switch:
    """Only the two ends of the action are known, as for a gripper that is open or shut."""

    column: int
    actions: tuple[float, float]
    ctrls: tuple[float, float]

    def action(self, wanted: Array, length: Array, ctrl: Array) -> Array:
        first, second = (np.abs(wanted - end) for end in self.ctrls)
        return np.where(first < second, *self.actions)


Response = Linear | Switch


def find_responses(
    hosted: Hosted, actuators: Actuators, joints: list[int], fingers: list[int]
) -> dict[int, Response]:
    """By actuator, for those that follow one column of the action. It leaves the env anywhere."""
    nudge = _NUDGE * np.minimum((hosted.high - hosted.low) / 2, 1)
    centre = hosted.neutral.clip(hosted.low + nudge, hosted.high - nudge)
    actions = centre + nudge * np.random.default_rng(0).uniform(-1, 1, (_STEPS, len(nudge)))
    dof_pos, ctrl = _try(hosted, actions)
    length = actuators.length(dof_pos)
    found: dict[int, Response] = {}
    for index in (*joints, *fingers):
        if linear := _fit(actions, length[:, index], ctrl[:, index]):
            found[index] = linear

    unknown = [index for index in fingers if index not in found]
    taken = {response.column for response in found.values()}
    for column in sorted(set(range(len(centre))) - taken) if unknown else ():
        ends = max(float(hosted.low[column]), -_FAR), min(float(hosted.high[column]), _FAR)
        tries = (np.where(np.arange(len(centre)) == column, end, centre) for end in ends)
        low, high = (_try(hosted, [action] * (_MAX_LAG + 1))[1][-1] for action in tries)
        for index in unknown:
            ctrls = float(low[index]), float(high[index])
            known = found.get(index)
            if np.ptp(ctrls) > (np.ptp(known.ctrls) if isinstance(known, Switch) else 0):
                found[index] = Switch(column, ends, ctrls)
    return found


def _try(hosted: Hosted, actions: Array | list[Array]) -> tuple[Array, Array]:
    """Positions and controls of the first env: after a reset, and then after each step."""
    hosted.reset(np.ones(hosted.num_envs, bool), [0])
    physics = hosted.physics
    seen = [(physics.dof_pos[0], physics.ctrl[0])]
    for tick, action in enumerate(actions):
        hosted.step(action, [tick])
        seen.append((physics.dof_pos[0], physics.ctrl[0]))
    dof_pos, ctrl = map(np.array, zip(*seen, strict=True))
    return dof_pos, ctrl


def _fit(actions: Array, length: Array, ctrl: Array) -> Linear | None:
    result = ctrl[1:].astype(float)
    unclipped = (result.min() < result) & (result < result.max())
    steps = np.flatnonzero(unclipped[_MAX_LAG:]) + _MAX_LAG
    if len(steps) < _STEPS // 5:
        return None
    past = np.column_stack([length[steps], ctrl[steps], np.ones(len(steps))])
    for lag, column in product(range(_MAX_LAG + 1), range(actions.shape[1])):
        action = actions[steps - lag, column]
        inputs = np.column_stack([action, past])
        weights = np.linalg.lstsq(inputs, result[steps])[0]
        if np.std(inputs @ weights - result[steps]) >= _TOLERANCE * np.std(weights[0] * action):
            continue
        # The past moves little in the trial, so rounding would otherwise pass for a dependence.
        carried = weights[1:3].round(2) * (np.abs(weights[1:3]) > 0.05)
        scale, offset = np.polyfit(action, result[steps] - past[:, :2] @ carried, 1)
        if not (lag and carried[1]):  # inverting that would need the actions still on their way
            from_length, from_ctrl = carried.tolist()
            return Linear(column, lag, float(scale), from_length, from_ctrl, float(offset))
    return None
