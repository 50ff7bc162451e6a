"""Candidates tried in a twin of the env, through its action term and on its task's reward."""

import gc
import pickle
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.mpc.plan import STEP, Request
from motrix_workbench.description import EnvDescription
from motrix_workbench.envs.factory import build

SIM_DT = 0.015
# The planner foresees no shove, and its model has none of the faults that the user injects.
_UNKNOWN = ("shove", "past_states")
_UNKNOWN_SETTINGS = ("faults.", "plant.")


class Rollouts:
    def __init__(self, description: EnvDescription):
        self.env = build(replace(description, ctrl_dt=STEP, sim_dt=SIM_DT), exact=False)
        self._controller: tuple[Any, int] | None = None
        self._settings = b""  # pickled, since arrays do not compare as a whole

    def start(self, request: Request, copies: int) -> None:
        """Put that many copies of each env in the requested state."""
        if (worlds := len(request.snapshot["dof_pos"]) * copies) != self.env.num_envs:
            self._resize(worlds)
        env = self.env
        if (request.controller, request.revision) != self._controller:
            env.set_controller(request.controller)
            self._controller, self._settings = (request.controller, request.revision), b""
        if (settings := pickle.dumps(request.env_settings)) != self._settings:
            self._settings = settings
            env.settings.update(
                {
                    name: np.repeat(value, copies) if np.ndim(value) else value
                    for name, value in request.env_settings.items()
                    if name in env.settings.tunables and not name.startswith(_UNKNOWN_SETTINGS)
                }
            )
        env.restore({k: rows for k, rows in request.snapshot.items() if k not in _UNKNOWN})

    def run(self, actions: Array) -> tuple[Array, Array, Array]:
        """For (worlds, steps, action): mean rewards a second, failures, and the tool's paths."""
        repeats = max(round(STEP / self.env.ctrl_dt), 1)  # a MotrixLab env keeps its own step
        held = actions.swapaxes(0, 1).repeat(repeats, axis=0)
        states = chain([self.env.state], map(self.env.step, held))
        kept = ((s.task_reward, s.terminated, s.obs.privileged["ee_pos"]) for s in states)
        rewards, failed, path = zip(*kept, strict=True)
        earned = np.mean(rewards[1:], axis=0) / self.env.ctrl_dt
        return earned, np.any(failed, axis=0), np.stack(path[::repeats], axis=1)

    def _resize(self, worlds: int) -> None:
        """On the same scene: loading a robot again takes seconds."""
        another = self.env.builder()
        del self.env
        gc.collect()  # which gives its worlds back to the scene
        self.env = another(num_envs=worlds)
        self._controller = None
