"""Building a recording's env again, and simulating its actions again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from motrix_workbench.envs import Env
from motrix_workbench.envs.factory import build
from motrix_workbench.envs.tasks import TASKS
from motrix_workbench.errors import InputError
from motrix_workbench.recording.moment import Moment
from motrix_workbench.recording.reader import Recording
from motrix_workbench.robots.sources import runs_code


def rebuild(
    recording: Recording,
    *,
    env: str | None = None,
    robot: str | None = None,
    packages: Mapping[str, str] | None = None,
) -> Env:
    """Code that is not ours runs only if the caller names it: the file's word is not enough."""
    header = recording.header
    if not env and header.env not in TASKS:
        raise InputError(
            f"{recording.path} was made with the env {header.env}, which is code; "
            "if you trust it, name it with --env"
        )
    if robot is None and (robot := header.robot):
        beside = recording.path.parent / Path(robot).name
        robot = str(beside) if beside.is_file() and not Path(robot).is_file() else robot
        if Path(robot).name != robot and not Path(robot).is_file():
            raise InputError(f"{recording.path} needs the model {robot}; give it with --robot")
        if runs_code(robot):
            raise InputError(
                f"{recording.path} was made with {robot}, and xacro files can run code; "
                "if you trust it, name it with --robot"
            )
    described = replace(
        header, env=env or header.env, robot=robot, packages=packages or header.packages
    )
    built = build(described, sense_contacts=True)
    # Our own arm may get new looks in a release; a change in its physics shows in `verify`.
    if robot and built.scene.robot.sha256 != header.model_sha256:
        raise InputError(
            f"the model has changed: {recording.path} was made with {header.robot} of SHA-256 "
            f"{header.model_sha256[:12]}, and {robot} has {built.scene.robot.sha256[:12]}"
        )
    return built


@dataclass(frozen=True)
class Verdict:
    steps: int  # that agreed, bit for bit
    difference: str = ""  # the first, if there is one


def verify(env: Env, moments: Iterable[Moment], trusted_controllers: Sequence[str] = ()) -> Verdict:
    """The first moment, and each edit, is restored; every other must follow from its action."""
    steps, settings = 0, None
    for moment in moments:
        if moment.controller != env.controller:
            if moment.controller not in (*env.controllers, *trusted_controllers):
                raise InputError(
                    f"the recording used the controller {moment.controller}, which is code; "
                    "if you trust it, name it with --controller"
                )
            env.set_controller(moment.controller)
        first = settings is None
        if moment.settings is not settings:
            env.settings.update(settings := moment.settings)
        if first or not moment.stepped:
            env.restore(moment.snapshot)
            continue
        env.step(moment.snapshot["action"])
        if difference := _difference(env.snapshot(), moment.snapshot):
            tick = round(moment.time / env.ctrl_dt)
            return Verdict(steps, f"tick {tick} ({moment.time:.2f} s) differs: {difference}")
        steps += 1
    return Verdict(steps)


def _difference(simulated: dict[str, np.ndarray], recorded: dict[str, np.ndarray]) -> str:
    sizes = {}
    for name, rows in recorded.items():
        if name not in simulated or simulated[name].shape != rows.shape:
            return f"{name} is missing, or has another shape"
        if not np.array_equal(simulated[name], rows):
            sizes[name] = np.abs(simulated[name].astype(float) - rows).max()
    shown = sorted(sizes, key=lambda name: (not name.startswith("dof_"), name))[:3]
    return ", ".join(f"{name} by {sizes[name]:.3g}" for name in shown)
