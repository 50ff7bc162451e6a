"""Model predictive path integral control over spline knots. It knows nothing about any task."""

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.mpc.plan import STEP, Plan, Request, interpolation
from motrix_workbench.deciders.mpc.rollouts import Rollouts

# By the action's unit: the share of candidates that vary those axes, and by how much. With few
# samples, varying everything at once would hide which change helped.
_VARIATION = {"m/s": (0.85, 1.0), "rad/s": (0.6, 0.5), "": (0.6, 2.0)}
_SMALLEST = 0.1  # of the noise: small variations settle on a goal that large ones find
_ACTION_COST = 0.05  # reward a second, at top speed on one axis; axes that do not matter go to zero
_SHOWN = 16  # candidates whose paths are drawn


def improve(rollouts: Rollouts, request: Request) -> Plan:
    """One iteration: vary the previous plan, try each variation, and blend the best."""
    rollouts.start(request)
    settings, previous, space = request.settings, request.previous, rollouts.env.action_space
    num_envs, units = len(request.snapshot["dof_pos"]), np.array(space.units)
    top = (space.high * np.where(units == "", 1, settings.speed)).astype(np.float32)

    times = request.time + STEP * (np.arange(round(settings.horizon / STEP)) + 0.5)
    knot_times = np.linspace(times[0] + request.delay, times[-1], settings.knots)
    nominal: Array = np.zeros((num_envs, settings.knots, len(top)), np.float32)
    if previous:
        nominal = previous.actions(knot_times) / top

    rng = np.random.default_rng(request.seed)
    knots = _candidates(rng, nominal, units, settings.samples, settings.noise)
    actions = interpolation(times, knot_times) @ knots * top
    if previous and request.delay:  # it goes on driving until this plan arrives
        share = np.clip(request.delay / STEP - np.arange(len(times)), 0, 1)[:, None]
        actions += share * (previous.actions(times)[:, None] - actions)
    rewards, failed, paths = rollouts.run(actions.reshape(-1, *actions.shape[2:]))

    scores = rewards.reshape(num_envs, -1) - _ACTION_COST * np.square(knots).mean(2).sum(2)
    scores -= failed.reshape(num_envs, -1) * np.ptp(scores, axis=1, keepdims=True)
    blend = np.einsum("es,eska->eka", _weights(scores, settings.temperature), knots)
    ranks = np.linspace(0, settings.samples - 1, min(_SHOWN, settings.samples)).astype(int)
    shown = paths[np.argsort(-scores[0])[ranks]]
    return Plan(time=request.time, knot_times=knot_times, knots=blend * top, paths=shown)


def _candidates(
    rng: np.random.Generator, nominal: Array, units: Array, samples: int, noise: float
) -> Array:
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
