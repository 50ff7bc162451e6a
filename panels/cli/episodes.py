"""What `play` and `bench` share."""

from dataclasses import asdict
from typing import Any

from motrix_workbench import presets
from motrix_workbench.deciders import Decider, make_decider
from motrix_workbench.deciders.mpc.settings import MpcSettings
from motrix_workbench.envs import Env
from motrix_workbench.errors import InputError
from motrix_workbench.panels.cli.assembly import apply_preset, open_env
from motrix_workbench.panels.cli.options import RunOptions
from motrix_workbench.settings import Settings

_FOR_A_PERSON = ("teleop.", "loop.", "shove.", "trial.", "view.", "slice.")


def prepare(run: RunOptions, decider: str, controller: str, num_envs: int) -> tuple[Env, Decider]:
    options: dict[str, Any] = asdict(run) | {"controller": [controller], "num_envs": num_envs}
    env = open_env(**{k: v for k, v in options.items() if k not in ("decider", "config")})
    settings = Settings()
    mpc = settings.add("mpc", MpcSettings())
    if run.config:
        settings.include(env.settings)
        apply_preset(presets.load(run.config), env, settings, skip=_FOR_A_PERSON)
    return env, make_decider(decider, env, lockstep=True, mpc=mpc)


def episode_steps(env: Env, episodes: int, seconds: float | None) -> int:
    if episodes < 1:
        raise InputError(f"--episodes must be 1 or more, not {episodes}")
    if seconds is None:
        seconds = env.task.episode_seconds if env.task.episode_seconds < float("inf") else 10
    if not 0 < seconds <= 86_400:
        raise InputError(f"--seconds must be above 0 and at most a day, not {seconds}")
    return max(round(seconds / env.ctrl_dt), 1)
