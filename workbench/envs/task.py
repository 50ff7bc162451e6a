"""A task says what is wanted. Its reward and success are the same whoever decides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.spaces import Term
from motrix_workbench.robots.robot import Robot

if TYPE_CHECKING:
    from motrix_workbench.envs.env import Env

Terms = dict[str, Array]


@dataclass(frozen=True)
class RewardTerm:
    function: Callable[[Any, Terms], Array]
    weight: float
    rl_only: bool


def reward(weight: float, *, rl_only: bool = False) -> Callable[[Callable[..., Array]], RewardTerm]:
    """Make a task's method, from the privileged terms to (batch,), a reward term of that name.

    A step earns weight × value × ctrl_dt. An RL-only term presumes a network's output, and is
    left out when deciders are compared.
    """
    return lambda function: RewardTerm(function, weight, rl_only)


class Task:
    """With nothing overridden: no goal, no reward and no time limit."""

    episode_seconds: ClassVar[float] = np.inf
    hold_seconds: ClassVar[float] = 0.5  # for which `achieved` must last to count as a success
    goal_radius: ClassVar[float | None] = None  # if set, `goal_pos` is drawn and can be dragged
    terms: ClassVar[dict[str, Term]] = {}  # labels for what `observe` returns
    policy_terms: ClassVar[tuple[str, ...]] = ()  # those that also go to the networks

    def __init__(self, env: "Env"):
        self.env, self.arm = env, env.arms[0]
        members = {name: getattr(type(self), name) for name in dir(type(self))}
        self.rewards = {k: v for k, v in members.items() if isinstance(v, RewardTerm)}

    @classmethod
    def props(cls, robot: Robot) -> str | None:
        """MJCF of the objects that the task adds to the scene."""
        return None

    def reset(self, rng: np.random.Generator, dof_pos: Array) -> Terms:
        """Start `len(dof_pos)` episodes. Edit `dof_pos`, which is at home, to place things.

        Returns what to keep in `env.memory` for them, such as `goal_pos`.
        """
        return {}

    def observe(self, arms: Terms, dof_pos: Array, dof_vel: Array) -> Terms:
        """The task's own terms, given the arms' terms. It is called for the truth, and again
        with the controller's view of the arms for the policy."""
        return {}

    def achieved(self, truth: Terms) -> Array:
        return np.zeros(self.env.num_envs, bool)

    def failed(self, truth: Terms) -> Array:
        """True ends the episode."""
        return np.zeros(self.env.num_envs, bool)

    def reward_terms(self, truth: Terms, seconds: float) -> Terms:
        """What each term earns in that time."""
        return {k: t.weight * seconds * t.function(self, truth) for k, t in self.rewards.items()}
