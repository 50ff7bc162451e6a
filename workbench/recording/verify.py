"""Building a recording's env again, and simulating its actions again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from motrix_workbench.envs import Env
from motrix_workbench.envs.factory import build
from motrix_workbench.envs.tasks import TASKS
from motrix_workbench.errors import InputError
from motrix_workbench.recording.format import Header
from motrix_workbench.recording.migration import Fitter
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
    # Version 1 has a digest that today's loader cannot make, so its joints are compared.
    if header.version == 1:
        _check_joints(recording, built)
    elif robot and built.scene.robot.sha256 != header.model_sha256:
        raise InputError(
            f"the model has changed: {recording.path} was made with {header.robot} of SHA-256 "
            f"{header.model_sha256[:12]}, and {robot} has {built.scene.robot.sha256[:12]}"
        )
    return built


def _check_joints(recording: Recording, env: Env) -> None:
    first = next(recording.moments())
    recorded = {s.name for s in first.signals if s.term.startswith("privileged.joint_pos")}
    joints = {f"privileged.joint_pos{a.suffix}.{name}" for a in env.arms for name in a.spec.joints}
    if not recorded <= joints or first.snapshot["dof_pos"].shape != env.sim.dof_pos.shape:
        raise InputError(
            f"the model has changed: {recording.path} has other joints than {env.scene.robot.path}"
        )


@dataclass(frozen=True)
class Agreement:
    steps: int  # that agreed, bit for bit
    difference: str = ""  # the first, if there is one


def verify(
    env: Env,
    moments: Iterable[Moment],
    trusted_controllers: Sequence[str] = (),
    header: Header | None = None,
) -> Agreement:
    """The first moment, and each edit, is restored; every other must follow from its action.

    `header` is the recording's, and is needed if another release wrote it.
    """
    steps, settings, fit = 0, None, Fitter(env, header or Header.of(env))
    for moment in moments:
        if moment.controller != env.controller:
            if moment.controller not in (*env.controllers, *trusted_controllers):
                raise InputError(
                    f"the recording used the controller {moment.controller}, which is code; "
                    "if you trust it, name it with --controller"
                )
            env.set_controller(moment.controller)
        first, fitted = settings is None, fit(moment)
        if fitted.settings is not settings:
            env.settings.update(settings := fitted.settings)
        if first or not moment.stepped:
            env.restore(fitted.snapshot)
            continue
        env.step(moment.snapshot["action"])
        if difference := _difference(env.snapshot(), fit.comparable(moment.snapshot)):
            tick = round(moment.time / env.ctrl_dt)
            return Agreement(steps, f"tick {tick} ({moment.time:.2f} s) differs: {difference}")
        steps += 1
    return Agreement(steps)


def _difference(simulated: dict[str, np.ndarray], recorded: dict[str, np.ndarray]) -> str:
    sizes = {}
    for name, rows in recorded.items():
        if name not in simulated or simulated[name].shape != rows.shape:
            return f"{name} is missing, or has another shape"
        if not np.array_equal(simulated[name], rows, equal_nan=True):
            unequal = simulated[name] != rows
            sizes[name] = np.abs(simulated[name][unequal].astype(float) - rows[unequal]).max()
    shown = sorted(sizes, key=lambda name: (not name.startswith("dof_"), name))[:3]
    return ", ".join(f"{name} by {sizes[name]:.3g}" for name in shown)
