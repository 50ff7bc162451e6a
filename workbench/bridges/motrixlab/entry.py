"""What `make` finds, by entry point, for a name that starts with `motrixlab:`."""

from dataclasses import replace

from motrix_workbench.bridges.motrixlab import OUR_TASKS
from motrix_workbench.description import EnvDescription
from motrix_workbench.envs import Env
from motrix_workbench.envs.factory import build
from motrix_workbench.envs.rig import Controller
from motrix_workbench.errors import InputError


def build_env(
    description: EnvDescription, num_envs: int, controller: Controller, action: str, **options: bool
) -> Env:
    name = str(description.env)
    if name in OUR_TASKS:
        ours = replace(description, env=OUR_TASKS[name])
        return build(ours, num_envs, controller, action, **options)
    from motrix_workbench.bridges.motrixlab.opening import open_env  # needs the extra

    model = (description.robot, description.xacro, description.mount, description.scene)
    if any(model) or description.fingers or action != "twist":
        raise InputError(f"{name} has its own robot and its own action")
    env = open_env(name, num_envs, controller, description.seed, description.ee, **options)
    env.description = description
    return env
