"""What passes between the decider and its planner."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.mpc.settings import MpcSettings

STEP = 0.06  # s for which a rollout holds one action


def interpolation(times: Array, knot_times: Array) -> Array:
    """The matrix from a linear spline's knots to its values at those times. Its ends are level."""
    columns = [np.interp(times, knot_times, unit) for unit in np.eye(len(knot_times))]
    return np.stack(columns, axis=1).astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class Plan:
    time: float  # s on the env's clock, of the state that it started from
    knot_times: Array  # (knots,) on that clock
    knots: Array  # (envs, knots, action)
    paths: Array  # (some candidates, steps, 3) of the first env's tool, the best one first
    samples: int  # the candidates that were tried

    def actions(self, times: Array) -> Array:
        """(envs, times, action)"""
        return interpolation(times, self.knot_times) @ self.knots


@dataclass(frozen=True, kw_only=True)
class Request:
    """All that a plan depends on, so the same request gives the same plan."""

    time: float
    snapshot: dict[str, Array]
    controller: Any  # as `make` takes it
    revision: int  # changes when the controller's file is loaded again
    env_settings: dict[str, Any]
    settings: MpcSettings
    previous: Plan | None  # the warm start
    delay: float  # s for which the previous plan will go on driving
    keys: Array  # (envs,), for each env's own random numbers
