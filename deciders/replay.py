"""Plays a recording's actions, open loop."""

from pathlib import Path

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.adapter import twist_space
from motrix_workbench.envs import Env, Observation
from motrix_workbench.errors import InputError
from motrix_workbench.recording.reader import Recording


class Replay:
    """Each reset moves on to the next recorded episode, and round again after the last.

    When an episode's actions run out, it holds.
    """

    def __init__(self, path: Path, env: Env):
        recording = Recording(path)
        if recording.header.ctrl_dt != env.ctrl_dt:
            raise InputError(
                f"{path} has a step of {recording.header.ctrl_dt} s, not {env.ctrl_dt} s"
            )
        episodes: dict[int, list[Array]] = {}
        layouts = {}
        for moment in recording.moments():
            if moment.stepped:
                episodes.setdefault(moment.episode, []).append(moment.snapshot["action"][0])
                layouts[id(moment.signals)] = moment.signals
        names = {
            tuple(s.name.removeprefix("action.") for s in signals if s.term == "action")
            for signals in layouts.values()
        }
        if names not in ({twist_space(env).names}, {env.action_space.names}):
            recorded = "; ".join(", ".join(each) for each in names) or "none"
            raise InputError(
                f"{path} has the actions {recorded}, "
                f"and the env takes {', '.join(env.action_space.names)}"
            )
        self.action_kind = "twist" if names == {twist_space(env).names} else None
        # Zero holds a twist, and the last action holds a position.
        ended = [[*rows, rows[-1] * (self.action_kind is None)] for rows in episodes.values()]
        self._actions = np.concatenate(ended)
        self._ends = np.cumsum([len(rows) for rows in ended])
        self._starts = np.r_[0, self._ends[:-1]]
        self._episode, self._row = np.full(env.num_envs, -1), np.zeros(env.num_envs, int)

    def reset(self, env_ids: Array) -> None:
        self._episode[env_ids] = (self._episode[env_ids] + 1) % len(self._starts)
        self._row[env_ids] = self._starts[self._episode[env_ids]]

    def act(self, obs: Observation) -> Array:
        actions = self._actions[self._row]
        self._row = np.minimum(self._row + 1, self._ends[self._episode] - 1)
        return actions
