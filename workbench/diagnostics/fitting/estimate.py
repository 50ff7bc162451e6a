"""From segments of logs to values with intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.fitting.segments import SIM_DT
from motrix_workbench.diagnostics.fitting.stages import Stages, fitting_scene
from motrix_workbench.diagnostics.fitting.uncertainty import Uncertainty
from motrix_workbench.diagnostics.fitting.unknowns import Candidates, Unknowns
from motrix_workbench.diagnostics.following import LoggedJoints
from motrix_workbench.diagnostics.log import Log
from motrix_workbench.errors import InputError
from motrix_workbench.robots.robot import Robot
from motrix_workbench.sim.scene import Scene

_LEAST_MOTION = 0.01  # rad or m

Progress = Callable[[float], None]  # takes the share that is done
# Pinned down; changed, but with a wide interval; left as the file has it, for one of three reasons.
Verdict = Literal["fitted", "loose", "unknown", "never moved", "not logged"]


@dataclass(frozen=True, kw_only=True)
class Value:
    kind: str  # one of `OF_A_JOINT` or `OF_THE_ROBOT`
    joint: str  # empty for the robot's
    stated: float  # by the file
    value: float
    interval: tuple[float, float] | None  # three standard deviations; None if nothing is known
    verdict: Verdict


@dataclass(frozen=True, kw_only=True)
class Estimate:
    joints: tuple[str, ...]  # that were fitted
    values: tuple[Value, ...]
    best: Candidates  # just one
    firm_friction: bool  # the joints' friction needs the impedance `FIRM`


def estimate(
    robot: Robot, parts: Sequence[Log], payload: bool = False, progress: Progress = lambda _: None
) -> Estimate:
    """Fit a robot to parts of logs, as `segments.cut` gives them. Contact is not simulated."""
    scene = fitting_scene(robot, SIM_DT)
    (joints, moved), unknowns = _commanded_joints(scene, parts), Unknowns(scene)
    wanted = (unknowns.kinds != "payload") | payload
    sought = wanted & np.isin(unknowns.joints, [*joints, ""])
    done = 0.0

    def stepped() -> None:
        nonlocal done
        progress(done := done + (1 - done) / 12)  # how many steps it takes is not known

    stages = Stages(robot, parts, unknowns, sought, joints, moved, stepped)
    point = stages.best()
    uncertainty = Uncertainty(point, sought)
    if stages.valley:
        uncertainty.widen(stages.valley.low, stages.valley.high)
    at, kept = stages.plainer(point, uncertainty)
    progress(1.0)

    known = np.isin(unknowns.joints, [*moved, ""])
    at = at * known
    found = unknowns.values(at)
    blur = unknowns.inertia_of_step(found, point.search.segments.scene.sim_dt)
    low = np.minimum(unknowns.values(uncertainty.low) - blur, found).clip(0)
    high = np.maximum(unknowns.values(uncertainty.high) + blur, found)
    cases = {
        "never moved": ~known & sought,
        "not logged": ~sought,
        "unknown": kept,
        "loose": uncertainty.loose,
    }
    verdicts = np.select(list(cases.values()), list(cases), "fitted")
    values = tuple(
        Value(
            kind=str(unknowns.kinds[i]),
            joint=str(unknowns.joints[i]),
            stated=float(unknowns.stated[i]),
            value=float(found[i]),
            interval=(float(low[i]), float(high[i])) if known[i] else None,
            verdict=verdicts[i].item(),
        )
        for i in np.flatnonzero(wanted & ~unknowns.doubts)
    )
    best = unknowns.candidates(at[None])
    return Estimate(joints=moved, values=values, best=best, firm_friction=stages.firm)


def _commanded_joints(scene: Scene, parts: Sequence[Log]) -> tuple[list[str], tuple[str, ...]]:
    """The arms' joints that have commands, and those of them that were told to move, and did."""
    names, commanded = parts[0].joints, parts[0].commanded
    LoggedJoints(scene, names).require_servos(commanded)

    def spread(rows: list[Array]) -> Array:
        return np.ptp(np.concatenate(rows), axis=0)

    told = spread([part.command_at(part.time) for part in parts]) > _LEAST_MOTION / 2
    moved = spread([part.filled for part in parts]) > _LEAST_MOTION
    with_servos = np.array(scene.joints.names)[scene.joints.nominal.servo_stiffness > 0]
    usable = commanded & np.isin(names, with_servos)
    if not (usable & told & moved).any():
        raise InputError("no joint of an arm follows a moving command, so there is nothing to fit")
    return list(compress(names, usable)), tuple(compress(names, usable & told & moved))
