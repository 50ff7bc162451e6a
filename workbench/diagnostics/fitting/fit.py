"""The whole job: fit three quarters of the logs, and keep the file only if the rest agrees."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.description import EnvDescription
from motrix_workbench.diagnostics.fitting.estimate import Estimate, Progress, estimate
from motrix_workbench.diagnostics.fitting.segments import Segments, cut
from motrix_workbench.diagnostics.fitting.stages import FIRM
from motrix_workbench.diagnostics.fitting.unknowns import Unknowns
from motrix_workbench.diagnostics.following import scene_for_logs
from motrix_workbench.diagnostics.log import Log
from motrix_workbench.envs.factory import load_described
from motrix_workbench.errors import InputError, SimulationError
from motrix_workbench.robots import frames
from motrix_workbench.robots.rewrite import Changes, JointChange, rewrite
from motrix_workbench.robots.robot import Robot
from motrix_workbench.sim.kinematics import Kinematics

_HELD_OUT = 4  # one segment in so many
_SEARCH = 0.9  # of the time


@dataclass(frozen=True, kw_only=True)
class Fit:
    """`before` and `after` are RMS errors on the held-out data, for each of `estimate.joints`."""

    estimate: Estimate
    before: tuple[float, ...]
    after: tuple[float, ...]
    sliders: tuple[str, ...]  # the joints whose unit is m
    fitted_seconds: float
    held_out_seconds: float
    out: Path | None  # None if nothing was written, as it was no better


def split(logs: Sequence[Log]) -> tuple[list[Log], list[Log]]:
    """Segments to fit, and segments to judge by."""
    for log in logs:
        if not log.commanded.any():
            raise InputError(
                f"{log.name} has no commands, so there is nothing to simulate; "
                "name them with --command or --command-topic"
            )
        if log.joints != logs[0].joints or (log.commanded != logs[0].commanded).any():
            raise InputError(
                f"{log.name} and {logs[0].name} must have the same joints and commands"
            )
    parts = cut(logs)
    return [part for i, part in enumerate(parts) if i % _HELD_OUT != 2], parts[2::_HELD_OUT]


def fit(
    description: EnvDescription,
    logs: Sequence[Log],
    out: Path,
    payload: bool = False,
    progress: Progress = lambda _: None,
) -> Fit:
    """Fit the described robot to logs, and write it to `out` if that follows them better.

    Args:
        payload: Also find a mass at each tool point.
        progress: Is told the share that is done, from 0 to 1.
    """
    robot = load_described(description)
    if out.exists() and any(file.exists() and out.samefile(file) for file in robot.files):
        raise InputError(f"{out} is one of the robot's own files; give --out another name")
    fitted, held_out = split(logs)
    try:
        tempfile.TemporaryFile(dir=out.parent).close()  # a refusal must not wait for the search
        found = estimate(robot, fitted, payload, lambda done: progress(_SEARCH * done))
        changes = _changes(robot, found, logs)
        files = rewrite(robot, description.packages, description.xacro, changes, out)
        # Beside `out`, so that it finds its meshes alike.
        with tempfile.NamedTemporaryFile(dir=out.parent, prefix=".", suffix=".xml") as trial:
            trial.write(model := files.pop(out))
            trial.flush()
            for path, mesh in files.items():
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(mesh)
            tools = [arm.name for arm in robot.arms]
            written = load_described(replace(description, robot=trial.name, xacro={}, ee=tools))
        before, after = (_errors(each, held_out, found.joints) for each in (robot, written))
        better = np.mean(after**2) < np.mean(before**2)
        if better:
            out.write_bytes(model)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None
    progress(1.0)
    return Fit(
        estimate=found,
        before=tuple(before.tolist()),
        after=tuple(after.tolist()),
        sliders=tuple(arm.joints[i] for arm in robot.arms for i in np.flatnonzero(~arm.hinge)),
        fitted_seconds=_seconds(fitted),
        held_out_seconds=_seconds(held_out),
        out=out if better else None,
    )


def _seconds(parts: Sequence[Log]) -> float:
    return float(sum(part.time[-1] - part.time[0] for part in parts))


def _errors(robot: Robot, parts: Sequence[Log], joints: Sequence[str]) -> Array:
    """Of a robot just as its file has it, contacts included. Infinite if it diverges."""
    scene = scene_for_logs(robot)
    segments, unknowns = Segments(scene, parts), Unknowns(scene)
    try:
        rollout = segments.run(unknowns.candidates(np.zeros((1, len(unknowns.kinds)))))
    except SimulationError:
        return np.full(len(joints), np.inf)
    columns = [parts[0].joints.index(name) for name in joints]
    compared = np.isfinite(segments.measured[..., columns])
    squares = np.where(compared, segments.errors(rollout)[0][..., columns] ** 2, 0).sum(axis=(0, 1))
    return np.nan_to_num(np.sqrt(squares / compared.sum(axis=(0, 1)).clip(1)), nan=np.inf)


def _changes(robot: Robot, found: Estimate, logs: Sequence[Log]) -> Changes:
    scene, physics = scene_for_logs(robot), found.best.physics
    joints, changed, loads = scene.joints, {}, {}
    for name in found.joints:
        i = joints.names.index(name)
        changed[name] = JointChange(
            servo=joints.actuators.names[joints.drivers[i]],
            stiffness_factor=physics.servo_stiffness[0, i] / joints.nominal.servo_stiffness[i],
            servo_damping=physics.servo_damping[0, i] / joints.gears[i] ** 2,
            damping=physics.damping[0, i],
            friction=physics.friction[0, i],
            armature=physics.armature[0, i],
            friction_impedance=FIRM if found.firm_friction else None,
        )
    if payload := found.best.payload.item():
        # It goes on the last joint's link, since a mounted tool is no part of the file.
        poses = Kinematics(scene).link_poses(scene.home_pos[None])[0]
        for chain in scene.chains:
            link, pose = scene.link_names[chain.hand_links[0]], poses[chain.hand_links[0]]
            tool = frames.to_parent(poses[chain.tool_link], chain.arm.tool_offset[:3])
            loads[link] = payload, rotations.rotate(rotations.conjugate(pose[3:]), tool - pose[:3])
    names = ", ".join(ascii(log.name) for log in logs)
    comment = f"{robot.path.name!a}, fitted by motrix-workbench to {names}"
    later = found.best.delay.item() - scene.delay
    return Changes(joints=changed, later=later, loads=loads, comment=comment)
