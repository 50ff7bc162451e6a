"""Simulated robots behind motrix-deploy's own interface, and its own session to run them."""

import runpy
from dataclasses import replace

import numpy as np
from support import EXAMPLES


class Scripted:
    def __init__(self, actions):
        self._actions = iter(actions)

    def reset(self, env_ids):
        pass

    def act(self, obs):
        return next(self._actions)


def simulated_robot(scene, *, fingers=False, **spec_changes):
    """The example's robot. With `fingers` it reports those too, and takes their torques."""
    example = runpy.run_path(str(EXAMPLES / "deployment.py"))["SimulatedRobot"]

    class Robot(example):
        stopped = False

        @property
        def spec(self):
            spec = super().spec
            if fingers:
                more = {"default_joint_position": 0.04, "position_lower": 0}
                more |= {"position_upper": 0.04, "torque_limit": 40}
                longer = {
                    k: np.append(getattr(spec, k), np.float32([x, x])) for k, x in more.items()
                }
                names = (*spec.joint_names, "left_finger", "right_finger")
                spec = replace(spec, joint_names=names, **longer)
            return replace(spec, **spec_changes)

        def read_state(self, timeout_s):
            state, sim = super().read_state(timeout_s), self.sim
            if fingers:
                return replace(state, joint_position=sim.dof_pos[0], joint_velocity=sim.dof_vel[0])
            return state

        def stop(self):
            self.stopped = True

    return Robot(scene)


def run_session(env, decider, robot, *, ticks=10_000, stop_at=None, finish=True, **options):
    from motrix_deploy.runtime.control import ControlSession

    from motrix_workbench.deciders.deploy import ArmController

    controller = ArmController(env, decider, robot, finish=finish)
    options = {"period_s": controller.period_s, "state_timeout_s": 60} | options
    session = ControlSession(robot=robot, controller=controller, **options)
    session.start()
    for tick in range(ticks):
        if tick == stop_at:
            session.request_stop()
        if not session.tick(elapsed_time_s=tick * session.period_s):
            break
    session.stop()
    return session.result()
