"""Candidates tried in a twin of the env, through its action term and on its task's reward."""

import gc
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


class Rollouts:
    def __init__(self, description: EnvDescription):
        self.env = build(replace(description, ctrl_dt=STEP, sim_dt=SIM_DT), exact=False)
        self._controller: tuple[Any, int] | None = None
        self._settings: dict[str, Any] = {}

    def start(self, request: Request, copies: int) -> None:
        """Put that many copies of each env in the requested state."""
        if (worlds := len(request.snapshot["dof_pos"]) * copies) != self.env.num_envs:
            self._resize(worlds)
        env = self.env
        if (request.controller, request.revision) != self._controller:
            env.set_controller(request.controller)
            self._controller, self._settings = (request.controller, request.revision), {}
        if request.env_settings != self._settings:
            self._settings = request.env_settings
            known = env.settings.tunables.keys() & self._settings
            env.settings.update(
                {k: self._settings[k] for k in known if not k.startswith("faults.")}
            )
        env.restore({k: rows for k, rows in request.snapshot.items() if k not in _UNKNOWN})

    def run(self, actions: Array) -> tuple[Array, Array, Array]:
        """For (worlds, steps, action): mean rewards a second, failures, and the tool's paths."""
        states = chain([self.env.state], map(self.env.step, actions.swapaxes(0, 1)))
        kept = ((s.task_reward, s.terminated, s.obs.privileged["ee_pos"]) for s in states)
        rewards, failed, path = zip(*kept, strict=True)
        return np.mean(rewards[1:], axis=0) / STEP, np.any(failed, axis=0), np.stack(path, axis=1)

    def _resize(self, worlds: int) -> None:
        """On the same scene: loading a robot again takes seconds."""
        env_type, scene, task = type(self.env), self.env.scene, type(self.env.task)
        del self.env
        gc.collect()  # which gives its worlds back to the scene
        self.env = env_type(scene, task, num_envs=worlds, ctrl_dt=STEP, exact=False)
        self._controller = None
