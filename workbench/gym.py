"""Our tasks for Gymnasium. Importing this registers `MotrixWorkbench/Reach-v0` and the others."""

from typing import Any

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import Env, State, Task, make
from motrix_workbench.errors import InputError, missing_extra, unknown

try:
    import gymnasium
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(str(missing_extra("motrix_workbench.gym", "gym"))) from error
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

Info = dict[str, Any]


def _open(task: str | type[Task], num_envs: int, options: Info) -> tuple[Env, Box, Box]:
    """The env, and the spaces of one observation and one action."""
    if options.pop("render_mode", None):
        raise InputError("these envs do not render; watch a policy with `motrix-workbench view`")
    env = make(task, num_envs, **options)
    low, high = (
        bound.astype(np.float32) for bound in (env.action_space.low, env.action_space.high)
    )
    return env, Box(-np.inf, np.inf, (env.policy_layout.size,)), Box(low, high)


def _seed(seed: int | None, rng: np.random.Generator) -> int:
    """A given seed starts the same episodes as it does in `make`."""
    return int(rng.integers(2**62)) if seed is None else seed


def _figures(state: State) -> dict[str, Array]:
    terms = {f"reward/{name}": value for name, value in state.reward_terms.items()}
    return {"is_success": state.success, "task_reward": state.task_reward} | terms


class WorkbenchEnv(gymnasium.Env[Array, Array]):
    """One env. `options` are those of `make`, and `workbench` is the env that it returned."""

    def __init__(self, task: str | type[Task] = "reach", **options: Any):
        self.workbench, self.observation_space, self.action_space = _open(task, 1, options)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        return self.workbench.reset(seed=_seed(seed, self.np_random)).obs.policy[0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Info]:
        state = self.workbench.step(np.asarray(action)[None])
        info = {name: value.item() for name, value in _figures(state).items()}
        ends = state.terminated.item(), state.truncated.item()
        return state.obs.policy[0], state.reward.item(), *ends, info


class WorkbenchVectorEnv(VectorEnv):
    """A batch in one simulation, with any of Gymnasium's autoreset modes."""

    def __init__(
        self,
        num_envs: int = 1,
        task: str | type[Task] = "reach",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ):
        try:
            self._mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = (mode.value for mode in AutoresetMode)
            raise unknown("autoreset mode", autoreset_mode, modes) from None
        self.metadata, self.num_envs = {"autoreset_mode": self._mode}, num_envs
        self.workbench, observation, action = _open(task, num_envs, options)
        self.single_observation_space, self.single_action_space = observation, action
        self.observation_space = batch_space(observation, num_envs)
        self.action_space = batch_space(action, num_envs)
        self._ended = np.zeros(num_envs, bool)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """`options["reset_mask"]` chooses the envs."""
        if not isinstance(seed, int | None):
            raise InputError(f"one integer seeds the whole batch, not {seed!r}")
        super().reset(seed=seed)
        mask = (options or {}).get("reset_mask")
        if mask is None:
            mask, seed = np.ones(self.num_envs, bool), _seed(seed, self.np_random)
        self._ended = self._ended & ~mask
        return self.workbench.reset(mask, seed).obs.policy, {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        state = self.workbench.step(actions)
        # Under NEXT_STEP, an env that ended last time spends this step on its reset.
        live = ~self._ended
        terminated, truncated = state.terminated & live, state.truncated & live
        done, obs = terminated | truncated, state.obs.policy
        info = _masked({name: value * live for name, value in _figures(state).items()}, live)
        if self._mode is AutoresetMode.NEXT_STEP:
            if self._ended.any():
                obs = self.workbench.reset(self._ended).obs.policy
            self._ended = done
        elif self._mode is AutoresetMode.SAME_STEP and done.any():
            final_obs = np.full(self.num_envs, None)
            for index in np.flatnonzero(done):
                final_obs[index] = obs[index]
            final = {"final_obs": final_obs, "final_info": _masked(_figures(state), done)}
            info = _masked(_figures(state), ~done) | _masked(final, done)
            obs = self.workbench.reset(done).obs.policy
        return obs, state.reward * live, terminated, truncated, info


def _masked(values: Info, mask: Array) -> Info:
    """Gymnasium's vector infos say under `_name` which envs have `name`."""
    return values | {f"_{name}": mask.copy() for name in values}


for _task in ("reach", "push", "lift"):
    gymnasium.register(
        f"MotrixWorkbench/{_task.title()}-v0",
        entry_point=f"{__name__}:WorkbenchEnv",
        vector_entry_point=f"{__name__}:WorkbenchVectorEnv",
        kwargs={"task": _task},
    )
