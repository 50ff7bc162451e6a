"""Our tasks as DirectEnvs, for MotrixLab's trainer."""

from dataclasses import field
from typing import Any

import numpy as np

from motrix_workbench import assets
from motrix_workbench.bridges.motrixlab import internals
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import make
from motrix_workbench.envs.tasks import TASKS

# isort: split
# These come after `internals`, which answers a missing or different MotrixLab.
from gymnasium.spaces import Box
from motrix_env_core import ObsSpace, SceneCfg, SimCfg, configclass, registry
from motrix_env_core.array.env import ArrayEnvState, FinalObs, NpObs
from motrix_env_core.direct.env import DirectEnv, DirectEnvCfg


@configclass
class WorkbenchEnvCfg(DirectEnvCfg):
    """The fields from `task` on are arguments of `make`. The task builds its own scene."""

    scene: SceneCfg = SceneCfg(file=str(assets.ROBOT))
    sim: SimCfg = SimCfg(dt=0.002)
    ctrl_dt: float = 0.02
    task: str = "reach"
    controller: str = "ik"
    robot: str | None = None
    ee: str | None = None
    seed: int | None = None  # by default from numpy's global generator, as in MotrixLab's own tasks
    settings: dict[str, Any] = field(default_factory=dict)


class WorkbenchEnv(DirectEnv):
    """`workbench` is the env that `make` returned. Its `value` group goes to the critic."""

    def __init__(self, cfg: WorkbenchEnvCfg, num_envs: int = 1, backend: str | None = None):
        super().__init__(cfg, num_envs, backend)
        self.workbench = env = make(
            cfg.task,
            num_envs,
            cfg.controller,
            int(np.random.randint(2**31)) if cfg.seed is None else cfg.seed,
            robot=cfg.robot,
            ee=cfg.ee,
            settings=cfg.settings,
            ctrl_dt=cfg.ctrl_dt,
            sim_dt=cfg.sim.dt,
        )
        internals.show_instead(self, env.sim)
        space, flat = env.action_space, Box(-np.inf, np.inf, (env.policy_layout.size,))
        self._actions_box = Box(space.low.astype(np.float32), space.high.astype(np.float32))
        self._observations_box = ObsSpace(policy=flat, value=flat)

    @property
    def action_space(self) -> Box:
        return self._actions_box

    @property
    def observation_space(self) -> ObsSpace:
        return self._observations_box

    def apply_action(self, actions: Array, state: ArrayEnvState) -> ArrayEnvState:
        self._actions = actions
        return state

    def physics_step(self) -> None:
        self.workbench.step(self._actions)

    def compute_transition(self, state: ArrayEnvState) -> ArrayEnvState:
        ours = self.workbench.state
        return state.replace(
            reward=ours.reward.copy(),  # MotrixLab clears these two in place
            terminated=ours.terminated.copy(),
            reward_terms=dict(ours.reward_terms),
            metrics={"success": ours.success},
        )

    def reset(self, env_ids: Array) -> None:
        self.workbench.reset(env_ids)

    def compute_observation(self, state: ArrayEnvState) -> ArrayEnvState:
        obs = self.workbench.state.obs
        return state.replace(obs=NpObs(obs.policy, obs.value))

    def _capture_final_obs(self, env_ids: Array) -> FinalObs:
        obs = self.workbench.state.obs
        return FinalObs(env_ids, NpObs(obs.policy[env_ids], obs.value[env_ids]))


def register_task(name: str, task: str, **fields: Any) -> None:
    """Register a task, as `make` names it, with other fields of `WorkbenchEnvCfg`."""
    if task in TASKS and np.isfinite(seconds := TASKS[task].episode_seconds):
        fields.setdefault("max_episode_seconds", seconds)

    def config() -> WorkbenchEnvCfg:
        return WorkbenchEnvCfg(task=task, **fields)

    config.__doc__ = f"The workbench's {task} task."
    registry.register_env_config(name, config)
    registry.register_env(name, WorkbenchEnv)
