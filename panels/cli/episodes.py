"""What `play` and `bench` share."""

from motrix_workbench.deciders import Decider, make_decider
from motrix_workbench.deciders.mpc.settings import MpcSettings
from motrix_workbench.description import RunDescription
from motrix_workbench.envs import Env
from motrix_workbench.errors import InputError
from motrix_workbench.panels.cli.assembly import configure, open_env
from motrix_workbench.settings import Settings

_FOR_A_PERSON = ("teleop.", "loop.", "shove.", "trial.", "view.", "slice.")


def open_settings(run: RunDescription, num_envs: int = 1) -> tuple[Env, Settings]:
    """The env, and its settings together with the planner's."""
    env, settings = open_env(run, num_envs), Settings()
    settings.add("mpc", MpcSettings())
    settings.include(env.settings)
    configure(run, env, settings, skip=_FOR_A_PERSON)
    return env, settings


def open_decider(name: str, env: Env, settings: Settings) -> Decider:
    return make_decider(name, env, lockstep=True, mpc=settings.add("mpc", MpcSettings()))


def episode_steps(env: Env, episodes: int, seconds: float | None) -> int:
    if episodes < 1:
        raise InputError(f"--episodes must be 1 or more, not {episodes}")
    if seconds is None:
        seconds = env.task.episode_seconds if env.task.episode_seconds < float("inf") else 10
    if not 0 < seconds <= 86_400:
        raise InputError(f"--seconds must be above 0 and at most a day, not {seconds}")
    return max(round(seconds / env.ctrl_dt), 1)
