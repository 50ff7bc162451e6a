"""The example that solves a torque-level QP at every physics substep."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import drive

from motrix_workbench.controllers import Status, velocity_servo
from motrix_workbench.envs import TaskSpaceTerm, make

PLANTED = f"{Path(__file__).parents[2]}/examples/friction_cone.py:Planted"


def push_sideways(name):
    """Press with 10 N in one env and 20 N in the other, and then ask for a sideways motion."""
    unguarded = {"avoid.enabled": False, "contact.max_force": 500.0}  # so that only the cone acts
    env = make(name, 2, controller="osc", settings=unguarded)
    drive(env, [0, 0, -0.22], 1.2)
    env.configure({"osc.force_axes.z": True, "osc.wrench.z": np.array([-10.0, -20.0])})
    drive(env, seconds=1)
    start = env.arms[0].truth.ee_pos
    drive(env, [0.1], 1)
    slid = np.linalg.norm(env.arms[0].truth.ee_pos - start, axis=1)
    return env, slid, env.state.obs.privileged["contact_force"]


def test_the_tool_stays_in_its_friction_cone_and_can_leave_the_table():
    assert (push_sideways("sandbox")[1] > 0.03).all()
    env, slid, force = push_sideways(PLANTED)
    assert (slid < 0.002).all()
    np.testing.assert_allclose(force[:, 2], [10, 20], rtol=0.15)
    np.testing.assert_allclose(-force[:, 0] / force[:, 2], 0.3 / np.sqrt(2), atol=0.04)
    env.configure({"osc.force_axes.z": False})
    assert drive(env, [0, 0, 0.1], 0.6)["ee_pos"][-1, 2] > 0.05


@pytest.mark.parametrize("twist", [[1, 0, 0], [0, 1, 1]])
def test_torques_keep_their_limits_whatever_the_controller_asks(twist):
    class Rough(TaskSpaceTerm):
        def law(self, state, target):
            velocity = np.vecmat(30 * target.twist, state.jacobian)
            unlimited = replace(self.arm.limits, torque=np.full(7, np.inf))
            return velocity_servo(state, unlimited, velocity, 100, Status.free(len(velocity)))

    for name, within in (("sandbox", False), (PLANTED, True)):
        env = make(name, controller=Rough)
        drive(env, twist, 0.02)
        load = abs(env.sim.ctrl[:, env.arms[0].chain.motors] / env.arms[0].limits.torque).max()
        assert load == pytest.approx(1, abs=1e-4) if within else load > 2
