"""Building a recording's env again, and simulating its actions again."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from motrix_workbench.description import EnvDescription
from motrix_workbench.envs import Env
from motrix_workbench.envs.factory import build
from motrix_workbench.envs.tasks import TASKS
from motrix_workbench.errors import InputError
from motrix_workbench.recording.format import Header
from motrix_workbench.recording.migration import Fitter
from motrix_workbench.recording.moment import Moment
from motrix_workbench.recording.reader import Recording
from motrix_workbench.robots.sources import locate_scene, runs_code, split_mount

_PLAIN = re.compile(r"[\w .+-]*")  # an argument that can be neither code nor the path of some


def rebuild(
    recording: Recording, named: EnvDescription | None = None, *, env: str | None = None
) -> Env:
    """Code that is not ours runs only if the caller names it: the file's word is not enough.

    The model files, packages and xacro arguments of `named` replace those of the recording.
    """
    named = named or EnvDescription()
    header = recording.header
    if not env and header.env not in TASKS:
        raise InputError(
            f"{recording.path} was made with the env {header.env}, which is code; "
            "if you trust it, name it with --env"
        )
    for name, value in header.xacro.items():
        if name not in named.xacro and not _PLAIN.fullmatch(value):
            raise InputError(
                f"{recording.path} gives xacro the argument {name}={value}, which could run code; "
                "if you trust it, give it with --xacro"
            )
    file, frame = split_mount(header.mount or "")
    mount = named.mount or _trusted(recording, file, "--mount")
    if mount and frame and split_mount(mount)[1] is None:
        mount = f"{mount}:{frame}"
    described = replace(
        header,
        env=env or header.env,
        robot=named.robot or _trusted(recording, header.robot, "--robot"),
        mount=mount,
        scene=named.scene or _trusted(recording, header.scene, "--scene"),
        packages=named.packages or header.packages,
        xacro={**header.xacro, **named.xacro},
    )
    models = ", ".join(filter(None, [described.robot, described.mount, described.scene]))
    built = build(described, sense_contacts=True)
    # Our own arm may get new looks in a release; a change in its physics shows in `verify`.
    # Version 1 has a digest that today's loader cannot make, so its joints are compared.
    if header.version == 1:
        _check_joints(recording, built)
    elif models and built.scene.robot.sha256 != header.model_sha256:
        raise InputError(
            f"the model has changed: {recording.path} was made with one of SHA-256 "
            f"{header.model_sha256[:12]}, and {models} has {built.scene.robot.sha256[:12]}"
        )
    return built


def _trusted(recording: Recording, model: str | None, flag: str) -> str | None:
    """Where a model that the recording names is now, if opening it runs no code."""
    if not model:
        return None
    beside = recording.path.parent / Path(model).name
    model = str(beside) if beside.is_file() and not Path(model).is_file() else model
    if Path(model).name != model and not Path(model).is_file():
        raise InputError(f"{recording.path} needs the model {model}; give it with {flag}")
    if runs_code(locate_scene(model) if flag == "--scene" else model):
        raise InputError(
            f"{recording.path} was made with {model}, and xacro files can run code; "
            f"if you trust it, name it with {flag}"
        )
    return model


def _check_joints(recording: Recording, env: Env) -> None:
    first = next(recording.moments())
    recorded = {s.name for s in first.signals if s.term.startswith("privileged.joint_pos")}
    joints = {
        f"privileged.joint_pos{arm.suffix}.{name}"
        for arm in env.arms
        for name in arm.spec.joints + arm.spec.passive_joints
    }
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
        difference = "the action has other columns"
        if moment.snapshot["action"].shape[1:] == env.action_space.shape:
            env.step(moment.snapshot["action"])
            difference = _difference(env.snapshot(), fit.comparable(moment.snapshot))
        if difference:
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
