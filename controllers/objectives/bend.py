import numpy as np

from motrix_workbench.controllers import jacobians
from motrix_workbench.controllers.arrays import Array, identity, rows_of
from motrix_workbench.controllers.objectives.base import Objective
from motrix_workbench.controllers.problem import Problem

_GAIN = 200.0  # rad/s of bending, for each unit of twist that it wins with the angle squared
_FASTEST = 2.0  # rad/s


class Bend(Objective):
    """Leaves a singularity when the twist asks for the direction that it has lost.

    No joint moves a straight arm's tool inwards at first, so least squares would not move at all.
    Bending does, to second order. This finds the bend that leaves the tool alone to first order
    and wins the most of the lost twist to second.
    """

    def spare(self, problem: Problem) -> Array | None:
        if not len(envs := problem.damped):
            return None
        gains, count = problem.gains, problem.joint_pos.shape[1]
        scale, unscaled = rows_of(gains.firm_scale, envs), rows_of(problem.jacobian, envs)
        J, onset = unscaled * scale[..., None], rows_of(gains.onset, envs)
        damping = onset[..., None] ** 2
        solver = np.linalg.inv(J @ J.mT + damping * identity(J.shape[1]))
        lost = scale * np.matvec(damping * solver, scale * rows_of(problem.twist, envs))
        null = identity(count) - J.mT @ solver @ J

        picks = lost.reshape(len(envs), 1, -1, 6, 1) * identity(count)[:, :, None, None]
        tools = unscaled.reshape(len(envs), 1, -1, 6, count)
        curvature = jacobians.gradient(tools, picks).sum(axis=2)
        wins, bends = np.linalg.eigh(null @ (curvature + curvature.mT) @ null / 2)
        bend = bends[..., -1]

        # Go on the way that it is bent already, or else towards the middle of the joints' ranges.
        limits, joint_pos = problem.limits, rows_of(problem.joint_pos, envs)
        room = np.minimum(limits.upper - joint_pos, 4) - np.minimum(joint_pos - limits.lower, 3)
        way = np.vecdot(np.vecmat(lost, unscaled) + 1e-5 * wins[:, -1:] * room, bend)
        depth = 1 - rows_of(problem.dexterity, envs).min(axis=1) / onset[:, 0]
        speed = np.copysign((_GAIN * wins[:, -1]).clip(0, _FASTEST) * depth, way)
        velocity = np.zeros_like(problem.joint_pos)
        velocity[envs] = speed[:, None] * bend
        return velocity
