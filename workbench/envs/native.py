"""The action that the robot's file defines: the controls of its own actuators."""

from collections.abc import Sequence

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.actions import ActionTerm, Motions
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.drives import Servos
from motrix_workbench.envs.spaces import ActionSpace

NATIVE = "native"
_UNBOUNDED = 1e4  # stands for a control range that the file does not give
_BANDWIDTH = 0.5  # of the control rate: what controls that are held for a step can bear


class WholeRobotTerm(ActionTerm):
    """An action for all arms and grippers at once. It has no target, so the arms' go along with
    the tools, ready for another controller to take over."""

    in_joint_space = suits_servos = True

    def __init__(self, arms: Sequence[ArmHandle]):
        super().__init__(arms[0])
        self.arms = arms

    def conclude(self) -> None:
        for arm in self.arms:
            arm.anchor()
            arm["target_twist"] = arm.state.ee_twist
            arm["commanded_joint_vel"] = arm.state.joint_vel
            arm["joint_command"] = self._commanded(arm)
            if gripper := arm.gripper:
                travel = arm.sim.ctrl[:, arm.chain.grip_actuators] - gripper.closed_ctrl
                share = travel / (gripper.open_ctrl - gripper.closed_ctrl)
                arm["grip_target"] = share[:, :1].clip(0, 1)

    def asked_twists(self, actions: Array) -> dict[ArmHandle, Array]:
        return {arm: arm["target_twist"] for arm in self.arms}

    def _commanded(self, arm: ArmHandle) -> Array:
        actuation = arm.chain.actuation
        if not actuation.by_servos:
            return arm.state.joint_pos
        return (arm.sim.ctrl[:, arm.chain.servos] - actuation.at_rest) / actuation.per_position


class NativeTerm(WholeRobotTerm):
    def __init__(self, arms: Sequence[ArmHandle]):
        super().__init__(arms)
        scene = self.arm.sim.scene
        actuators, self._columns = scene.joints.actuators, list(scene.native_actuators)
        names = tuple(actuators.names[index] for index in self._columns)
        low, high = actuators.ctrl_range[:, self._columns].clip(-_UNBOUNDED, _UNBOUNDED)
        meaning = "the controls of the file's own actuators"
        self.action_space = ActionSpace(NATIVE, meaning, names, ("",) * len(names), low, high)
        self._servos = {arm: Servos(arm) for arm in arms}
        self._bandwidth = _BANDWIDTH / self.arm.ctrl_dt
        self.bearable_gain = min(s.bearable_gain(self._bandwidth) for s in self._servos.values())

    def process(self, actions: Array) -> None:
        self.arm.sim.ctrl[:, self._columns] = actions

    def actions_for(self, motions: Motions) -> Array:
        """Actuators outside the arms and grippers keep their controls."""
        ctrl = self.arm.sim.ctrl.copy()
        for arm, motion in motions.items():
            assert motion.joint_vel is not None
            ctrl[:, arm.chain.servos] = self._servos[arm].held(motion.joint_vel, self._bandwidth)
            if arm.gripper:
                ctrl[:, arm.chain.grip_actuators] = arm.gripper.ctrl(motion.opening)
        return np.clip(ctrl[:, self._columns], self.action_space.low, self.action_space.high)
