"""At every physics substep, a QP keeps the torques within their limits, and the force with which
the tool leans on the table within its friction cone: the tool may press, and does not slip.

motrix-workbench --env examples/friction_cone.py:Planted --controller osc
"""

import numpy as np

from motrix_workbench.controllers import qp
from motrix_workbench.envs import Env

FRICTION = 0.3  # less than the table's own, to be safe
PRESSED = 0.1  # N

# On the force that the tool exerts, x, y and z: a pyramid that lies inside the cone.
SLOPE = FRICTION / np.sqrt(2)
CONE = -np.array([[1, 0, SLOPE], [-1, 0, SLOPE], [0, 1, SLOPE], [0, -1, SLOPE]])


class Planted(Env):
    def physics_step(self):
        arm = self.arms[0]
        state, limit = arm.state, arm.limits.torque
        envs, joints = state.bias.shape

        # The unknown is the torque beyond the bias. With the tool held by the table, it exerts
        # the force Λ J M⁻¹ τ. The inertia changes slowly, so once a control step will do.
        J, mobility = (
            state.jacobian[:, :3].astype(float),
            np.linalg.inv(state.inertia.astype(float)),
        )
        force = np.linalg.solve(J @ mobility @ J.mT, J @ mobility)
        touching = arm["contact_force"][:, 2:] > PRESSED
        rows = np.hstack(
            [np.tile(np.eye(joints), (envs, 1, 1)), CONE @ force * touching[..., None]]
        )
        low = np.hstack([-limit - state.bias, np.zeros((envs, 4))])
        high = np.hstack([limit - state.bias, np.full((envs, 4), np.inf)])
        # Give up sideways force rather than press harder, and disturb the joints least of all.
        give = np.concatenate([J.mT * [1, 1, 0.01], 0.001 * rows[:, :joints]], axis=2)

        for _ in range(self.substeps):
            for term, _columns in self.action_terms:
                term.apply()
            wanted = self.sim.ctrl[:, arm.chain.motors] - state.bias.astype(float)
            torque, _multipliers = qp.nearest(wanted, give, rows, low, high)
            arm.set_torque(state.bias + torque)
            self.substep()
