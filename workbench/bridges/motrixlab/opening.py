"""From `motrixlab:NAME` to an env."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from motrix_workbench.bridges.motrixlab import PREFIX, internals
from motrix_workbench.bridges.motrixlab.hosted import Hosted
from motrix_workbench.bridges.motrixlab.hosted_task import HostedTask
from motrix_workbench.bridges.motrixlab.plant import HostedPlant
from motrix_workbench.bridges.motrixlab.survey import own_term, survey
from motrix_workbench.bridges.motrixlab.trials import find_unavailable
from motrix_workbench.envs import Env
from motrix_workbench.envs.native import NATIVE
from motrix_workbench.envs.rig import Controller
from motrix_workbench.errors import InputError, summary, unknown
from motrix_workbench.plugins import PluginError
from motrix_workbench.robots.foreign import adopt_world
from motrix_workbench.sim.scene import Scene


def open_env(
    spec: str,
    num_envs: int,
    controller: Controller,
    seed: int,
    ee: Sequence[str],
    *,
    exact: bool,
    sense_contacts: bool,
) -> Env:
    """`spec` is `motrixlab:NAME`, or `motrixlab:file.py:NAME` if that file registers the env.

    It opens on the env's own action, which its policies give. Rollouts, which need not be `exact`,
    are spared the trials.
    """
    if controller not in ("ik", "joint", NATIVE):
        raise InputError(
            f"{spec} has its own action, so it cannot take the controller {controller}"
        )
    hosted = Hosted(_registered(spec), num_envs)
    cfg, term = hosted.env.cfg, own_term(hosted)
    tools = [hosted.env.action_terms[term].arm_env.arms[0].spec.name] if term else ee
    world = internals.world_of(hosted.env)
    robot = adopt_world(world, hosted.name, tools, dof_pos=hosted.physics.dof_pos[0])
    scene = Scene(robot, cfg.sim.dt, sense_contacts=sense_contacts)
    found = survey(hosted, scene, free_base=bool(ee))
    findings = {"survey": found, "episode_seconds": cfg.max_episode_seconds or np.inf}
    env = Env(
        scene,
        type(hosted.name, (HostedTask,), findings),
        name=spec,
        num_envs=num_envs,
        controller=NATIVE,
        seed=seed,
        ctrl_dt=cfg.ctrl_dt,
        plant=partial(HostedPlant, survey=found, hosted=hosted),
    )
    if exact:
        env.unavailable = find_unavailable(env, found)
        env.start_over(seed)
    return env


def _registered(spec: str) -> str:
    from motrix_env_core import registry

    file, _, name = spec.removeprefix(PREFIX).rpartition(":")
    if file:
        _import(Path(file))
    if not registry.contains(name):
        names = [*sorted(registry.list_registered_envs()), "file.py:NAME"]
        raise unknown("MotrixLab env", name, names)
    return name


def _import(path: Path) -> None:
    """Once, and under its own name: an env registers only once, and numba caches by module."""
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"{path}: no such Python file")
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        module = import_module(path.stem)
    except Exception as error:
        raise PluginError(f"{path} failed to load: {summary(error)}") from error
    if not (module.__file__ and path.samefile(module.__file__)):
        raise InputError(f"{path} has the name of the module {module.__name__}; rename it")
