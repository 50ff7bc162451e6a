"""How far the simulation is from a log, worked out a little at a time."""

import time
from collections.abc import Iterator

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.following import follow_gradually, scene_for_logs
from motrix_workbench.diagnostics.log import Log
from motrix_workbench.diagnostics.measured import MeasuredJoints
from motrix_workbench.diagnostics.views import Miss
from motrix_workbench.envs import Env
from motrix_workbench.errors import SimulationError
from motrix_workbench.sim.scene import Scene

# A long log is simulated in pieces, so that any part of it can be shown soon. Each piece starts
# from the measured state a little earlier, which a servo forgets in that time.
PIECE, _LEAD_IN = 120.0, 5.0  # s
_STEPS_AT_ONCE = 100
_FARTHEST = 1e4  # rad or m


class Comparison:
    """Of a log with commands, under the plant settings that the env has now. Call `advance`.

    It takes over the scene and the memory of an `earlier` one: the engine never frees a scene,
    and new pages for a long log would delay a tick.

    Attributes:
        simulated: (samples, joints), NaN where it has not come yet.
    """

    def __init__(self, env: Env, log: Log, earlier: "Comparison | None" = None):
        robot, sim_dt = env.scene.robot, env.scene.sim_dt
        self.scene: Scene = earlier.scene if earlier else scene_for_logs(robot, sim_dt)
        self.log, self._joints = log, MeasuredJoints(env, log.joints)
        self._joints.require_servos(log.commanded)
        self.simulated: Array = earlier.simulated if earlier else np.empty_like(log.position)
        self.simulated.fill(np.nan)
        self._plant = env.sim.physics, env.sim.payload, float(env.settings["plant.delay"])
        starts = np.unique(log.time.searchsorted(np.arange(0, log.time[-1], PIECE))).tolist()
        self._pieces = {
            start: self._simulate(start, stop)
            for start, stop in zip(starts, [*starts[1:], len(log.time)], strict=True)
        }
        self._done = 0
        # For each joint, then each tool's distance and turn
        columns = len(log.joints) + 2 * len(env.arms)
        self._squares, self._counts, self._worst, self._worst_at = np.zeros((4, columns))

    @property
    def progress(self) -> float:
        return self._done / len(self.log.time)

    def advance(self, near: float = 0.0, until: float = 0.0) -> bool:
        """Work first around that time of the log. False when all is done.

        It takes one step at least, and stops at `until`, a time of `perf_counter`.
        """
        while self._pieces:
            start = min(self._pieces, key=lambda at: abs(self.log.time[at] + PIECE / 2 - near))
            for _ in self._pieces[start]:
                if time.perf_counter() >= until:
                    return True
            del self._pieces[start]
        return False

    def misses(self) -> tuple[Miss, ...]:
        """So far: of each joint that has commands, and of each tool's position and orientation."""
        arms = [arm.spec for arm in self._joints.env.arms]
        of_arms = self._joints.scene.joints.names
        rows = [
            (name, "joint" if name in of_arms else "finger", unit)
            for name, unit in zip(self.log.joints, self._joints.units, strict=True)
        ]
        for arm in arms:
            rows += [(arm.name, "position", "m"), (arm.name, "orientation", "rad")]
        rms = np.sqrt(self._squares / np.maximum(self._counts, 1))
        figures = np.column_stack([rms, self._worst, self._worst_at]).tolist()
        return tuple(
            Miss(*row, *numbers)  # type: ignore[arg-type]
            for row, numbers, count in zip(rows, figures, self._counts, strict=True)
            if count
        )

    def _simulate(self, start: int, stop: int) -> Iterator[None]:
        log = self.log
        at = int(log.time.searchsorted(log.time[start] - _LEAD_IN))
        part = log.part(at, stop)
        for worlds in follow_gradually(self.scene, part, *self._plant, _STEPS_AT_ONCE):
            if worlds is None:
                yield
                continue
            (position,) = worlds
            if not (np.abs(position) < _FARTHEST).all():
                raise SimulationError(f"the simulation diverged at {log.time[at]:.1f} s")
            first, at = max(at, start), at + len(position)
            if at > first:
                self._take(slice(first, at), position[first - at :])

    def _take(self, rows: slice, position: Array) -> None:
        log, trace = self.log, self._joints.trace
        self.simulated[rows] = position
        self._done += len(position)
        of_joints = np.where(log.commanded, position - log.position[rows], np.nan)
        of_tools = trace(position).tool_errors(trace(log.filled[rows]))
        sizes = np.linalg.norm(of_tools.reshape(len(position), -1, 3), axis=2)
        errors = np.abs(np.hstack([of_joints, sizes]))
        self._counts += np.isfinite(errors).sum(axis=0)
        errors = np.nan_to_num(errors)
        self._squares += (errors**2).sum(axis=0)
        worse = errors.max(axis=0) > self._worst
        self._worst[worse] = errors.max(axis=0)[worse]
        self._worst_at[worse] = log.time[rows][errors.argmax(axis=0)[worse]]
