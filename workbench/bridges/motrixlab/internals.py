"""The one place that touches MotrixLab's private fields. Importing it checks the installed API."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.errors import InputError, missing_extra
from motrix_workbench.sim.simulation import Simulation, engine_array

LabEnv = Any  # a DirectEnv or a ManagerEnv

_FEATURES = {
    "motrix_env_core.array.env": ("NpObs", "FinalObs", "ArrayEnv._reset_done_envs"),
    "motrix_env_core.base": ("ABEnv.observation_space",),
    "motrix_env_motrixsim.compiler": ("MotrixSimSceneCompiler.configure_world",),
    "motrix_env_motrixsim.runtime": ("MotrixSimBackend",),
}


def _other_api(lack: str) -> InputError:
    return InputError(
        f"this MotrixLab has another API than the numpy one of its 0.4.0 release: {lack}. "
        "Its torch API, which has the same version number, is not supported; install "
        "motrix-env-core[numba]==0.4.0 and motrix-env-motrixsim==0.4.0 as released"
    )


def _check_api() -> None:
    """By feature, since the version number does not tell."""
    for module, features in _FEATURES.items():
        if not find_spec(module.partition(".")[0]):
            raise missing_extra("MotrixLab's side of the bridge", "motrixlab")
        try:
            found = import_module(module)
        except ImportError as error:
            raise _other_api(f"{module} cannot be imported ({error})") from error
        for feature in features:
            owner, _, member = feature.partition(".")
            if not hasattr(getattr(found, owner, None), member or "__name__"):
                raise _other_api(f"{module} has no {feature}")
    if not find_spec("numba"):
        raise missing_extra("MotrixLab's side of the bridge", "motrixlab")


_check_api()


def _private(owner: object, name: str) -> Any:
    if not hasattr(owner, name):
        raise _other_api(f"{type(owner).__name__} has no {name}")
    return getattr(owner, name)


def world_of(env: LabEnv) -> msd.World:
    """A fresh description of the env's scene."""
    from motrix_env_motrixsim.compiler import MotrixSimSceneCompiler

    compiler = MotrixSimSceneCompiler()
    world = compiler.build_world(env.cfg.scene)
    compiler.configure_world(world, env.cfg.sim)
    return world


class Physics:
    """The engine's state behind an env."""

    def __init__(self, env: LabEnv):
        if getattr(getattr(env, "sim", None), "name", None) != "motrixsim":
            raise InputError(f"{type(env).__name__} does not run on the MotrixSim backend")
        self._model, self._data = _private(env.sim, "_model"), _private(env.sim, "_data")
        self._mocap_bodies = [body for body in self._model.bodies if body.mocap]

    @property
    def dof_pos(self) -> Array:
        return self._data.dof_pos

    @property
    def dof_vel(self) -> Array:
        return self._data.dof_vel

    @property
    def ctrl(self) -> Array:
        return self._data.actuator_ctrls

    def mocap_poses(self) -> list[Array]:
        return [body.get_pose(self._data) for body in self._mocap_bodies]

    def save(self) -> list[Array]:
        return [self.dof_pos, self.dof_vel, self.ctrl, *self.mocap_poses()]

    def load(self, saved: list[Array]) -> None:
        dof_pos, dof_vel, ctrl, *poses = map(engine_array, saved)
        self._data.reset(self._model, dof_pos, dof_vel, reset_overrides=False)
        if ctrl.size:
            self._data.actuator_ctrls = ctrl
        for body, pose in zip(self._mocap_bodies, poses, strict=True):
            body.mocap.set_pose(self._data, pose)
        self._model.forward_kinematic(self._data)


def show_instead(env: LabEnv, sim: Simulation) -> None:
    """Make MotrixLab's renderer draw one of our simulations."""
    Physics(env)
    env.sim._model, env.sim._data = sim.scene.model, sim.data


class ManualResets:
    """MotrixLab resets inside `step`, with no switch. This leaves that to the caller."""

    def __init__(self, env: LabEnv):
        self._env, self._reset_done = env, _private(env, "_reset_done_envs")
        # It still runs, for no episode: a ManagerEnv also serves its commands' requests there.
        env._reset_done_envs = lambda: self._run(np.zeros(env.num_envs, bool))

    def reset(self, chosen: Array, seed: int) -> None:
        env = self._env
        if hasattr(env, "manager_layout"):
            from motrix_env_core.numba.manager.rand import initialize_rand_states

            streams = _private(env, "_rand").state
            streams[chosen] = initialize_rand_states(env.num_envs, seed)[chosen]
        self._run(chosen)
        env._state = env.compute_observation(env.state)

    def _run(self, chosen: Array) -> None:
        state = self._env.state
        ends = state.terminated.copy(), state.truncated.copy()
        state.terminated[:], state.truncated[:] = False, chosen
        self._reset_done()
        state.terminated[:], state.truncated[:] = (end & ~chosen for end in ends)


def state_holders(env: LabEnv) -> dict[str, object]:
    """Where an env keeps what changes, apart from its physics."""
    holders = {"env": env, "steps": env.state.episode_steps, "obs": observations(env)}
    if hasattr(env, "manager_layout"):
        holders["kernels"] = _private(env, "_kernel_inputs")
        holders |= {f"action {name}": term for name, term in env.action_terms.items()}
        holders |= {f"command {name}": term for name, term in env.command_terms.items()}
    return holders


def observations(env: LabEnv) -> dict[str, Array]:
    """The live `policy` group, and `value` if there is one. An env may give a bare array."""
    obs = env.state.obs
    if isinstance(obs, np.ndarray):
        return {"policy": obs}
    return {"policy": obs.policy} | ({} if obs.value is None else {"value": obs.value})
