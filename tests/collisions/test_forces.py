"""Reported forces are means over the control step, and statics is their oracle."""

import numpy as np
import pytest
from support import drive

from motrix_workbench.envs import Task, make

PRESS_DOWN = {"osc.force_axes.z": True, "osc.wrench.z": -10.0}


class Post(Task):
    """It stands beside our arm's forearm."""

    @classmethod
    def props(cls, robot):
        return """<mujoco><worldbody><body name="post" pos="0.3 0.14 0.5">
            <geom type="cylinder" size="0.03 0.3"/></body></worldbody></mujoco>"""


def test_wiping_reads_the_force_that_was_asked_for():
    env = make("sandbox", controller="osc", sense_contacts=True)
    drive(env, [0, 0, -0.3], seconds=0.7)
    env.configure(PRESS_DOWN)
    drive(env, seconds=2)
    seen = drive(env, [0, 0.05], seconds=2)
    force = seen["contact_force"][10:, 2]
    assert np.ptp(seen["ee_pos"][:, 1]) > 0.09
    assert force.mean() == pytest.approx(10, abs=1) and force.std() < 2
    assert np.abs(env.sim.contacts()[1][:, 2]).sum() == pytest.approx(force[-1], rel=0.01)


def test_the_wrench_is_what_the_joints_exert():
    env = make("sandbox", controller="osc")
    drive(env, [0, 0, -0.3, 0.5, 0.3, 0], seconds=0.7)
    env.configure(PRESS_DOWN | {"tool.offset.z": -0.1})
    seen = {name: rows[-20:].mean(axis=0) for name, rows in drive(env, seconds=3).items()}
    assert np.linalg.norm(seen["wrench"][3:]) > 0.1
    np.testing.assert_allclose(
        seen["wrench"] @ seen["jacobian"], seen["bias"] - seen["joint_torque"], atol=0.03
    )


def test_the_wrench_shows_a_payloads_weight():
    env = make("sandbox", settings={"faults.payload": 2.0})
    np.testing.assert_allclose(drive(env, seconds=0.1)["wrench"][-1], [0, 0, -19.62, 0, 0, 0], 1e-4)


def test_a_forearm_on_a_post_shows_in_arm_contact_force():
    env = make(Post, controller="joint", settings={"avoid.enabled": False})
    seen = {name: rows[-1] for name, rows in drive(env, [0.4], seconds=1).items()}
    assert seen["arm_contact_force"][1] < -100 and not seen["contact_force"].any()
    # The first joint's torque is the moment of that force, which acts near the post.
    moment = np.cross([0.3, 0.14, 0], seen["arm_contact_force"])[2]
    assert moment == pytest.approx(-seen["joint_torque"][0], rel=0.25)


def test_blocks_of_a_large_batch_report_the_same_forces():
    forces = []
    for count in (1, 520):
        env = make(Post, count, "joint", settings={"avoid.enabled": False})
        drive(env, [0.4], seconds=0.16)
        forces.append(env.state.obs.privileged["arm_contact_force"][-1])
    assert forces[0].any()
    np.testing.assert_allclose(*forces, rtol=1e-3)


def test_under_joint_the_forearm_stops_short_of_the_post():
    log = drive(make(Post, controller="joint"), [0.4], seconds=1)
    assert not log["arm_contact_force"].any() and 0.008 < log["clearance"][-1] < 0.012
