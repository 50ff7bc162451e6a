from motrix_workbench.controllers.command import Limit
from motrix_workbench.controllers.constraints.base import Constraint, Rows
from motrix_workbench.controllers.problem import Problem
from motrix_workbench.controllers.state import ArmLimits
from motrix_workbench.controllers.tunable import per_env


class JointSpeed(Constraint):
    """|q̇| ≤ each joint's speed limit."""

    name, limit, on_joints = "speed", Limit.JOINT_SPEED, True

    def __init__(self, limits: ArmLimits):
        self.size, speed = len(limits.speed), per_env(*limits.speed)
        self._rows = Rows(low=-speed, high=speed)

    def rows(self, problem: Problem) -> Rows:
        return self._rows
