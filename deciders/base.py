"""What a decider is."""

from typing import Protocol, runtime_checkable

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import Env, Observation


@runtime_checkable
class Decider(Protocol):
    """Any object with these two methods.

    Its actions are the env's own. With `action_kind = "twist"` it gives each arm's twist and grip
    rate instead, and with `"joint_position"` each arm's joint positions and opening. Those two work
    under every controller.
    """

    def reset(self, env_ids: Array) -> None:
        """New episodes have begun in the envs with those indices."""

    def act(self, obs: Observation) -> Array:
        """Actions, (num_envs, columns), for the next control step."""


def twist_columns(env: Env) -> list[slice]:
    """Where each arm is in a twist action: six columns, and a seventh if it has a gripper."""
    ends = np.cumsum([6 + bool(arm.gripper) for arm in env.arms]).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def still(env: Env) -> Array:
    return np.zeros((env.num_envs, twist_columns(env)[-1].stop), np.float32)


def close(decider: object) -> None:
    getattr(decider, "close", lambda: None)()


class Hold:
    """Keeps the tool and the grip where they are."""

    action_kind = "twist"

    def __init__(self, env: Env):
        self._env = env

    def reset(self, env_ids: Array) -> None:
        pass

    def act(self, obs: Observation) -> Array:
        return still(self._env)
