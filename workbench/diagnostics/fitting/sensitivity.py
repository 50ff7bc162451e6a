"""How a simulated motion would change with each unknown.

Finite differences would take a world for each unknown. Instead, the step that the engine took,

    inertia × acceleration = stiffness × (set-point − position) − damping × speed − friction − bias,

is differentiated along the one motion. How inertia and bias change with the state is left out, as
it is small beside the servos. That slows the search a little, and does not bias it.
"""

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.fitting.segments import Segments
from motrix_workbench.diagnostics.fitting.unknowns import (
    OF_A_JOINT,
    Unknowns,
    inertia_at,
    rigid_dynamics,
)
from motrix_workbench.diagnostics.following import LoggedJoints
from motrix_workbench.robots.tree import Tree

_POSE_EVERY = 0.2  # s, for the inertia


class Sensitivity:
    def __init__(self, segments: Segments, unknowns: Unknowns):
        self._segments, self._unknowns = segments, unknowns
        scene = segments.scene
        self._arms = LoggedJoints(scene, scene.joints.names)
        # Friction is soft: a joint that it holds feels mass × (acceleration + rate × speed).
        described = Tree(scene.robot.world).joints
        softness = [described[name].friction_damping for name in scene.joints.names]
        impedance, self._rate = np.array([(s.impedance, s.damping) for s in softness], np.float32).T
        self._rate /= impedance.clip(0.95)
        at_zero = np.array([scene.model.compute_init_dof_pos()], np.float32)
        self._links = inertia_at(scene, at_zero)[0] - np.diag(scene.joints.nominal.armature)
        self._firmness = impedance / (1 - impedance)

    def __call__(self, coordinates: Array, dof_pos: Array, dof_vel: Array) -> Array:
        """(segments, samples, `scene.joints`, unknowns), for one candidate and its rollout."""
        scene, unknowns = self._segments.scene, self._unknowns
        values, dt = unknowns.values(coordinates).astype(np.float32), np.float32(scene.sim_dt)
        stiffness, damping, share, friction, armature = np.split(values[:-2], len(OF_A_JOINT))
        delay, payload = values[-2:]
        position, speeds = dof_pos[:-1, :, self._arms.pos_index], dof_vel[..., self._arms.vel_index]
        speed, acceleration = speeds[1:], np.diff(speeds, axis=0) / dt

        lags = self._targets(delay + np.array([-dt, 0, dt]) / 2) - position
        pulls, limit = stiffness * lags - damping * share * speed, scene.joints.nominal.force_limit
        unsaturated = np.abs(pulls[1]) < limit
        if_earlier, _, if_later = pulls.clip(-limit, limit)
        holding_mass = self._firmness / np.diag(np.linalg.inv(self._links + np.diag(armature)))
        holding = holding_mass * (acceleration + self._rate * speeds[:-1])
        held = np.abs(holding) < 0.99 * friction
        acting = np.where(unsaturated, 1, 1 - share)  # of the damping

        every = max(round(_POSE_EVERY / dt), 1)
        poses = dof_pos[:-1:every]
        inertia, load_inertia, load_weight = (
            part.reshape(*poses.shape[:2], *part.shape[1:])[np.arange(len(speed)) // every]
            for part in rigid_dynamics(scene, poses.reshape(-1, poses.shape[-1]))
        )
        pushes = np.concatenate(  # the torque of a unit of each unknown, in their order
            [
                unsaturated * lags[1],
                -acting * speed,
                ~unsaturated * damping * speed,
                ~held * -np.sign(holding),
                -acceleration - held * self._firmness * holding / holding_mass,
                (if_later - if_earlier) / dt,
                -(load_inertia @ acceleration[..., None])[..., 0] - load_weight,
            ],
            axis=-1,
        )
        springs, dampers = unsaturated * stiffness, acting * damping
        own = armature - scene.joints.nominal.armature + dt * dampers + held * holding_mass
        own += dt**2 * springs / 3  # which keeps this stable where a stiff servo chatters
        inertia += payload * load_inertia
        diagonal = np.arange(len(stiffness))
        inertia[..., diagonal, diagonal] += own
        dampers = dampers + held * holding_mass * self._rate
        path = _integrate(np.linalg.inv(inertia), springs, dampers, pushes, scene.sim_dt)
        return self._segments.sampled(path) * unknowns.slopes(coordinates).astype(np.float32)

    def _targets(self, delays: Array) -> Array:
        """Where each servo pulls its joint, (delays, steps, segments, joints)."""
        segments, joints = self._segments, self._segments.scene.joints
        sent, laws = segments.controls(delays).swapaxes(0, 1), joints.actuators
        ctrl = np.tile(segments.scene.home_ctrl, (*sent.shape[:-1], 1))
        ctrl[..., segments.joints.servos] = sent
        drivers = joints.drivers
        force = laws.gain[drivers] * ctrl[..., drivers].clip(*laws.ctrl_range[:, drivers])
        stiffness = laws.stiffness[drivers] * joints.gears
        return (force + laws.offset[drivers]) / np.where(stiffness, stiffness, np.inf)


def _integrate(mobility: Array, springs: Array, dampers: Array, pushes: Array, dt: float) -> Array:
    """The linear system's positions from rest, (steps + 1, segments, joints, unknowns)."""
    steps, segments, count = springs.shape
    own = len(OF_A_JOINT) * count
    rows = np.arange(pushes.shape[-1]) % count
    columns = np.append(np.arange(own), own + np.arange(2).repeat(count))
    path = np.zeros((steps + 1, segments, count, own + 2), np.float32)
    speed = np.zeros_like(path[0])
    springs, dampers = -springs[..., None], dampers[..., None]
    for step in range(steps):
        torque = springs[step] * path[step] - dampers[step] * speed
        torque[:, rows, columns] += pushes[step]
        speed += dt * mobility[step] @ torque
        path[step + 1] = path[step] + dt * speed
    return path
