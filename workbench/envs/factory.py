"""From names and files to an env."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from motrix_workbench import plugins
from motrix_workbench.description import IMAGE_SIZE, EnvDescription
from motrix_workbench.envs.actions import TASK_SPACES
from motrix_workbench.envs.env import Env
from motrix_workbench.envs.rig import Controller
from motrix_workbench.envs.task import Task
from motrix_workbench.envs.tasks import TASKS
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.robots.camera import Camera
from motrix_workbench.robots.load import load_robot
from motrix_workbench.robots.props import with_props
from motrix_workbench.robots.robot import Robot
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
    cameras: Sequence[str | Camera] = (),
    image_size: Sequence[int] = IMAGE_SIZE,
    xacro: Mapping[str, object] | None = None,
    mount: str | Path | None = None,
    scene: str | Path | None = None,
    fingers: str | Sequence[str] = (),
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
        controller: `ik`, `osc`, `joint`, `native`, an entry point, `file.py:Name`, or an
            `ActionTerm` class.
        robot: An MJCF or URDF file, or a Menagerie name. The default is our own arm.
        ee: The tool's site or link; several give several arms.
        packages: Folders for a URDF's `package://` names.
        xacro: The arguments of a xacro file, such as `{"ur_type": "ur5e"}`.
        mount: A gripper or tool for the flange, as `FILE`; or as `FILE:FRAME` for that frame.
        scene: A model file or a bare mesh to stand around the robot; `shelf` is our own.
        fingers: The joints of a gripper that is not found without them.
        cameras: What `obs.images` and `obs.depth` have: `front`, `wrist`, the names of the
            file's own cameras, or new `Camera`s.
        image_size: Their height and width, in pixels.
        action: What a task-space action is: a `twist`, an absolute `pose` or a `position`.
        settings: Values by the names in `env.settings.tunables`.
        exact: False saves one engine step in each control step, by taking the Jacobian, inertia
            and bias from the last substep. Rollouts and training can afford that.
        sense_contacts: Lets `env.sim.contacts()` give contact points.
    """
    cameras = [cameras] if isinstance(cameras, str | Camera) else cameras
    description = EnvDescription(
        env=name,
        robot=None if robot is None else str(robot),
        ee=[ee] if isinstance(ee, str) else list(ee or ()),
        packages={package: str(folder) for package, folder in (packages or {}).items()},
        xacro={argument: str(value) for argument, value in (xacro or {}).items()},
        mount=None if mount is None else str(mount),
        scene=None if scene is None else str(scene),
        fingers=[fingers] if isinstance(fingers, str) else list(fingers),
        cameras=[camera.name if isinstance(camera, Camera) else camera for camera in cameras],
        added_cameras=[camera for camera in cameras if isinstance(camera, Camera)],
        image_size=image_size,
        seed=seed,
        ctrl_dt=ctrl_dt,
        sim_dt=sim_dt,
    )
    env = build(
        description, num_envs, controller, action, exact=exact, sense_contacts=sense_contacts
    )
    if settings:
        env.configure(dict(settings))
    return env


def build(
    description: EnvDescription,
    num_envs: int = 1,
    controller: Controller = "ik",
    action: str = "twist",
    *,
    exact: bool = True,
    sense_contacts: bool = False,
) -> Env:
    """The env that is described. The other arguments are those of `make`."""
    name, ctrl_dt, sim_dt = description.env, description.ctrl_dt, description.sim_dt
    if not 1 <= num_envs <= MAX_ENVS:
        raise InputError(f"num_envs must be from 1 to {MAX_ENVS}, not {num_envs}")
    if not (0 < sim_dt <= ctrl_dt <= 1 and abs(ctrl_dt / sim_dt - round(ctrl_dt / sim_dt)) < 1e-6):
        raise InputError(f"ctrl_dt ({ctrl_dt}) must be a multiple of sim_dt ({sim_dt}), up to 1 s")
    if description.seed < 0:
        raise InputError(f"the seed must not be negative, as {description.seed} is")
    if not 0 <= (description.episode or 0) < 2**62:
        raise InputError(f"episodes are counted from 0, so there is no {description.episode}")
    if action not in TASK_SPACES:
        raise unknown("action", action, TASK_SPACES)
    if controller in ("joint", "native") and action != "twist":
        raise InputError(f"the {controller} controller has an action of its own, not a {action}")

    prefix, colon, _ = str(name).partition(":")
    if colon and prefix in plugins.installed("bridge"):
        env = plugins.resolve("bridge", prefix, {})(
            description, num_envs, controller, action, exact=exact, sense_contacts=sense_contacts
        )
        return _with_cameras(env, description)

    made = plugins.resolve("env", name, TASKS) if isinstance(name, str) else name
    if not (isinstance(made, type) and issubclass(made, Task | Env)):
        raise InputError(f"the env {name} must be a subclass of Task or of Env")
    env_type, task = (made, made.task_type) if issubclass(made, Env) else (Env, made)
    model = load_described(description)
    if props := task.props(model):
        model = with_props(model, props)
    env = env_type(
        Scene(model, sim_dt, sense_contacts=sense_contacts),
        task,
        name=name if isinstance(name, str) else name.__name__,
        num_envs=num_envs,
        controller=controller,
        action=action,
        seed=description.seed,
        ctrl_dt=ctrl_dt,
        exact=exact,
    )
    if description.episode:
        env.indices = env.indices + description.episode
        env.start_over(description.seed)
    env.description = description
    return _with_cameras(env, description)


def _with_cameras(env: Env, description: EnvDescription) -> Env:
    for camera in description.added_cameras:
        env.cameras.add(camera)
    env.cameras.choose(description.cameras, description.image_size)
    if description.cameras:
        env.refresh()
    return env


def load_described(description: EnvDescription, *, need_arm: bool = True) -> Robot:
    """Its robot, with the mounted tool and the scene, but without the task's objects."""
    return load_robot(
        description.robot,
        description.ee,
        packages=description.packages,
        xacro=description.xacro,
        mount=description.mount,
        scene=description.scene,
        fingers=description.fingers,
        need_arm=need_arm,
    )
