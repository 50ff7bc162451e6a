"""Model predictive path integral control over spline knots. It knows nothing about any task."""

from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.mpc.plan import STEP, Plan, Request, interpolation
from motrix_workbench.deciders.mpc.rollouts import Rollouts
from motrix_workbench.envs.randomness import EnvRandom

# By the action's unit: the share of candidates that vary those axes, and by how much. With few
# samples, varying everything at once would hide which change helped.
_VARIATION = {"m/s": (0.85, 1.0), "rad/s": (0.6, 0.5), "": (0.6, 2.0)}
_SMALLEST = 0.1  # of the noise: small variations settle on a goal that large ones find
_ACTION_COST = 0.05  # reward a second, at top speed on one axis; axes that do not matter go to zero
_SHOWN = 8  # candidates of each share whose paths are drawn


@dataclass(frozen=True, kw_only=True)
class Trials:
    """Some of a plan's candidates, and how they did. Arrays begin with (envs, candidates)."""

    knot_times: Array  # (knots,)
    knots: Array
    scores: Array
    failed: Array
    paths: Array  # (some candidates, steps, 3) of the first env's tool, best first


def explore(rollouts: Rollouts, request: Request, share: slice = slice(None)) -> Trials:
    """Vary the previous plan, and try a share of the variations."""
    rollouts.start(request, len(range(request.settings.samples)[share]))
    settings, previous, space = request.settings, request.previous, rollouts.env.action_space
    num_envs, units = len(request.snapshot["dof_pos"]), np.array(space.units)
    top = (space.high * np.where(units == "", 1, settings.speed)).astype(np.float32)

    times = request.time + STEP * (np.arange(round(settings.horizon / STEP)) + 0.5)
    knot_times = np.linspace(times[0] + request.delay, times[-1], settings.knots)
    nominal: Array = np.zeros((num_envs, settings.knots, len(top)), np.float32)
    if previous:
        nominal = previous.actions(knot_times) / top

    rng = EnvRandom(request.keys)
    knots = _candidates(rng, nominal, units, settings.samples, settings.noise)[:, share]
    actions = interpolation(times, knot_times) @ knots * top
    if previous and request.delay:  # it goes on driving until this plan arrives
        still_driving = np.clip(request.delay / STEP - np.arange(len(times)), 0, 1)[:, None]
        actions += still_driving * (previous.actions(times)[:, None] - actions)
    rewards, failed, paths = rollouts.run(actions.reshape(-1, *actions.shape[2:]))

    scores = rewards.reshape(num_envs, -1) - _ACTION_COST * np.square(knots).mean(2).sum(2)
    failed, count = failed.reshape(num_envs, -1), knots.shape[1]
    ranks = np.linspace(0, count - 1, min(_SHOWN, count)).astype(int)
    return Trials(
        knot_times=knot_times,
        knots=knots * top,
        scores=scores,
        failed=failed,
        paths=paths[np.lexsort((-scores[0], failed[0]))[ranks]],
    )


def blend(request: Request, shares: list[Trials]) -> Plan:
    """The mean of all candidates, weighted towards the best."""
    shares = sorted(shares, key=lambda trials: -trials.scores[0].max())
    knots, scores, failed = (
        np.concatenate([getattr(trials, name) for trials in shares], axis=1)
        for name in ("knots", "scores", "failed")
    )
    scores -= failed * np.ptp(scores, axis=1, keepdims=True)
    return Plan(
        time=request.time,
        knot_times=shares[0].knot_times,
        knots=np.einsum("es,eska->eka", _weights(scores, request.settings.temperature), knots),
        paths=np.concatenate([trials.paths for trials in shares]),
        samples=scores.shape[1],
    )


def _candidates(rng: EnvRandom, nominal: Array, units: Array, samples: int, noise: float) -> Array:
    """(envs, samples, knots, action), from -1 to 1: the plan, standing still, and variations."""
    num_envs, num_knots, width = nominal.shape
    pairs = (samples - 2) // 2
    kinds, kind = np.unique(units, return_inverse=True)
    share, scale = np.transpose([_VARIATION.get(unit, (1.0, 1.0)) for unit in kinds])
    size = noise * scale * _SMALLEST ** rng.random((num_envs, pairs, 1, len(kinds)))
    size *= rng.random(size.shape) < share
    # Half of the variance is common to all knots, since a lasting change tells the most.
    change = rng.normal(size=(num_envs, pairs, num_knots, width))
    change += rng.normal(size=(num_envs, pairs, 1, width))
    change *= size[..., kind] / np.sqrt(2)
    plan = nominal[:, None]
    slower = plan * np.array([1, 0, 0.5])[: samples - 2 * pairs, None, None]
    knots = np.concatenate([slower, plan + change, plan - change], axis=1)
    return knots.clip(-1, 1).astype(np.float32)


def _weights(scores: Array, temperature: float) -> Array:
    """The temperature is a share of the best's lead over the median, so it has no unit."""
    behind = scores.max(axis=1, keepdims=True) - scores
    weights = np.exp(-behind / (temperature * np.median(behind, axis=1, keepdims=True) + 1e-9))
    return weights / weights.sum(axis=1, keepdims=True)
