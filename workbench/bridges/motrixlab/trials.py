"""Finds by trial what a MotrixLab env cannot support."""

from collections.abc import Callable

import numpy as np

from motrix_workbench.bridges.motrixlab.survey import Survey
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import Env
from motrix_workbench.envs.native import NATIVE
from motrix_workbench.errors import WorkbenchError

_STEPS = 6
_TOLERANCE = 1e-3  # the contact solver keeps a state that cannot be saved, so it is not 0
_TWIN_SIZE = 13  # unlikely to be the length of an array that is not by env


def find_unavailable(env: Env, survey: Survey) -> dict[str, str]:
    """Reasons by feature, as for `Env.unavailable`. It leaves the env anywhere."""
    reasons = {}
    if obstacle := survey.obstacle:
        reasons["teleop"] = obstacle
        reasons["mpc"] = f"MPC plans the motion of a tool, and {obstacle}"
    if failure := _failure(_replay, env):
        reasons["timeline"] = f"a saved state of {survey.name} does not replay: {failure}"
        reasons.setdefault("mpc", reasons["timeline"])
    if "mpc" not in reasons and (failure := _failure(_twin, env)):
        reasons["mpc"] = f"copies of {survey.name} do not follow it: {failure}"
    env.set_controller(NATIVE)
    return reasons


def _failure(trial: Callable[[Env], str | None], env: Env) -> str | None:
    try:
        return trial(env)
    except WorkbenchError as error:
        return str(error)


def _replay(env: Env) -> str | None:
    """Across a reset, since that is where an env randomises its physics."""
    _start(env)
    saved, runs = env.snapshot(), []
    for _ in range(2):
        first = _run(env)
        env.reset()
        runs.append({name: np.stack([first[name], rows]) for name, rows in _run(env).items()})
        env.restore(saved)
    return _difference(*runs)


def _twin(env: Env) -> str | None:
    _start(env)
    twin = env.builder()(num_envs=_TWIN_SIZE)
    twin.set_controller(env.controller)
    twin.restore({name: rows[:1] for name, rows in env.snapshot().items()})
    original, copies = _run(env), _run(twin)
    del original["observation"]  # its noise differs from copy to copy, and no plan reads it
    return _difference({name: rows[:, :1] for name, rows in original.items()}, copies)


def _start(env: Env) -> None:
    env.set_controller("ik" if "ik" in env.controllers else NATIVE)
    env.reset()
    _run(env)


def _run(env: Env) -> dict[str, Array]:
    space, rng, steps = env.action_space, np.random.default_rng(0), []
    for _ in range(_STEPS):
        state = env.step(np.tile(rng.uniform(-0.05, 0.05, space.shape), (env.num_envs, 1)))
        steps.append((env.sim.dof_pos, state.reward, state.obs.policy))
    columns = map(np.array, zip(*steps, strict=True))
    return dict(zip(("position", "reward", "observation"), columns, strict=True))


def _difference(expected: dict[str, Array], found: dict[str, Array]) -> str | None:
    for name, rows in expected.items():
        if not np.allclose(found[name], rows, _TOLERANCE, _TOLERANCE):
            return f"its {name} differs by {np.abs(found[name] - rows).max():.2g}"
    return None
