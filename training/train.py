# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = [
#     "motrix-workbench[gym]",
#     "stable-baselines3>=2.7,<3",
#     "torch>=2.6,<2.14",
# ]
#
# [tool.uv.sources]
# motrix-workbench = { path = ".." }
# ///
"""Train a policy with PPO on a task's own reward, and write it as ONNX.

    uv run training/train.py lift --out assets/policies/lift.onnx

The policy learns only the action axes that its recipe lists, and the others are zero. It trains
at coarser time steps than it runs at, and from the start states of starts.py. The file's metadata
says how it was made.
"""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import facing
import numpy as np
import onnx
import torch
import tyro
from gymnasium.spaces import Box
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecMonitor, VecNormalize
from starts import ScatteredLift, ScatteredPush, ScatteredReach

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import Task, make
from motrix_workbench.gym import WorkbenchVectorEnv
from motrix_workbench.sim.threads import use_threads

NUM_ENVS, PHASES = 256, 8
CTRL_DT, SIM_DT = 0.06, 0.015  # s, in training


@dataclass(frozen=True)
class Recipe:
    task: type[Task]
    terms: tuple[str, ...]  # none depends on the robot's joints, so other arms can run the policy
    axes: dict[str, float]  # the action axes to learn, each with its largest value
    steps: int
    gamma: float
    facing: bool = False  # learn in the frame of facing.py


_MOVE = {"vx": 0.4, "vy": 0.4, "vz": 0.4}
_OBJECT = (*facing.TERMS, "grip", "grip_target")
RECIPES = {
    "reach": Recipe(ScatteredReach, ("tool_to_goal",), _MOVE, 400_000, 0.85),
    "push": Recipe(
        ScatteredPush,
        _OBJECT,
        dict.fromkeys(_MOVE, 0.3) | {"grip": 1.0},
        4_000_000,
        0.96,
        facing=True,
    ),
    "lift": Recipe(ScatteredLift, _OBJECT, _MOVE | {"wz": 1.5, "grip": 1.0}, 2_000_000, 0.95),
}


class Batch(VecEnv):
    """Our Gymnasium VectorEnv, cut down to a recipe, in the form that stable-baselines3 takes."""

    def __init__(self, recipe: Recipe, seed: int):
        self.envs = WorkbenchVectorEnv(
            NUM_ENVS, recipe.task, "SameStep", ctrl_dt=CTRL_DT, sim_dt=SIM_DT, exact=False
        )
        self.envs.reset(seed=seed)
        env, self.facing = self.envs.workbench, recipe.facing
        # If all episodes ran in step, each update would see one phase and forget the others.
        length = round(env.task.episode_seconds / env.ctrl_dt)
        env.memory["steps"] = np.arange(NUM_ENVS) % PHASES * length // PHASES
        slices = env.policy_layout.slices
        self.columns = np.r_[tuple(slices[name] for name in recipe.terms)]
        self.to_action = np.zeros((len(recipe.axes), *env.action_space.shape), np.float32)
        for row, (name, largest) in enumerate(recipe.axes.items()):
            self.to_action[row, env.action_space.names.index(name)] = largest
        observations = Box(-np.inf, np.inf, self.columns.shape)
        super().__init__(NUM_ENVS, observations, Box(-1, 1, (len(recipe.axes),)))

    def reset(self) -> Array:
        return self._observed(self.envs.workbench.state.obs.policy)

    def _observed(self, obs: Array) -> Array:
        chosen = obs[:, self.columns]
        return facing.observed(torch.tensor(chosen)).numpy() if self.facing else chosen

    def step_async(self, actions: Array) -> None:
        self._actions = actions @ self.to_action
        if self.facing:
            obs = self.envs.workbench.state.obs.policy[:, self.columns]
            self._actions = facing.in_world(torch.tensor(self._actions), torch.tensor(obs)).numpy()

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        obs, reward, terminated, truncated, info = self.envs.step(self._actions)
        done, infos = terminated | truncated, [{} for _ in obs]
        for i in np.flatnonzero(done):
            infos[i] = {
                "terminal_observation": self._observed(info["final_obs"][i][None])[0],
                "TimeLimit.truncated": not terminated[i],
                "is_success": info["final_info"]["is_success"][i],
            }
        return self._observed(obs), reward, done, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, attr_name)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        self.envs.close()

    def _unsupported(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("the envs of a batch are not separate objects")

    set_attr = env_method = _unsupported


class Deployed(torch.nn.Module):
    """From raw observations to the mean action in the env's units."""

    def __init__(self, model: PPO, envs: VecNormalize):
        super().__init__()
        self.net = torch.nn.Sequential(
            model.policy.mlp_extractor.policy_net, model.policy.action_net
        )
        self.mean = torch.tensor(envs.obs_rms.mean).float()
        self.spread = torch.tensor(envs.obs_rms.var + envs.epsilon).sqrt().float()
        self.clip, self.to_action = envs.clip_obs, torch.tensor(envs.unwrapped.to_action)
        self.facing = envs.unwrapped.facing

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        seen = facing.observed(obs) if self.facing else obs
        normalised = ((seen - self.mean) / self.spread).clamp(-self.clip, self.clip)
        actions = self.net(normalised).clamp(-1, 1) @ self.to_action
        return facing.in_world(actions, obs) if self.facing else actions


def commit() -> str:
    """Of the checkout that this file is in, with `-dirty` if that has changes."""
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.check_output(describe, cwd=Path(__file__).parent, text=True).strip()


def export(policy: Deployed, task: str, origin: dict[str, str], out: Path) -> None:
    batch = {0: "batch"}
    torch.onnx.export(
        policy,
        (policy.mean[None],),
        out,
        input_names=["obs"],
        output_names=["actions"],
        dynamic_axes={"obs": batch, "actions": batch},
        opset_version=17,
        dynamo=False,
    )
    env, graph = make(task), onnx.load(out)
    terms = [[name, len(env.terms[name].labels)] for name in RECIPES[task].terms]
    contract = {
        "env": task,
        "observation_terms": json.dumps(terms),
        "action_kind": env.action_space.kind,
        "action_names": json.dumps(env.action_space.names),
        "action_meaning": env.action_space.meaning,
        "ctrl_dt": str(env.ctrl_dt),
    }
    onnx.helper.set_model_props(graph, contract | origin)
    onnx.save(graph, out)


def train(
    task: Literal["reach", "push", "lift"],
    /,
    out: Path,
    steps: int | None = None,
    seed: int = 0,
    threads: int = 1,
) -> None:
    """Train a policy with PPO.

    Args:
        out: The ONNX file to write.
        steps: Env steps to train for, instead of the recipe's.
    """
    use_threads(threads)
    torch.set_num_threads(threads)
    out.parent.mkdir(parents=True, exist_ok=True)
    recipe, source = RECIPES[task], commit()
    envs = VecNormalize(VecMonitor(Batch(recipe, seed)), gamma=recipe.gamma)
    model = PPO(
        "MlpPolicy",
        envs,
        learning_rate=lambda left: 1e-3 * max(left, 0.05),
        n_steps=16,
        batch_size=512,
        n_epochs=5,
        gamma=recipe.gamma,
        gae_lambda=0.9,
        policy_kwargs={"net_arch": [128, 128], "activation_fn": torch.nn.ELU, "log_std_init": -0.7},
        stats_window_size=NUM_ENVS,
        seed=seed,
        device="cpu",
        verbose=1,
    )
    model.learn(steps or recipe.steps, log_interval=25)
    origin = {
        "trained_seed": str(seed),
        "trained_steps": str(model.num_timesteps),
        "trained_commit": source,
        "trained_ctrl_dt": str(CTRL_DT),
        "trained_sim_dt": str(SIM_DT),
    }
    export(Deployed(model, envs), task, origin, out)


if __name__ == "__main__":
    tyro.cli(train)
