"""Sends a log's commands to the file's own servos, in a batch of worlds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.log import Log
from motrix_workbench.errors import InputError
from motrix_workbench.robots.robot import Robot
from motrix_workbench.sim.joints import JointPhysics
from motrix_workbench.sim.scene import Scene
from motrix_workbench.sim.simulation import Simulation

_SPEED_SPAN = 0.04  # s over which the speed at a start is taken, as encoders are coarse


@dataclass(frozen=True)
class Followed:
    """`position` is (worlds, samples, joints), at the log's times and for its joints."""

    log: Log
    position: Array

    @property
    def error(self) -> Array:
        """Simulated less measured; NaN where a joint was not measured, or has no commands."""
        return np.where(self.log.commanded, self.position - self.log.position, np.nan)

    @property
    def rms(self) -> Array:
        """(worlds, joints); NaN for a joint without commands."""
        error = self.error
        counts = np.isfinite(error).sum(axis=1)
        return np.sqrt(np.nansum(error**2, axis=1) / np.where(counts, counts, np.nan))


def scene_for_logs(robot: Robot, sim_dt: float = 0.002) -> Scene:
    return Scene(robot.without_added_floor(), sim_dt, restorable=False)


def follow(
    scene: Scene,
    log: Log,
    physics: JointPhysics | None = None,
    payload: float | Array = 0.0,
    delay: float | Array = 0.0,
) -> Followed:
    """Simulate the log's commands, starting each stretch from the measured state.

    A joint without commands is sent its measured positions, and one that the log lacks stays home.

    Args:
        physics: Of `scene.joints`; its arrays are (joints,) or (worlds, joints).
        payload: kg at each tool point: one number, or (worlds,).
        delay: s from a command's time until the servo has it: one number, or (worlds,).
    """
    parts = follow_gradually(scene, log, physics, payload, delay)
    return Followed(log, np.concatenate([part for part in parts if part is not None], axis=1))


def follow_gradually(
    scene: Scene,
    log: Log,
    physics: JointPhysics | None = None,
    payload: float | Array = 0.0,
    delay: float | Array = 0.0,
    steps_at_once: int = 500,
) -> Iterator[Array | None]:
    """As `follow`, but yields the positions of the next samples after every so many steps.

    Between those it yields None after each step, as one with many contacts takes milliseconds.
    """
    physics = physics or scene.joints.nominal
    shapes = [np.shape(payload), np.shape(delay), *(x.shape[:-1] for x in vars(physics).values())]
    (worlds,) = np.broadcast_shapes((1,), *shapes)
    sim = Simulation(scene, worlds)
    sim.configure(physics, payload, off=frozenset())
    joints = LoggedJoints(scene, log.joints)
    joints.require_servos(log.commanded)
    delays = np.broadcast_to(delay, worlds)
    for stretch in log.stretches():
        yield from _follow_stretch(sim, joints, stretch, delays, steps_at_once)


class LoggedJoints:
    """Where a log's joints are in the engine's arrays, and which position servos move them."""

    def __init__(self, scene: Scene, names: tuple[str, ...]):
        self.scene, self.names = scene, names
        model, laws = scene.model, scene.joints.actuators
        handles = [model.joints[model.joint_names.index(name)] for name in names]
        self.pos_index = np.array([joint.dof_pos_index for joint in handles])
        self.vel_index = np.array([joint.dof_vel_index for joint in handles])
        self.servos = [i for i in laws.servos(names) if i < scene.joints.own_actuators]
        self._gears = laws.moments[self.vel_index][:, self.servos]  # (joints, servos)

    def require_servos(self, commanded: Array) -> None:
        for name, needed, gears in zip(self.names, commanded, self._gears, strict=True):
            if needed and name in self.scene.joints.names and not gears.any():
                raise InputError(
                    f"{self.scene.robot.path} has no position servo on {name}, so it cannot "
                    "follow the log's commands; give the joint a <position> actuator"
                )

    def ctrl(self, wanted: Array) -> Array:
        """(..., servos) for wanted positions (..., joints)."""
        laws, servos = self.scene.joints.actuators, self.servos
        lengths = wanted @ self._gears
        return (laws.stiffness[servos] * lengths - laws.offset[servos]) / laws.gain[servos]


def _follow_stretch(
    sim: Simulation, joints: LoggedJoints, log: Log, delays: Array, steps_at_once: int
) -> Iterator[Array | None]:
    scene, dt, start = sim.scene, sim.scene.sim_dt, log.time[0]
    dof_pos, dof_vel = scene.home_pos.copy(), np.zeros(scene.model.num_dof_vel)
    dof_pos[joints.pos_index] = log.filled[0]
    if later := min(int(np.searchsorted(log.time, start + _SPEED_SPAN)), len(log.time) - 1):
        dof_vel[joints.vel_index] = (log.filled[later] - log.filled[0]) / (log.time[later] - start)
    sim.set_state(dof_pos, dof_vel)

    steps = (log.time - start) / dt
    before = steps.astype(int)
    for first in range(0, before[-1] + 1, steps_at_once):
        count = min(steps_at_once, before[-1] + 1 - first)
        edges = start + dt * (first + np.arange(count + 1))
        states = [sim.dof_pos]
        for ctrl in joints.ctrl(set_points(log, edges, delays)):
            sim.ctrl[:, joints.servos] = ctrl
            sim.step()
            states.append(sim.dof_pos)
            yield None
        path = np.stack(states, axis=1)[..., joints.pos_index]
        samples = slice(*np.searchsorted(before, [first, first + count]))
        index, share = before[samples] - first, (steps[samples, None] % 1).astype(np.float32)
        yield path[:, index] * (1 - share) + path[:, index + 1] * share


def set_points(log: Log, edges: Array, delays: Array) -> Array:
    """(steps, worlds, joints): the mean command in each step, so any change of delay shows."""
    sent = edges[:, None] - delays
    inside = slice(*np.searchsorted(log.command_time, [sent.min(), sent.max()]))
    knots = np.concatenate([[sent.min()], log.command_time[inside], [sent.max()]])
    areas = np.cumsum(np.diff(knots)[:, None] * log.command_at(knots[:-1]), axis=0)
    near = slice(
        max(np.searchsorted(log.time, edges[0]) - 1, 0), np.searchsorted(log.time, edges[-1]) + 1
    )
    wanted = np.empty((len(edges) - 1, len(delays), len(log.joints)), np.float32)
    for joint, commanded in enumerate(log.commanded):
        if commanded:
            area = np.interp(sent, knots, np.append(0, areas[:, joint]))
            wanted[..., joint] = np.diff(area, axis=0) / np.diff(sent, axis=0)
        else:
            wanted[..., joint] = np.interp(edges[1:, None], log.time[near], log.filled[near, joint])
    return wanted
