"""A virtual wall, felt at the physics rate, outside the observation and action contract.

motrix-workbench --env examples/physics_step.py:VirtualWall --controller osc
"""

import numpy as np

from motrix_workbench.envs import Env

WALL_HEIGHT, WALL_STIFFNESS = 0.2, 2e4  # m and N/m


class VirtualWall(Env):
    def physics_step(self):
        arm = self.arms[0]
        upward = arm.state.jacobian[:, 2]
        for _ in range(self.substeps):
            for term, _columns in self.action_terms:
                term.apply()
            moved = self.sim.dof_pos[:, arm.chain.pos_index] - arm.state.joint_pos
            depth = WALL_HEIGHT - arm.state.ee_pos[:, 2] - np.vecdot(upward, moved)
            force = WALL_STIFFNESS * depth.clip(0)
            self.sim.ctrl[:, arm.chain.motors] += upward * force[:, None]
            self.substep()
