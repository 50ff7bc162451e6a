"""Plays a recording's actions, open loop."""

from pathlib import Path

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.adapter import twist_space
from motrix_workbench.envs import Env, Observation
from motrix_workbench.errors import InputError
from motrix_workbench.recording.demos import Demos
from motrix_workbench.recording.reader import Recording


class Replay:
    """Each reset moves on to the next demo, and round again after the last.

    When a demo's actions run out, it holds.
    """

    def __init__(self, path: Path, env: Env):
        recording = Recording(path)
        if recording.header.ctrl_dt != env.ctrl_dt:
            raise InputError(
                f"{path} has a step of {recording.header.ctrl_dt} s, not {env.ctrl_dt} s"
            )
        demos = Demos(recording)
        demos.choose(partial=demos.is_log)
        names = {
            tuple(s.name.removeprefix("action.") for s in moment.signals if s.term == "action")
            for moment in demos.layouts()
        }
        if names not in ({twist_space(env).names}, {env.action_space.names}):
            recorded = "; ".join(", ".join(each) for each in names)
            raise InputError(
                f"{path} has the actions {recorded}, "
                f"and the env takes {', '.join(env.action_space.names)}"
            )
        self.action_kind = "twist" if names == {twist_space(env).names} else None
        played = []
        for attempt in demos.chosen:
            rows = [step.result.snapshot["action"][0] for step in demos.steps(attempt)]
            # Zero holds a twist, and the last action holds a position.
            played.append([*rows, np.zeros_like(rows[-1]) if self.action_kind else rows[-1]])
        self._actions = np.concatenate(played)
        self._ends = np.cumsum([len(rows) for rows in played])
        self._starts = np.r_[0, self._ends[:-1]]
        self._demo, self._row = np.full(env.num_envs, -1), np.zeros(env.num_envs, int)

    def reset(self, env_ids: Array) -> None:
        self._demo[env_ids] = (self._demo[env_ids] + 1) % len(self._starts)
        self._row[env_ids] = self._starts[self._demo[env_ids]]

    def act(self, obs: Observation) -> Array:
        actions = self._actions[self._row]
        self._row = np.minimum(self._row + 1, self._ends[self._demo] - 1)
        return actions
