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
    OF_THE_ROBOT,
    Unknowns,
    rigid_dynamics,
)
from motrix_workbench.diagnostics.following import LoggedJoints
from motrix_workbench.robots.tree import Tree

_POSE_EVERY = 0.2  # s, for the inertia
_STABLE = 1.8  # the most of a change of speed that damping may take back in a step
_JUMP_WIDTH = 0.25  # of a force limit, to each side
_EARLY = 0.04  # s by which a unit of `early_turn` turns friction sooner


class Sensitivity:
    def __init__(self, segments: Segments, unknowns: Unknowns):
        self._segments, self._unknowns = segments, unknowns
        scene = segments.scene
        self._arms = LoggedJoints(scene, scene.joints.names)
        described = Tree(scene.robot.world).joints
        softness = [described[name].friction_damping for name in scene.joints.names]
        impedance, damping = np.array([(s.impedance, s.damping) for s in softness], np.float32).T
        self._firmness, self._rate = impedance / (1 - impedance), damping / impedance

    def __call__(self, coordinates: Array, dof_pos: Array, dof_vel: Array) -> Array:
        """(segments, samples, `scene.joints`, unknowns), for one candidate and its rollout."""
        segments, scene, unknowns = self._segments, self._segments.scene, self._unknowns
        values, dt = unknowns.values(coordinates).astype(np.float32), np.float32(scene.sim_dt)
        stiffness, damping, share, friction, armature = unknowns.of_joints(values)
        delay, payload = values[-2:]
        position, speeds = dof_pos[:-1, :, self._arms.pos_index], dof_vel[..., self._arms.vel_index]
        speed, acceleration = speeds[1:], np.diff(speeds, axis=0) / dt

        lags = self._targets(delay + np.array([-dt, 0, dt]) / 2) - position
        servo_damping = damping * share + stiffness * segments.lead
        judged_at = speeds[:-1] if segments.abrupt_limits else speed
        pulls = stiffness * lags - servo_damping * judged_at
        limit = scene.joints.nominal.force_limit
        unsaturated = np.abs(pulls[1]) < limit
        if_earlier, _, if_later = pulls.clip(-limit, limit)
        of_damping = dt * (damping * (1 - share) + unsaturated * servo_damping)

        inertia, load_inertia, load_weight = self._dynamics(dof_pos[:-1])
        inertia += payload * load_inertia
        diagonal = np.arange(len(stiffness))
        inertia[..., diagonal, diagonal] += armature - scene.joints.nominal.armature + of_damping
        # Friction is soft: a joint that it holds feels mass × (acceleration + rate × speed).
        mass = 1 / np.linalg.inv(inertia).diagonal(axis1=-2, axis2=-1)
        per_mass = self._firmness * (acceleration + self._rate * speed)
        holding = (mass * per_mass).clip(-friction, friction)
        held = np.abs(holding) < 0.99 * friction
        early = mass * self._firmness * self._rate * (speed + _EARLY * acceleration)

        # Past an abrupt limit a servo's effect jumps. Spread out, the jump has a slope.
        damped = dt * servo_damping / mass
        past = (np.abs(pulls[1]) / limit - 1) / _JUMP_WIDTH
        jump = damped * (1 - np.abs(past)).clip(0) / _JUMP_WIDTH
        answer = np.minimum(unsaturated + jump * segments.abrupt_limits, _STABLE / (damped + 1e-6))
        springs, dampers = answer * stiffness, damping * (1 - share) + answer * servo_damping

        # The torque of a unit of each unknown, in their order.
        by_armature = -acceleration - held * per_mass
        by_joint_damping = dt * by_armature - speeds[:-1]
        by_servo_damping = unsaturated * dt * by_armature - answer * speeds[:-1]
        pushes = [
            answer * lags[1] + segments.lead * by_servo_damping,
            (1 - share) * by_joint_damping + share * by_servo_damping,
            damping * (by_servo_damping - by_joint_damping),
            ~held * -np.sign(per_mass),
            by_armature,
            held * holding,
            holding - early.clip(-friction, friction),
            ~unsaturated * dt * servo_damping * acceleration,
            (if_later - if_earlier) / dt,
            -(load_inertia @ acceleration[..., None])[..., 0] - load_weight,
        ]
        holding_mass = held * mass * self._firmness
        own = holding_mass * (1 + dt * self._rate)
        own += dt**2 * springs / 3  # which keeps this stable where a stiff servo chatters
        inertia[..., diagonal, diagonal] += own
        dampers += holding_mass * self._rate
        path = _integrate(
            np.linalg.inv(inertia), springs, dampers, np.concatenate(pushes, -1), scene.sim_dt
        )
        return segments.sampled(path) * unknowns.slopes(coordinates).astype(np.float32)

    def _dynamics(self, dof_pos: Array) -> list[Array]:
        """`rigid_dynamics` for (steps, segments, positions), from a few of those poses."""
        scene = self._segments.scene
        every = max(round(_POSE_EVERY / scene.sim_dt), 1)
        poses, nearest = dof_pos[::every], np.arange(len(dof_pos)) // every
        parts = rigid_dynamics(scene, poses.reshape(-1, poses.shape[-1]))
        return [part.reshape(*poses.shape[:2], *part.shape[1:])[nearest] for part in parts]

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
    own = pushes.shape[-1] - len(OF_THE_ROBOT) * count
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
