"""Model predictive path integral control over spline knots. It knows nothing about any task."""

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.mpc.plan import STEP, Plan, Request, interpolation
from motrix_workbench.deciders.mpc.rollouts import Rollouts

P = dict(cost=0.05, on=0.6, low=0.1, rot=0.5, grip=2.0, common=0.7)
_SHOWN = 16  # candidates whose paths are drawn


def improve(rollouts: Rollouts, request: Request) -> Plan:
    """One iteration: vary the previous plan, try each variation, and blend the best."""
    rollouts.start(request)
    settings, space = request.settings, rollouts.env.action_space
    num_envs, units = len(request.snapshot["dof_pos"]), np.array(space.units)
    top = (space.high * np.where(units == "", 1, settings.speed)).astype(np.float32)

    times = request.time + STEP * (np.arange(round(settings.horizon / STEP)) + 0.5)
    knot_times = np.linspace(times[0] + request.delay, times[-1], settings.knots)
    nominal = np.zeros((num_envs, settings.knots, len(top)), np.float32)
    if request.previous:
        nominal = request.previous.actions(knot_times) / top

    rng = np.random.default_rng(request.seed)
    knots = _candidates(rng, nominal, units, settings.samples, settings.noise)
    actions = interpolation(times, knot_times) @ knots * top
    if request.delay and request.previous:
        # Until this plan arrives, the previous one drives.
        share = np.clip(request.delay / STEP - np.arange(len(times)), 0, 1)[:, None]
        actions += share * (request.previous.actions(times)[:, None] - actions)
    rewards, failed, paths = rollouts.run(actions.reshape(-1, *actions.shape[2:]))

    scores = rewards.reshape(num_envs, -1) - P["cost"] * np.square(knots).mean(axis=2).sum(axis=2)
    scores -= failed.reshape(num_envs, -1) * np.ptp(scores, axis=1, keepdims=True)
    blend = np.einsum("es,eska->eka", _weights(scores, settings.temperature), knots)
    ranks = np.linspace(0, settings.samples - 1, min(_SHOWN, settings.samples)).astype(int)
    shown = paths[np.argsort(-scores[0])[ranks]]
    return Plan(time=request.time, knot_times=knot_times, knots=blend * top, paths=shown)


def _candidates(
    rng: np.random.Generator, nominal: Array, units: Array, samples: int, noise: float
) -> Array:
    """(envs, samples, knots, action), from -1 to 1."""
    num_envs, num_knots, width = nominal.shape
    pairs = (samples - 2) // 2
    kinds, kind = np.unique(units, return_inverse=True)
    size = noise * P["low"] ** rng.random((num_envs, pairs, 1, len(kinds)))
    size *= rng.random(size.shape) < np.where(kinds == "m/s", 0.85, P["on"])
    size *= np.where(kinds == "rad/s", P["rot"], np.where(kinds == "", P["grip"], 1))
    change = rng.normal(size=(num_envs, pairs, num_knots, width)) * (1 - P["common"] ** 2) ** 0.5
    change += P["common"] * rng.normal(size=(num_envs, pairs, 1, width))
    change *= size[..., kind]
    slower = nominal[:, None] * np.array([1, 0, 0.5])[: samples - 2 * pairs, None, None]
    knots = np.concatenate([slower, nominal[:, None] + change, nominal[:, None] - change], axis=1)
    return knots.clip(-1, 1).astype(np.float32)


def _weights(scores: Array, temperature: float) -> Array:
    """The temperature is relative to the best's lead over the median, so any reward scale works."""
    behind = scores.max(axis=1, keepdims=True) - scores
    weights = np.exp(-behind / (temperature * np.median(behind, axis=1, keepdims=True) + 1e-9))
    return weights / weights.sum(axis=1, keepdims=True)
