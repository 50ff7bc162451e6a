"""From a name to a decider. Each kind's libraries are imported only when it is asked for."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Any

from motrix_workbench import assets, plugins
from motrix_workbench.deciders import exports
from motrix_workbench.deciders.base import Decider, Hold
from motrix_workbench.envs import Env
from motrix_workbench.errors import InputError

if TYPE_CHECKING:
    from motrix_workbench.deciders.mpc.settings import MpcSettings

BUILT_IN = ("teleop", "policy", "mpc", "hold")
PREVIEW = "mpc"  # its plans can be shown while another decides
PRELOADED = "policy"  # importing onnxruntime holds up several ticks: better at once than in motion
_FILES = ("FILE.onnx", "FILE.mcap", "FILE.csv", "RUN_DIRECTORY", "lerobot:FOLDER", "ws://HOST:PORT")


def shipped_policy(env: Env) -> Path:
    return assets.FOLDER / "policies" / f"{env.name}.onnx"


def unavailable(env: Env) -> dict[str, str]:
    """Why a built-in decider cannot run this env."""
    reasons = {}
    if Path(env.name).name != env.name or not shipped_policy(env).is_file():
        reasons["policy"] = f"no policy ships for {env.name}; pass --decider FILE.onnx"
    if not env.task.rewards:
        reasons["mpc"] = f"{env.name} has no reward to plan for"
    return reasons | {name: why for name, why in env.unavailable.items() if name in BUILT_IN}


def make_decider(
    spec: str, env: Env, *, lockstep: bool = True, mpc: "MpcSettings | None" = None
) -> Decider:
    """`policy`, `mpc`, `hold`, a file, `file.py:Name` or an entry point. This may take a while.

    In lock-step, MPC and chunked policies are waited for, so that they are never late.
    """
    if reason := unavailable(env).get(spec):
        raise InputError(reason)
    suffix = Path(spec).suffix.lower()
    if spec == "teleop":
        raise InputError("teleop needs a person; it runs in `motrix-workbench view`")
    if spec == "mpc":
        from motrix_workbench.deciders.mpc import Mpc

        planner = Mpc(env, lockstep=lockstep, seed=env.seed, settings=mpc)
        planner.wait_ready()
        return planner
    if spec.startswith("lerobot:"):
        from motrix_workbench.deciders.chunks.checkpoint import open_checkpoint

        folder = Path(spec.removeprefix("lerobot:")).expanduser()
        return open_checkpoint(folder, env, lockstep=lockstep)
    if spec.startswith(("ws://", "wss://")):
        from motrix_workbench.deciders.chunks.openpi import open_server

        return open_server(spec, env, lockstep=lockstep)
    if spec not in BUILT_IN and exports.is_export(Path(spec)):
        spec, suffix = str(exports.find_onnx(Path(spec), env)), ".onnx"
    if spec == "policy" or suffix == ".onnx":
        from motrix_workbench.deciders.policy import open_policy

        path = shipped_policy(env) if spec == "policy" else Path(spec)
        return open_policy(path, env, lockstep=lockstep)
    if suffix == ".csv":
        from motrix_workbench.deciders.trajectory import Trajectory

        return Trajectory(Path(spec), env)
    if suffix == ".mcap":
        from motrix_workbench.deciders.replay import Replay

        return Replay(Path(spec), env)
    made = plugins.resolve("decider", spec, dict.fromkeys((*BUILT_IN, *_FILES), Hold))
    return _instance(spec, made, env)


def _instance(spec: str, made: Any, env: Env) -> Decider:
    if isinstance(made, type) or inspect.isfunction(made):
        parameters = list(inspect.signature(made).parameters.values())
        wants_env = parameters and (
            parameters[0].name == "env" or parameters[0].default is inspect.Parameter.empty
        )
        try:
            made = made(env) if wants_env else made()
        except (Exception, SystemExit) as error:
            raise plugins.PluginError(f"{spec} failed to start: {error!r}") from error
    if not isinstance(made, Decider):
        raise InputError(f"{spec} is no decider: it needs reset(env_ids) and act(obs)")
    return made
