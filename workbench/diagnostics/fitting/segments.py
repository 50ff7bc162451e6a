"""Logs cut into short segments, which are simulated side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.fitting.unknowns import Candidates
from motrix_workbench.diagnostics.following import LoggedJoints, set_points
from motrix_workbench.diagnostics.log import Log
from motrix_workbench.errors import InputError
from motrix_workbench.sim.joints import JointPhysics
from motrix_workbench.sim.scene import Scene
from motrix_workbench.sim.simulation import Simulation

SIM_DT = 0.002  # s, at which the values are meant to hold
_WANTED, _FEWEST, _MOST = 40, 8, 64  # segments
_SHORTEST, _LONGEST = 0.6, 3.0  # s
_LEAD_IN = 0.2  # s in which the error of a measured start dies down; they are not compared
_MOST_SAMPLES = 150  # of a segment
_SPEED_SPAN = 0.02  # s to each side, over which the speed at a start is taken


def cut(logs: Sequence[Log]) -> list[Log]:
    """Parts of about one length. Of long logs, those in which the joints move the most."""
    stretches = [stretch for log in logs for stretch in log.stretches()]
    spans = np.array([stretch.time[-1] - stretch.time[0] for stretch in stretches])
    typical = np.quantile(spans, 0.25, weights=spans + 1e-9, method="inverted_cdf")
    length = np.clip(min(spans.sum() / _WANTED, typical), _SHORTEST, _LONGEST)
    parts = []
    for stretch, span in zip(stretches, spans, strict=True):
        times = stretch.time[0] + length * np.arange(int(span / length + 1e-6) + 1)
        ends = np.searchsorted(stretch.time, times).tolist()
        parts += [stretch.part(a, b) for a, b in pairwise(ends) if b - a > 3]
    if len(parts) < _FEWEST:
        raise InputError(
            f"the logs are too short to fit: it takes {_FEWEST} parts of {_SHORTEST} s without a "
            f"gap, each of 4 samples or more, and they have {len(parts)}"
        )
    if len(parts) <= _MOST:
        return parts
    # Each joint counts alike, so one that moves only briefly has its parts kept.
    motion = np.array([part.filled.var(axis=0) for part in parts])
    shares = (motion / (motion.sum(axis=0) + 1e-12)).max(axis=1)
    return [parts[index] for index in np.sort(np.argsort(-shares)[:_MOST])]


@dataclass(frozen=True)
class Rollout:
    """Of all of the engine's coordinates, (steps + 1, candidates, segments, ...)."""

    dof_pos: Array
    dof_vel: Array


class Segments:
    """Each starts from the measured state. `measured` is (segments, samples, the log's joints),
    with NaN for what is not compared.

    The engine limits the force that a servo has at the end of a step, which is smooth, as a real
    arm is. With `abrupt_limits` it limits the force at the start, as MuJoCo does.
    """

    def __init__(self, scene: Scene, parts: Sequence[Log], abrupt_limits: bool = False):
        self.scene, self.parts, self.abrupt_limits = scene, parts, abrupt_limits
        self.joints = joints = LoggedJoints(scene, parts[0].joints)
        # A long step acts as if servos had less damping, by their stiffness times `lead`.
        self.lead = (scene.sim_dt - SIM_DT) / 2
        self._dof_pos = np.tile(scene.home_pos, (len(parts), 1))
        self._dof_vel = np.zeros((len(parts), scene.model.num_dof_vel), np.float32)
        samples = min(max(len(part.time) for part in parts), _MOST_SAMPLES)
        self.measured = np.full((len(parts), samples, len(joints.names)), np.nan, np.float32)
        steps, self._starts = np.zeros((len(parts), samples)), []
        for row, part in enumerate(parts):
            time, position = part.time, part.filled
            middle = min(int(np.searchsorted(time, time[0] + _SPEED_SPAN)), (len(time) - 1) // 2)
            speed = (position[2 * middle] - position[0]) / (time[2 * middle] - time[0])
            self._starts.append(time[middle])
            self._dof_pos[row, joints.pos_index] = position[middle]
            self._dof_vel[row, joints.vel_index] = speed
            later = np.flatnonzero(time >= time[middle] + _LEAD_IN)
            kept = later[:: len(later) // (samples + 1) + 1][:samples]
            self.measured[row, : len(kept)] = part.position[kept]
            steps[row, : len(kept)] = (time[kept] - time[middle]) / scene.sim_dt
        self._before, self._between = steps.astype(int), (steps % 1).astype(np.float32)
        self.steps = int(self._before.max()) + 1

    def controls(self, delays: Array) -> Array:
        """(steps, delays, segments, servos)."""
        edges = self.scene.sim_dt * np.arange(self.steps + 1)
        pairs = zip(self.parts, self._starts, strict=True)
        wanted = [set_points(part, start + edges, delays) for part, start in pairs]
        return self.joints.ctrl(np.stack(wanted, axis=2))

    def run(self, candidates: Candidates) -> Rollout:
        """Every candidate on every segment, as one batch of worlds."""
        count, segments = len(candidates.delay), len(self.parts)
        sim = Simulation(self.scene, count * segments)
        physics = {
            name: values.repeat(segments, axis=0) if values.ndim == 2 else values
            for name, values in vars(candidates.physics).items()
        }
        physics["servo_damping"] = physics["servo_damping"] + physics["servo_stiffness"] * self.lead
        sim.configure(JointPhysics(**physics), candidates.payload.repeat(segments), frozenset())
        sim.relimited = self.abrupt_limits  # which clips each force before the step
        sim.set_state(np.tile(self._dof_pos, (count, 1)), np.tile(self._dof_vel, (count, 1)))
        positions, velocities = [sim.dof_pos], [sim.dof_vel]
        for ctrl in self.controls(candidates.delay).reshape(self.steps, sim.num_worlds, -1):
            sim.ctrl[:, self.joints.servos] = ctrl
            sim.step()
            positions.append(sim.dof_pos)
            velocities.append(sim.dof_vel)
        shape = (self.steps + 1, count, segments, -1)
        return Rollout(np.reshape(positions, shape), np.reshape(velocities, shape))

    def sampled(self, path: Array) -> Array:
        """From (steps + 1, segments, joints, columns) to (segments, samples, joints, columns)."""
        rows, between = np.arange(len(self.parts))[:, None], self._between[..., None, None]
        return path[self._before, rows] * (1 - between) + path[self._before + 1, rows] * between

    def errors(self, rollout: Rollout) -> Array:
        """Simulated less measured, (candidates, segments, samples, joints)."""
        path = np.moveaxis(rollout.dof_pos[..., self.joints.pos_index], 1, -1)
        return np.moveaxis(self.sampled(path), -1, 0) - self.measured
