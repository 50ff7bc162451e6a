"""Run the reach policy and OSC under motrix-deploy, on a simulated robot in place of yours."""

import time

import numpy as np
from motrix_deploy.contracts import (
    HealthStatus,
    JointControlMode,
    RobotCapabilities,
    RobotSpec,
    RobotState,
)
from motrix_deploy.robot.interface import RobotInterface
from motrix_deploy.runtime.control import ControlSession

from motrix_workbench.deciders import make_decider
from motrix_workbench.deciders.deploy import ArmController
from motrix_workbench.envs import make
from motrix_workbench.sim.simulation import Simulation


class SimulatedRobot(RobotInterface):
    """The arm's joints, without the gripper's. Each command lasts one physics step."""

    capabilities = RobotCapabilities(
        (JointControlMode.TORQUE,), frozenset({"joint_position", "joint_velocity"})
    )

    def __init__(self, scene):
        self.sim, self.chain, self.steps = Simulation(scene, 1), scene.chains[0], 0

    @property
    def spec(self):
        limits, home = self.chain.limits, self.sim.scene.home_pos[self.chain.pos_index]
        joints = self.chain.arm.joints
        return RobotSpec("base", joints, home, limits.lower, limits.upper, limits.torque)

    def read_state(self, timeout_s):
        return RobotState(
            sample_time_ns=round(1e9 * self.steps * self.sim.scene.sim_dt),
            receive_time_ns=time.monotonic_ns(),
            joint_position=self.sim.dof_pos[0, self.chain.pos_index],
            joint_velocity=self.sim.dof_vel[0, self.chain.vel_index],
            base_orientation_xyzw=np.float32([0, 0, 0, 1]),
            base_angular_velocity=np.zeros(3, np.float32),
            base_linear_acceleration=np.zeros(3, np.float32),
        )

    def write_command(self, command):
        self.sim.ctrl[0, self.chain.motors] = command.torque
        self.sim.step()
        self.steps += 1

    def health(self):
        return HealthStatus(True, "", time.monotonic_ns())

    def open(self):
        pass

    def stop(self):
        """A real robot must hold itself from here on."""

    def close(self):
        pass


if __name__ == "__main__":
    env = make("reach", controller="osc", sim_dt=0.002)
    robot = SimulatedRobot(env.scene)
    controller = ArmController(env, make_decider("policy", env), robot)
    session = ControlSession(
        robot=robot, controller=controller, period_s=controller.period_s, state_timeout_s=1.0
    )
    session.start()
    while session.tick(elapsed_time_s=robot.steps * session.period_s):
        pass
    session.stop()
    result = session.result()
    print(f"Success: {result.success}, after {result.completed_steps} decisions")
    print(f"A tick took {result.latency['loop'].mean_ms:.2f} ms on average")
