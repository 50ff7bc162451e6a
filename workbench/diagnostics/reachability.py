"""Where on a plane the tool can go, found by solving IK for each cell."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from motrix_workbench.controllers import Solver, SolverSettings, rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.problem import firm_rows
from motrix_workbench.controllers.tunable import tunable
from motrix_workbench.diagnostics.views import Reachability
from motrix_workbench.envs import Env
from motrix_workbench.envs.sensing import offset_jacobian

CELLS = 48  # along each side
_CHUNK = 96  # cells at a time: one iteration on them takes about a millisecond
_ATTEMPTS, _ITERATIONS = 10, 25
_AROUND = [row * CELLS + column for row in (-1, 0, 1) for column in (-1, 0, 1)]
_PLANES = {"xy": (0, 0, 0, 1), "xz": (0.5**0.5, 0, 0, 0.5**0.5), "yz": (0.5, 0.5, 0.5, 0.5)}


@dataclass(kw_only=True)
class SliceSettings:
    plane: str = tunable("xz", "The plane of the reachability slice", choices=tuple(_PLANES))
    offset: float = tunable(0.0, "Of that plane from the base, along its normal", -1.5, 1.5, "m")
    keep_orientation: bool = tunable(True, "The tool must also be turned as it is now")


def survey(env: Env, settings: SliceSettings) -> Iterator[Reachability | None]:
    """Works in short steps, between ticks. It yields a view whenever there is a better one."""
    arm, quat = env.arms[0], np.array(_PLANES[settings.plane], float)
    axes, size = rotations.to_matrix(quat), 2.6 * arm.spec.reach
    normal = np.abs(axes[:, 2])
    centre = arm.spec.base_pose[:3] + settings.offset * normal
    ticks = size * ((np.arange(CELLS) + 0.5) / CELLS - 0.5)
    points = centre + np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2) @ axes.T[:2]

    weights = np.array(arm.solver.settings.weights) * np.repeat([1, settings.keep_orientation], 3)
    firm = firm_rows(tuple(weights))
    solver = Solver(
        replace(arm.limits, speed=np.full_like(arm.limits.speed, 0.5)),
        dt=1.0,
        settings=SolverSettings(weights=tuple(1.0 * firm), singularity_margin=0, posture_gain=0),
    )
    orientation, start = arm.truth.ee_quat_xyzw[0], arm.truth.joint_pos[0]
    low, high = (
        np.maximum(arm.limits.lower, start - np.pi),
        np.minimum(arm.limits.upper, start + np.pi),
    )

    def errors(joint_pos: Array, goals: Array) -> tuple[Array, Array]:
        pose, jacobian = env.kinematics.tool(arm.chain, joint_pos)
        lever = rotations.rotate(pose[:, 3:], np.array(env.tool.offset))
        error = rotations.pose_error(goals, orientation, pose[:, :3] + lever, pose[:, 3:])
        return error * firm, offset_jacobian(jacobian, lever)

    def seeds(attempt: int) -> tuple[Array, Array]:
        """The cells to try, and the joint positions to start each from."""
        solved = ~np.isnan(quality)
        if attempt == 0:
            return np.flatnonzero(~solved), np.tile(start, (len(points), 1))
        if attempt == 1:  # what cannot be reached from here may be reached another way round
            return np.flatnonzero(~solved), rng.uniform(
                0.8 * low + 0.2 * high, 0.2 * low + 0.8 * high, solutions.shape
            )
        # IK is local and leaves holes, so a neighbour's solution is the best start of all.
        neighbours = np.arange(len(points)) + rng.permutation(_AROUND)[:, None]
        neighbours = neighbours.clip(0, len(points) - 1)
        donors = np.take_along_axis(neighbours, solved[neighbours].argmax(axis=0)[None], 0)[0]
        return np.flatnonzero(~solved & solved[donors]), solutions[donors]

    rng, quality = np.random.default_rng(0), np.full(len(points), np.nan, np.float32)
    solutions = np.zeros((len(points), len(start)))
    view = Reachability(pose=np.r_[centre, quat], size=size, quality=quality, progress=0)
    for attempt in range(_ATTEMPTS):
        missing, starts = seeds(attempt)
        for first in range(0, len(missing), _CHUNK):
            cells = np.resize(missing[first : first + _CHUNK], _CHUNK)
            joint_pos = starts[cells]
            for _ in range(_ITERATIONS):
                error, jacobian = errors(joint_pos, points[cells])
                joint_pos = joint_pos + solver.solve(joint_pos, jacobian, error, joint_pos)[0]
                yield None
            error, jacobian = errors(joint_pos, points[cells])
            reached = np.abs(error).max(axis=1) < 0.2 * size / CELLS
            least = np.linalg.svd(jacobian[:, firm], compute_uv=False)[:, -1]
            quality[cells[reached]], solutions[cells[reached]] = least[reached], joint_pos[reached]
            progress = (attempt + first / len(missing)) / _ATTEMPTS
            yield replace(view, quality=quality.reshape(CELLS, CELLS).copy(), progress=progress)
    yield replace(view, quality=quality.reshape(CELLS, CELLS), progress=1.0)
