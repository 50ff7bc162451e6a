"""What `play` and `bench` share."""

from motrix_workbench.deciders import Decider, make_decider
from motrix_workbench.deciders.mpc.settings import MpcSettings
from motrix_workbench.description import RunDescription
from motrix_workbench.envs import Env
from motrix_workbench.errors import InputError
from motrix_workbench.panels.cli.assembly import configure, open_env
from motrix_workbench.settings import Settings

_FOR_A_PERSON = ("teleop.", "loop.", "shove.", "trial.", "view.", "slice.")


def prepare(run: RunDescription, decider: str, num_envs: int) -> tuple[Env, Decider]:
    env, settings = open_env(run, num_envs), Settings()
    mpc = settings.add("mpc", MpcSettings())
    settings.include(env.settings)
    configure(run, env, settings, skip=_FOR_A_PERSON)
    return env, make_decider(decider, env, lockstep=True, mpc=mpc)


def episode_steps(env: Env, episodes: int, seconds: float | None) -> int:
    if episodes < 1:
        raise InputError(f"--episodes must be 1 or more, not {episodes}")
    if seconds is None:
        seconds = env.task.episode_seconds if env.task.episode_seconds < float("inf") else 10
    if not 0 < seconds <= 86_400:
        raise InputError(f"--seconds must be above 0 and at most a day, not {seconds}")
    return max(round(seconds / env.ctrl_dt), 1)
