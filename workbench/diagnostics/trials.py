"""Test motions for tuning, and the figures that describe how they went."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.tunable import tunable
from motrix_workbench.diagnostics.views import Trial
from motrix_workbench.envs import Env

_SECONDS = {"step": 1.0, "circle": 4.0}
_AT_REST = 5e-4  # m/s
_CALM = 0.1  # s at rest before the motion: longer than the turn of a swing
_LONGEST_WAIT = 3.0  # s


@dataclass(kw_only=True)
class TrialSettings:
    axis: str = tunable("z", "Of the step, and the circle's normal", choices=("x", "y", "z"))
    step: float = tunable(0.01, "Length of the step", 0.001, 0.1, "m")
    radius: float = tunable(0.1, "Of the circle", 0.01, 0.3, "m")
    frequency: float = tunable(0.5, "Of the circle", 0.1, 2, "Hz")


def step_figures(time: Array, share: Array) -> dict[str, float]:
    """Of a response that should go from 0 to 1. NaN for what never happens."""
    peak = share.argmax() + 1
    start, end = np.interp(
        [0.1, 0.9], np.maximum.accumulate(share[:peak]), time[:peak], right=np.nan
    )
    last_outside = np.flatnonzero(np.abs(share - 1) > 0.02)[-1]
    return {
        "rise time [ms]": 1000 * float(end - start),
        "overshoot [%]": 100 * max(float(share.max()) - 1, 0),
        "settling time [ms]": 1000 * float(np.append(time, np.nan)[last_outside + 1]),
    }


class TrialRun:
    """Drives the first arm of a one-world env: to rest where it is, and then through the motion."""

    def __init__(self, env: Env, kind: Literal["step", "circle"], settings: TrialSettings):
        self._env, self._arm, self._kind = env, env.arms[0], kind
        self._time = env.ctrl_dt * np.arange(round(_SECONDS[kind] / env.ctrl_dt) + 1)
        self._axis, across, along = np.roll(np.eye(3), -"xyz".index(settings.axis), axis=0)
        self._size = settings.step
        if kind == "step":
            self._wanted = np.tile(settings.step * self._axis, (len(self._time), 1))
        else:
            angle = 2 * np.pi * settings.frequency * self._time[:, None]
            self._wanted = settings.radius * ((np.cos(angle) - 1) * across + np.sin(angle) * along)
        self._waited = self._calm_for = self._peak_torque = 0.0
        self._path: list[Array] = []  # empty until the motion begins
        self.twist = np.zeros((1, 6))  # last asked for

    @property
    def from_rest(self) -> bool:
        """False if the arm would not come to rest, so that the figures hold that motion too."""
        return self._calm_for >= _CALM

    def actions(self) -> Array:
        if not self._path and (self.from_rest or self._waited >= _LONGEST_WAIT):
            self._begin()
        if step := len(self._path):
            self.twist[0, :3] = (self._wanted[step] - self._wanted[step - 1]) / self._env.ctrl_dt
        self._joint_vel = self._arm.truth.joint_vel
        actions = np.zeros((1, *self._env.action_space.shape))
        actions[:, :6] = self.twist
        return actions

    def measure(self) -> Trial | None:
        """Call after each step. Returns the result after the last, without a label."""
        if not self._path:
            calm = np.linalg.norm(self._arm.truth.ee_twist[0, :3]) < _AT_REST
            self._calm_for = self._calm_for + self._env.ctrl_dt if calm else 0.0
            self._waited += self._env.ctrl_dt
            return None
        self._path.append(self._arm.truth.ee_pos[0])
        torques = [self._env.state.obs.privileged["joint_torque"]]
        if self._arm.command:  # a step's torque is largest at its first substep
            torques.append(self._arm.command.torque(self._joint_vel))
        self._peak_torque = max(self._peak_torque, float(np.abs(torques).max()))
        return self._result() if len(self._path) == len(self._time) else None

    def _begin(self) -> None:
        self._path.append(self._arm.truth.ee_pos[0])
        self._arm["target_pos"] = (self._arm["target_pos"] + self._wanted[0]).astype(np.float32)

    def _result(self) -> Trial:
        moved = np.array(self._path) - self._path[0]
        curve = error = np.linalg.norm(moved - self._wanted, axis=1)
        figures = {}
        if self._kind == "step":
            curve = moved @ self._axis
            figures = step_figures(self._time, curve / self._size)
        figures["RMS error [mm]"] = 1000 * float(np.sqrt(np.mean(error**2)))
        figures["peak torque [N m]"] = self._peak_torque
        return Trial(
            kind=self._kind, label="", time=self._time, curve=1000 * curve, figures=figures
        )
