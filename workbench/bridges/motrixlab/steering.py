"""From the joint velocity that our IK law asks for, to a MotrixLab env's own action."""

import numpy as np

from motrix_workbench.bridges.motrixlab.responses import Linear, Response
from motrix_workbench.controllers.arrays import Array, matvec
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.drives import Servos

_LOAD_RATE = 5.0  # 1/s at which an unknown load is learnt
_MAX_LOAD = 0.15  # of the torque limit, so that pushing at a wall winds little up


class Steering:
    """For one arm whose joints all have a linear response.

    It picks the controls with which the env's own servos give the torque that the motion needs,
    so they neither sag nor lag. What the model lacks, such as a payload, is integrated as `load`.
    """

    def __init__(self, arm: ArmHandle, responses: dict[int, Response]):
        self._arm, self._actuators, self._responses = arm, arm.sim.laws, responses
        self._servos, self._joints = Servos(arm), arm.chain.actuation.actuators.tolist()
        self._fingers = arm.chain.grip_actuators if arm.gripper else []
        lag = max(r.lag for i in self._joints if isinstance(r := responses[i], Linear))
        self._bandwidth = 0.4 / (arm.ctrl_dt * (1 + 2 * lag))  # 1/s; what the control rate bears
        self.gain = self._servos.bearable_gain(self._bandwidth)
        arm.declare("load", np.zeros(len(self._joints)))

    def write(self, actions: Array, joint_vel: Array, opening: Array) -> None:
        """Fill in this arm's columns."""
        arm, length = self._arm, self._actuators.length(self._arm.sim.dof_pos)
        wanted = self._servos.held(joint_vel, self._bandwidth, arm["load"])
        if arm.gripper:
            wanted = np.hstack([wanted, arm.gripper.ctrl(opening)])
        for index, ctrl in zip((*self._joints, *self._fingers), wanted.T, strict=True):
            if response := self._responses.get(index):
                # A reset clears the controls, though the env counts on from where its joints are.
                last = np.where(arm.sim.ctrl[:, index], arm.sim.ctrl[:, index], length[:, index])
                actions[:, response.column] = response.action(ctrl, length[:, index], last)

    def learn(self) -> None:
        """Call it when the simulation has stepped, and the arm's `truth` is still from before."""
        arm, before, chain = self._arm, self._arm.truth, self._arm.chain
        dof_pos, dof_vel = arm.sim.dof_pos, arm.sim.dof_vel
        acceleration = (dof_vel[:, chain.vel_index] - before.joint_vel) / arm.ctrl_dt
        travel = dof_pos[:, chain.pos_index] - before.joint_pos
        dof_pos[:, chain.pos_index] -= travel / 2
        dof_vel[:, chain.vel_index] = mean_vel = travel / arm.ctrl_dt
        given = self._actuators.torque(arm.sim.ctrl, dof_pos, dof_vel)[:, chain.vel_index]
        needed = before.bias + arm.limits.friction * mean_vel + matvec(before.inertia, acceleration)
        share, most = min(_LOAD_RATE * arm.ctrl_dt, 0.5), _MAX_LOAD * arm.limits.torque
        arm["load"] = (arm["load"] + share * (given - needed - arm["load"])).clip(-most, most)
