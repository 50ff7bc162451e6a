import mujoco
import numpy as np
import psutil
import pytest
from support import drive, six_joints

from motrix_workbench.engine import chatter, msd
from motrix_workbench.envs import make
from motrix_workbench.errors import SimulationError
from motrix_workbench.sim.simulation import Simulation


def assert_agrees_with_mujoco(path, terms, row):
    model = mujoco.MjModel.from_xml_path(path)
    data, site = mujoco.MjData(model), model.site("tip").id
    data.qpos, data.qvel = terms["joint_pos"][row], terms["joint_vel"][row]
    mujoco.mj_forward(model, data)
    jacobian, inertia, quat = np.zeros((6, 6)), np.zeros((6, 6)), np.zeros(4)
    mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], site)
    for column, unit in zip(inertia, np.eye(6), strict=True):
        mujoco.mj_mulM(model, data, column, unit)
    mujoco.mju_mat2Quat(quat, data.site_xmat[site])
    quat = np.roll(quat, -1) * np.sign(np.roll(quat, -1) @ terms["ee_quat_xyzw"][row])
    expected = {
        "ee_pos": data.site_xpos[site],
        "ee_quat_xyzw": quat,
        "ee_twist": jacobian @ data.qvel,
        "jacobian": jacobian,
        "inertia": inertia,
        "bias": data.qfrc_bias,
    }
    for name, value in expected.items():
        np.testing.assert_allclose(terms[name][row], value, atol=1e-4, err_msg=name)


def test_kinematics_and_dynamics_are_never_stale(tmp_path):
    robot, rng = six_joints(tmp_path), np.random.default_rng(0)
    env = make("sandbox", 4, "joint", **robot)
    states = [env.reset()]
    for _ in range(4):
        states.append(drive(env, rng.uniform(-1, 1, 6), 0.2) and env.state)
    states.append(env.reset([1]))
    assert abs(states[-1].obs.privileged["joint_vel"][0]).max() > 0.5
    for state in states:
        for row in (0, 1):
            assert_agrees_with_mujoco(robot["robot"], state.obs.controller, row)
            assert_agrees_with_mujoco(robot["robot"], state.obs.privileged, row)


def test_arrays_in_fortran_order_are_not_scrambled():
    sim = make("sandbox", 5).sim
    dof_pos = np.asfortranarray(
        np.random.default_rng(0).uniform(0, 0.03, sim.dof_pos.shape), np.float32
    )
    sim.set_state(dof_pos)
    assert (sim.dof_pos == dof_pos).all()


@pytest.mark.parametrize("speed", [np.nan, 1e6])
def test_divergence_is_our_error_and_reset_recovers(speed):
    env = make("lift")
    env.sim.set_state(env.sim.dof_pos, np.full_like(env.sim.dof_vel, speed))
    with pytest.raises(SimulationError, match="diverged"):
        drive(env)
    env.reset()
    assert abs(drive(env)["joint_vel"]).max() < 1e-3


def test_engine_chatter_goes_to_the_log(caplog, capfd):
    with caplog.at_level("DEBUG"), chatter():
        msd.from_str('<mujoco><option cone="elliptic"/></mujoco>')
    assert "cone" in caplog.text.lower() and capfd.readouterr() == ("", "")


def test_contacts_carry_the_cubes_weight():
    env = make("lift", sense_contacts=True)
    cube = drive(env)["object_pos"][-1]
    points, forces = env.sim.contacts()
    assert abs(forces.sum(axis=0)[2]) == pytest.approx(9.81 * env.scene.mass("cube"), rel=0.01)
    np.testing.assert_allclose(points.mean(axis=0), [*cube[:2], 0], atol=2e-3)
    assert env.sim.touching(env.scene.link_names.index("cube")) == ["table"]


def test_a_shove_is_in_the_world_frame():
    env = make("lift")
    start, mass = drive(env, seconds=0.1)["object_pos"][-1], env.scene.mass("cube")
    env.shove("cube", np.array([0, 0, 20 * mass]))
    risen = drive(env, seconds=0.1)["object_pos"][-1] - start
    np.testing.assert_allclose(risen, [0, 0, (20 - 9.81) * 0.1**2 / 2], atol=4e-3)


def test_a_scene_lends_its_worlds_again_as_good_as_new():
    scene = make("lift").scene

    def fall(count, payload=0.0):
        sim = Simulation(scene, count)
        sim.configure(payload=payload)
        sim.set_state(scene.home_pos)
        for _ in range(20):
            sim.step()
        return sim.dof_pos

    fresh = fall(3)
    assert not np.array_equal(fall(2000, payload=2.0)[:3], fresh)
    before = psutil.Process().memory_info().rss
    for count in range(1900, 1910):
        Simulation(scene, count)
    assert psutil.Process().memory_info().rss - before < 20e6  # the engine would keep 90 MB
    np.testing.assert_array_equal(fall(500), np.tile(fresh[0], (500, 1)))
