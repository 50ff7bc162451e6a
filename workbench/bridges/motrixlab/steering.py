"""From the joint velocity that our IK law asks for, to a MotrixLab env's own action."""

import numpy as np

from motrix_workbench.bridges.motrixlab.responses import Linear, Response
from motrix_workbench.controllers.arrays import Array, matvec
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.robots.actuators import Actuators

_LOAD_RATE = 5.0  # 1/s at which an unknown load is learnt
_MAX_LOAD = 0.15  # of the torque limit, so that pushing at a wall winds little up


class Steering:
    """For one arm whose joints all have a linear response.

    It picks the controls with which the env's own servos give the torque that the motion needs,
    so they neither sag nor lag. What the model lacks, such as a payload, is integrated as `load`.
    """

    def __init__(self, arm: ArmHandle, actuators: Actuators, responses: dict[int, Response]):
        self._arm, self._actuators, self._responses = arm, actuators, responses
        self._joints = [i for j in arm.spec.joints if (i := actuators.of_joint(j)) is not None]
        self._fingers = arm.chain.grip_actuators if arm.gripper else []
        self.columns = sorted(
            {responses[i].column for i in (*self._joints, *self._fingers) if i in responses}
        )
        lag = max(r.lag for i in self._joints if isinstance(r := responses[i], Linear))
        self._bandwidth = 0.4 / (arm.ctrl_dt * (1 + 2 * lag))  # 1/s; what the control rate bears
        servos = actuators.damping + actuators.stiffness * arm.ctrl_dt / 2
        slowest = np.linalg.eigvals(
            np.linalg.solve(arm.home.inertia[0], np.diag(servos[self._joints]))
        )
        # The most that the IK law's gain can be without overshoot.
        self.gain = min((self._bandwidth + float(slowest.real.min())) / 2, self._bandwidth)

    def write(self, actions: Array, joint_vel: Array, opening: Array) -> None:
        """Fill in this arm's columns."""
        arm, state, actuators = self._arm, self._arm.state, self._actuators
        torque = state.bias + arm.limits.friction * joint_vel + arm["load"]
        torque += self._bandwidth * matvec(state.inertia, joint_vel - state.joint_vel)
        dof_pos, dof_vel = arm.sim.dof_pos, arm.sim.dof_vel
        length = actuators.length(dof_pos)
        dof_pos[:, arm.chain.pos_index] += joint_vel * arm.ctrl_dt / 2
        dof_vel[:, arm.chain.vel_index] = joint_vel
        wanted = actuators.ctrl_for(self._joints, torque, dof_pos, dof_vel)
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
