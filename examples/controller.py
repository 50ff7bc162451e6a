"""motrix-workbench --env reach --controller examples/controller.py:PseudoInverse"""

import numpy as np

from motrix_workbench.controllers import Status, velocity_servo
from motrix_workbench.controllers.rotations import pose_error
from motrix_workbench.envs import TaskSpaceTerm


class PseudoInverse(TaskSpaceTerm):
    def law(self, state, target):
        error = pose_error(target.pos, target.quat_xyzw, state.ee_pos, state.ee_quat_xyzw)
        twist = target.twist + 20 * error
        velocity = np.matvec(np.linalg.pinv(state.jacobian, rcond=0.02), twist)
        return velocity_servo(state, self.arm.limits, velocity, 100, Status.free(len(twist)))
