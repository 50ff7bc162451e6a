"""Our tasks for Gymnasium. Importing this registers `MotrixWorkbench/Reach-v0` and the others."""

import inspect
from typing import Any

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import Env, State, Task, make
from motrix_workbench.envs.scaling import unscaled
from motrix_workbench.errors import InputError, missing_extra, unknown

try:
    import gymnasium
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(str(missing_extra("motrix_workbench.gym", "gym"))) from error
from gymnasium.spaces import Box, Dict, Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

Info = dict[str, Any]
Obs = Array | dict[str, Array]  # with cameras: "state", and a picture under each one's name

_METADATA = {"render_modes": ["rgb_array"], "render_fps": 50}


def _open(
    task: str | type[Task], num_envs: int, render_mode: str | None, scaled: bool, options: Info
) -> tuple[Env, Space[Any], Box]:
    """The env, and the spaces of one observation and one action."""
    if render_mode not in (None, "rgb_array"):
        raise unknown("render mode", render_mode, ["rgb_array"])
    env = make(task, num_envs, **options)
    space = env.action_space
    action = Box(space.low.astype(np.float32), space.high.astype(np.float32))
    if scaled:
        action = Box(-1, 1, space.shape)
    observation: Space[Any] = Box(-np.inf, np.inf, (env.policy_layout.size,))
    if "state" in env.cameras.names:
        raise InputError("a camera cannot be named state, which is the key of the numbers")
    if env.cameras.names:
        picture = Box(0, 255, (*env.cameras.size, 3), np.uint8)
        observation = Dict({"state": observation} | dict.fromkeys(env.cameras.names, picture))
    return env, observation, action


def _observed(state: State, index: int | slice = slice(None)) -> Obs:
    obs = state.obs
    if not obs.images:
        return obs.policy[index]
    return {name: rows[index].copy() for name, rows in {"state": obs.policy, **obs.images}.items()}


def _rendered(env: Env) -> Array:
    """Through the first camera that was asked for, or else `front`."""
    cameras = env.cameras
    camera = cameras[cameras.names[0] if cameras.names else "front"]
    return cameras.renderer.render(camera, env.state.obs.pictures.link_poses, cameras.size).image


def _gymnasium_keeps_the_time() -> bool:
    """Whether the `gymnasium.make` that is building this env was given `max_episode_steps`.

    It tells the env nothing, and its wrapper cannot take back a truncation. Nor can the task's
    limit be registered in steps, since those depend on `task` and `ctrl_dt`.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code is not gymnasium.make.__code__:
        frame = frame.f_back
    if frame is None:
        return False
    limits = frame.f_locals["max_episode_steps"], frame.f_locals["env_spec"].max_episode_steps
    return limits != (None, None)


def _seed(seed: int | None, rng: np.random.Generator) -> int:
    """A given seed starts the same episodes as it does in `make`."""
    return int(rng.integers(2**62)) if seed is None else seed


def _step(env: Env, actions: Array, scaled: bool) -> State:
    if scaled and np.shape(actions)[1:] == env.action_space.shape:  # or `step` names the mistake
        actions = unscaled(env.action_space, np.asarray(actions))
    return env.step(actions)


def _figures(state: State) -> dict[str, Array]:
    terms = {f"reward/{name}": value for name, value in state.reward_terms.items()}
    return {"is_success": state.success, "task_reward": state.task_reward} | terms


class WorkbenchEnv(gymnasium.Env[Obs, Array]):
    """One env. `workbench` is the env that `make` returned.

    Args:
        task: As `make` takes it.
        render_mode: With "rgb_array", `render` gives a picture. Nothing is rendered until then.
        scaled_actions: Actions go from -1 to 1 between their bounds, and are not in SI units.
        options: Further keywords of `make`.
    """

    metadata = _METADATA

    def __init__(
        self,
        task: str | type[Task] = "reach",
        *,
        render_mode: str | None = None,
        scaled_actions: bool = False,
        **options: Any,
    ):
        self.workbench, observation, action = _open(task, 1, render_mode, scaled_actions, options)
        self.observation_space, self.action_space = observation, action
        self._scaled, self._truncates = scaled_actions, not _gymnasium_keeps_the_time()
        self.render_mode = render_mode
        self.metadata = _METADATA | {"render_fps": 1 / self.workbench.ctrl_dt}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Obs, Info]:
        super().reset(seed=seed)
        return _observed(self.workbench.reset(seed=_seed(seed, self.np_random)), 0), {}

    def render(self) -> Any:
        return _rendered(self.workbench)[0] if self.render_mode else None

    def step(self, action: Array) -> tuple[Obs, float, bool, bool, Info]:
        state = _step(self.workbench, np.asarray(action)[None], self._scaled)
        info = {name: value.item() for name, value in _figures(state).items()}
        ends = state.terminated.item(), state.truncated.item() and self._truncates
        return _observed(state, 0), state.reward.item(), *ends, info


class WorkbenchVectorEnv(VectorEnv):
    """A batch in one simulation. Arguments that are not listed are those of `WorkbenchEnv`.

    Args:
        autoreset_mode: Any of Gymnasium's.
        max_episode_steps: Takes the place of the task's time limit; -1 is none.
    """

    metadata = _METADATA

    def __init__(
        self,
        num_envs: int = 1,
        task: str | type[Task] = "reach",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        *,
        max_episode_steps: int | None = None,
        scaled_actions: bool = False,
        render_mode: str | None = None,
        **options: Any,
    ):
        if max_episode_steps not in (None, -1) and not (
            isinstance(max_episode_steps, int) and max_episode_steps > 0
        ):
            raise InputError(
                f"max_episode_steps must be a positive integer or -1, not {max_episode_steps!r}"
            )
        self._max_steps = np.inf if max_episode_steps == -1 else max_episode_steps
        self._scaled = scaled_actions
        try:
            self._mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = (mode.value for mode in AutoresetMode)
            raise unknown("autoreset mode", autoreset_mode, modes) from None
        self.workbench, observation, action = _open(
            task, num_envs, render_mode, scaled_actions, options
        )
        self.num_envs, self.render_mode = num_envs, render_mode
        rate = 1 / self.workbench.ctrl_dt
        self.metadata = _METADATA | {"autoreset_mode": self._mode, "render_fps": rate}
        self.single_observation_space, self.single_action_space = observation, action
        self.observation_space = batch_space(observation, num_envs)
        self.action_space = batch_space(action, num_envs)
        self._ended = np.zeros(num_envs, bool)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Obs, Info]:
        """`options["reset_mask"]` chooses the envs."""
        if not isinstance(seed, int | None):
            raise InputError(f"one integer seeds the whole batch, not {seed!r}")
        super().reset(seed=seed)
        mask = (options or {}).get("reset_mask")
        if mask is None:
            mask, seed = np.ones(self.num_envs, bool), _seed(seed, self.np_random)
        self._ended = self._ended & ~mask
        return _observed(self.workbench.reset(mask, seed)), {}

    def render(self) -> Any:
        return tuple(_rendered(self.workbench)) if self.render_mode else None

    def step(self, actions: Array) -> tuple[Obs, Array, Array, Array, Info]:
        state = _step(self.workbench, actions, self._scaled)
        late = state.truncated
        if self._max_steps:
            late = self.workbench.memory["steps"] >= self._max_steps
        # Under NEXT_STEP, an env that ended last time spends this step on its reset.
        live = ~self._ended
        terminated, truncated = state.terminated & live, late & live
        done, shown = terminated | truncated, state
        info = _masked({name: value * live for name, value in _figures(state).items()}, live)
        if self._mode is AutoresetMode.NEXT_STEP:
            if self._ended.any():
                shown = self.workbench.reset(self._ended)
            self._ended = done
        elif self._mode is AutoresetMode.SAME_STEP and done.any():
            final_obs = np.full(self.num_envs, None)
            for index in np.flatnonzero(done):
                final_obs[index] = _observed(state, int(index))
            final = {"final_obs": final_obs, "final_info": _masked(_figures(state), done)}
            info = _masked(_figures(state), ~done) | _masked(final, done)
            shown = self.workbench.reset(done)
        return _observed(shown), state.reward * live, terminated, truncated, info


def _masked(values: Info, mask: Array) -> Info:
    """Gymnasium's vector infos say under `_name` which envs have `name`."""
    return values | {f"_{name}": mask.copy() for name in values}


for _task in ("reach", "push", "lift", "shelf"):
    gymnasium.register(
        f"MotrixWorkbench/{_task.title()}-v0",
        entry_point=f"{__name__}:WorkbenchEnv",
        vector_entry_point=f"{__name__}:WorkbenchVectorEnv",
        kwargs={"task": _task},
    )
