"""From segments of logs to values with intervals."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.fitting.search import SIM_DT, Point, Search
from motrix_workbench.diagnostics.fitting.segments import Segments
from motrix_workbench.diagnostics.fitting.uncertainty import Uncertainty
from motrix_workbench.diagnostics.fitting.unknowns import Candidates, Unknowns
from motrix_workbench.diagnostics.following import LoggedJoints, scene_for_logs
from motrix_workbench.diagnostics.log import Log
from motrix_workbench.errors import InputError, SimulationError
from motrix_workbench.robots.robot import Robot
from motrix_workbench.robots.tree import Tree
from motrix_workbench.sim.scene import Scene

FIRM = 0.999  # the impedance of friction that holds a joint still; MJCF's own 0.9 lets it creep
_CLEARLY = 0.15  # the share of the squared errors by which one model is clearly the better
_ROUGH_DTS = (0.01, 0.005)  # s; most of the search takes the longest that is stable
_WILD = 100.0  # rad/s or m/s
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
    sought = free = wanted & np.isin(unknowns.joints, [*joints, ""])
    done = 0.0

    def search(sim_dt: float, firm: bool, every: int = 1) -> Search:
        scene = fitting_scene(robot, sim_dt, joints if firm else ())
        return Search(Segments(scene, parts[::every]), unknowns, joints, moved)

    def descend(point: Point, steps: int, until: float) -> Point:
        def stepped() -> None:
            nonlocal done
            progress(done := done + (until - done) / 4)  # how many steps it takes is not known

        return point.search.descend(point, free, steps, stepped)

    rough = next((dt for dt in _ROUGH_DTS if _is_stable(search(dt, False, every=5))), SIM_DT)
    # Firm friction comes first, since friction that creeps can pass for damping.
    point = search(rough, firm=True).point(search(rough, firm=True, every=5).scan())
    point = descend(point, steps=8, until=0.5)
    as_stated = search(rough, firm=False).point(point.coordinates)
    costs = [each.search.outlook(each, free, point.independent) for each in (point, as_stated)]
    firm = bool(costs[0] < costs[1] - _CLEARLY * point.independent.sum())
    point = descend(search(SIM_DT, firm).point(point.coordinates), steps=12, until=0.9)

    uncertainty = Uncertainty(point, free)
    if (kept := uncertainty.needless()).any():
        free = free & ~kept & (unknowns.kinds != "delay")
        plainer = descend(point.search.point(uncertainty.without(kept)), steps=4, until=1.0)
        loss = plainer.cost(point.independent) - point.cost(point.independent)
        if loss < _CLEARLY * point.independent.sum():
            point = plainer
        else:  # they mattered after all
            kept[:] = False
    progress(1.0)

    known = np.isin(unknowns.joints, [*moved, ""])
    at = point.coordinates * known
    found = unknowns.values(at)
    blur = unknowns.inertia_of_step(found, SIM_DT)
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
        for i in np.flatnonzero(wanted)
    )
    best = unknowns.candidates(at[None])
    return Estimate(joints=moved, values=values, best=best, firm_friction=firm)


def fitting_scene(robot: Robot, sim_dt: float, firm: Sequence[str] = ()) -> Scene:
    world = robot.world.deepcopy()
    world.simulate_option.disable_contacts = True
    joints = Tree(world).joints
    for name in firm:
        friction = joints[name].friction_damping
        friction.impedance = FIRM
        joints[name].friction_damping = friction
    return scene_for_logs(replace(robot, world=world), sim_dt)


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


def _is_stable(search: Search) -> bool:
    with suppress(SimulationError):
        as_stated = search.point(np.zeros(len(search.unknowns.kinds)))
        return bool((np.abs(as_stated.dof_vel) < _WILD).all())
    return False
