"""A task says what is wanted. Its reward and success are the same whoever decides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.observations import ARM_POLICY_TERMS, FlatLayout
from motrix_workbench.envs.rig import Rig
from motrix_workbench.envs.spaces import Term
from motrix_workbench.errors import unknown
from motrix_workbench.robots.robot import Robot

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
    """With nothing overridden: no goal, no reward and no time limit.

    `self.env` has the `memory`, the `objects` and the `arms`, and `self.arm` is the first arm.
    Terms are arrays by name, with the envs first, in SI units and the world frame.
    """

    episode_seconds: ClassVar[float] = np.inf
    hold_seconds: ClassVar[float] = 0.5  # for which `achieved` must last to count as a success
    goal_radius: ClassVar[float | None] = None  # if set, `goal_pos` is drawn and can be dragged
    terms: ClassVar[dict[str, Term]] = {}  # labels for what `observe` returns
    policy_terms: ClassVar[tuple[str, ...]] = ()  # those that also go to the networks

    def __init__(self, env: Rig):
        self.env, self.arm = env, env.arms[0]
        members = {name: getattr(type(self), name) for name in dir(type(self))}
        self.rewards = {k: v for k, v in members.items() if isinstance(v, RewardTerm)}

    @property
    def sentence(self) -> str:
        """What is wanted, for people and for policies: the first paragraph of the docstring."""
        return " ".join((type(self).__doc__ or "").strip().split("\n\n")[0].split())

    @classmethod
    def props(cls, robot: Robot) -> str | None:
        """MJCF of the objects that the task adds to the scene."""
        return None

    def reset(self, rng: np.random.Generator, dof_pos: Array) -> Terms:
        """Start `len(dof_pos)` episodes.

        Args:
            rng: Give each draw's `size` those episodes as its first axis. Each then gets numbers
                that depend on the seed and its env's index alone.
            dof_pos: (episodes, positions), at home. Edit it to place things.

        Returns:
            What to keep in `env.memory` for them, such as `goal_pos`.
        """
        return {}

    def observe(self, arms: Terms, dof_pos: Array, dof_vel: Array) -> Terms:
        """The task's own terms. It is called for the truth, and again for the policy if faults
        mislead the controller.

        Args:
            arms: The arms' terms, such as `ee_pos`, (envs, 3).
            dof_pos: (envs, positions). `env.objects` reads an object's pose from it.
            dof_vel: (envs, velocities).
        """
        return {}

    def achieved(self, truth: Terms) -> Array:
        """(envs,) flags, from the privileged terms: whether the goal is met just now."""
        return np.zeros(self.env.num_envs, bool)

    def failed(self, truth: Terms) -> Array:
        """(envs,) flags, from the privileged terms. True ends the episode."""
        return np.zeros(self.env.num_envs, bool)

    def timed_out(self) -> Array:
        """(envs,) flags."""
        return self.env.memory["steps"] >= self.episode_seconds / self.env.ctrl_dt - 1e-6

    def earned(self, truth: Terms, seconds: float) -> tuple[Terms, Array, Array]:
        """What each term earns in that time; their sum; and that without the RL-only terms."""
        terms = {k: t.weight * seconds * t.function(self, truth) for k, t in self.rewards.items()}
        nothing = np.zeros(self.env.num_envs, np.float32)
        fair = sum((terms[k] for k, term in self.rewards.items() if not term.rl_only), nothing)
        return (
            terms,
            sum((terms[k] for k, term in self.rewards.items() if term.rl_only), fair),
            fair,
        )

    def flat_layout(self, terms: dict[str, Term]) -> FlatLayout:
        """What networks see, given the specs of all terms."""
        names = [name + arm.suffix for arm in self.env.arms for name in ARM_POLICY_TERMS]
        if absent := [name for name in self.policy_terms if name not in terms]:
            raise unknown("term in policy_terms", absent[0], terms)
        return FlatLayout({name: terms[name] for name in (*names, *self.policy_terms)})

    def flat_groups(self) -> tuple[Array, Array] | None:
        """`obs.policy` and `obs.value`, for a task that makes them itself."""
        return None
