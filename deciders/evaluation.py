"""Scores any decider by the task's own reward and rule of success."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.adapter import Adapter
from motrix_workbench.deciders.base import Decider
from motrix_workbench.diagnostics.reason import Explainer
from motrix_workbench.envs import Env, State

_BRIEFLY = 0.15  # of an episode


@dataclass(frozen=True)
class Episodes:
    """Arrays are (num_envs,)."""

    time_to_success: Array  # s; NaN if there was none
    returns: Array  # without RL-only terms
    effort: Array  # RMS joint torque beyond gravity and Coriolis
    decision: Array  # s of wall time for each decision, shared out over the batch
    cause: Array  # what the status line named for longest, or "none" if that was only briefly
    collided: Array  # a link other than a hand touched something
    peak_force: Array  # N, on a hand or on an arm's other links

    @property
    def success(self) -> Array:
        return ~np.isnan(self.time_to_success)

    @classmethod
    def joined(cls, batches: Sequence["Episodes"]) -> "Episodes":
        columns = zip(*(vars(batch).values() for batch in batches), strict=True)
        return cls(*map(np.concatenate, columns))

    def __getitem__(self, envs: slice) -> "Episodes":
        return Episodes(*(column[envs] for column in vars(self).values()))


@dataclass(frozen=True)
class Score:
    episodes: int
    success_rate: float
    success_interval: tuple[float, float]
    mean_return: float
    time_to_success_s: float | None  # the mean over the successes
    effort_nm: float
    decision_ms: float
    collisions: int  # episodes in which a link other than a hand touched something
    peak_force_n: float


def run_episodes(
    env: Env,
    decider: Decider,
    steps: int,
    on_step: Callable[[], object] = lambda: None,
    step: Callable[[Array], State] | None = None,
) -> Episodes:
    """One episode in each env, from the state that it is in. `step` may stand in for `env.step`."""
    adapter, state, alive = Adapter(env), env.state, np.ones(env.num_envs, bool)
    succeeded_at = np.full(env.num_envs, np.nan)
    returns, squares, lengths, deciding, peak = np.zeros((5, env.num_envs))
    collided = np.zeros(env.num_envs, bool)
    explainer = Explainer(env)
    named_for: dict[str, Array] = defaultdict(lambda: np.zeros(env.num_envs))  # steps, by cause
    decider.reset(np.arange(env.num_envs))
    for index in range(1, steps + 1):
        started = time.perf_counter()
        actions = adapter.act(decider, state.obs)
        deciding += alive * (time.perf_counter() - started) / env.num_envs
        state = (step or env.step)(actions)
        explainer.update(adapter.requests)
        for cause in np.unique(causes := explainer.causes()):
            named_for[cause] += alive & (causes == cause)
        truth = state.obs.privileged
        returns += alive * state.task_reward
        squares += alive * np.square(truth["joint_torque"] - truth["bias"]).mean(axis=1)
        lengths += alive
        for arm in env.arms:
            on_hand, on_links = (
                np.linalg.norm(truth[name + arm.suffix], axis=1)
                for name in ("contact_force", "arm_contact_force")
            )
            peak = np.maximum(peak, alive * np.maximum(on_hand, on_links))
            # The forces between two links of one arm cancel.
            collided |= alive & ((on_links > 0) | (truth["clearance" + arm.suffix][:, 0] <= 0))
        succeeded_at[alive & state.success & np.isnan(succeeded_at)] = index * env.ctrl_dt
        alive &= ~state.terminated
        on_step()
        if not alive.any():
            break
    named_for["none"], named_for["no_input"] = _BRIEFLY * lengths, 0 * lengths
    chief = np.array(list(named_for))[np.argmax(list(named_for.values()), axis=0)]
    effort = np.sqrt(squares / lengths)
    return Episodes(succeeded_at, returns, effort, deciding / lengths, chief, collided, peak)


def summarise(batches: Sequence[Episodes]) -> Score:
    joined = Episodes.joined(batches)
    total, successes = len(joined.returns), int(joined.success.sum())
    return Score(
        episodes=total,
        success_rate=successes / total,
        success_interval=wilson_interval(successes, total),
        mean_return=float(joined.returns.mean()),
        time_to_success_s=float(np.nanmean(joined.time_to_success)) if successes else None,
        effort_nm=float(joined.effort.mean()),
        decision_ms=1000 * float(joined.decision.mean()),
        collisions=int(joined.collided.sum()),
        peak_force_n=float(joined.peak_force.max()),
    )


def wilson_interval(successes: int, total: int, z: float = 1.96) -> tuple[float, float]:
    centre = (successes + z**2 / 2) / (total + z**2)
    half = z * (successes * (total - successes) / total + z**2 / 4) ** 0.5 / (total + z**2)
    return max(round(centre - half, 9), 0.0), min(round(centre + half, 9), 1.0)
