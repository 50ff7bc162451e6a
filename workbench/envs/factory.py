"""From names and files to an env."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from motrix_workbench import plugins
from motrix_workbench.bridges import motrixlab
from motrix_workbench.envs.actions import TASK_SPACES
from motrix_workbench.envs.env import Controller, Env
from motrix_workbench.envs.task import Task
from motrix_workbench.envs.tasks import TASKS
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.robots.load import load_robot
from motrix_workbench.robots.props import with_props
from motrix_workbench.settings import Value
from motrix_workbench.sim.scene import Scene

MAX_ENVS = 100_000


def make(
    name: str | type[Task] | type[Env] = "reach",
    num_envs: int = 1,
    controller: Controller = "ik",
    seed: int = 0,
    *,
    robot: str | Path | None = None,
    ee: str | Sequence[str] | None = None,
    packages: Mapping[str, Path] | None = None,
    action: str = "twist",
    settings: Mapping[str, Value] | None = None,
    ctrl_dt: float = 0.02,
    sim_dt: float = 0.002,
    exact: bool = True,
    sense_contacts: bool = False,
) -> Env:
    """Build an env that is ready to step.

    Args:
        name: A built-in task, an entry point, `file.py:Name`, a subclass of `Task` or `Env`, or
            `motrixlab:NAME`, which keeps its own robot, action and time steps.
        controller: `ik`, `osc`, `joint`, an entry point, `file.py:Name`, or an `ActionTerm` class.
        robot: An MJCF or URDF file, or a Menagerie name. The default is our own arm.
        ee: The tool's site or link; several give several arms.
        packages: Folders for a URDF's `package://` names.
        action: What a task-space action is: a `twist`, an absolute `pose` or a `position`.
        settings: Values by the names in `env.settings.tunables`.
        exact: False saves one engine step in each control step, by taking the Jacobian, inertia
            and bias from the last substep. Rollouts and training can afford that.
        sense_contacts: Lets `env.sim.contacts()` give contact points.
    """
    if not 1 <= num_envs <= MAX_ENVS:
        raise InputError(f"num_envs must be from 1 to {MAX_ENVS}, not {num_envs}")
    if not (0 < sim_dt <= ctrl_dt <= 1 and abs(ctrl_dt / sim_dt - round(ctrl_dt / sim_dt)) < 1e-6):
        raise InputError(f"ctrl_dt ({ctrl_dt}) must be a multiple of sim_dt ({sim_dt}), up to 1 s")
    if seed < 0:
        raise InputError(f"the seed must not be negative, as {seed} is")
    if action not in TASK_SPACES:
        raise unknown("action", action, TASK_SPACES)
    if controller == "joint" and action != "twist":
        raise InputError(f"the joint controller takes joint positions, not a {action}")

    name = motrixlab.OUR_TASKS.get(name, name) if isinstance(name, str) else name
    tools = [ee] if isinstance(ee, str) else list(ee or ())
    source = {"name": name, "robot": robot, "ee": tools, "packages": dict(packages or {})}
    if isinstance(name, str) and name.startswith(motrixlab.PREFIX):
        from motrix_workbench.bridges.motrixlab.opening import open_env

        if robot or action != "twist":
            raise InputError(f"{name} has its own robot and its own action")
        foreign = open_env(
            name, num_envs, controller, seed, tools, exact=exact, sense_contacts=sense_contacts
        )
        foreign.source = source
        foreign.configure(dict(settings or {}))
        return foreign

    made = plugins.resolve("env", name, TASKS) if isinstance(name, str) else name
    if not (isinstance(made, type) and issubclass(made, Task | Env)):
        raise InputError(f"the env {name} must be a subclass of Task or of Env")
    env_type, task = (made, made.task_type) if issubclass(made, Env) else (Env, made)
    model = load_robot(robot, tools, packages=packages or {})
    if props := task.props(model):
        model = with_props(model, props)
    env = env_type(
        Scene(model, sim_dt, sense_contacts=sense_contacts),
        task,
        name=name if isinstance(name, str) else name.__name__,
        num_envs=num_envs,
        controller=controller,
        action=action,
        seed=seed,
        ctrl_dt=ctrl_dt,
        exact=exact,
    )
    env.source = source
    if settings:
        env.configure(dict(settings))
    return env
