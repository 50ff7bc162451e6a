import mujoco
import numpy as np
import pytest

from motrix_workbench import assets
from motrix_workbench.envs import make


def delayed_arm(folder, attributes):
    """Our arm, with those attributes on the servos of its first joints."""
    text = assets.ROBOT.read_text()
    for number in range(1, 4):
        text = text.replace(f'joint="joint{number}" kp', f'joint="joint{number}" {attributes} kp')
    path = folder / "late.xml"
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    ("attributes", "acts"),
    [
        ('delay="0.025" nsample="13" interp="linear"', 0.025),
        ('delay="0.025" nsample="20"', 0.026),
        ('delay="0.05" nsample="8"', 0.016),
    ],
)
def test_a_files_delay_acts_as_in_mujoco(tmp_path, attributes, acts):
    path = delayed_arm(tmp_path, attributes)
    env = make("sandbox", robot=str(path), controller="native")
    env.reset()
    assert env.settings["plant.delay"] == acts
    model = mujoco.MjModel.from_xml_path(str(path))
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    data, start = mujoco.MjData(model), env.sim.ctrl[0, : model.nu].copy()
    data.qpos[:9] = env.sim.dof_pos[0, :9]
    for index, samples in enumerate(model.actuator_history[:3, 0]):
        mujoco.mj_initCtrlHistory(model, data, index, None, np.full(samples, start[index], float))
    for step in range(30):
        data.ctrl = start + 0.1 * (1 - np.cos(step / 5)) * (np.arange(model.nu) < 7)
        env.step(data.ctrl[None])
        mujoco.mj_step(model, data, 10)
        np.testing.assert_allclose(env.sim.dof_pos[0, :7], data.qpos[:7], atol=1e-4)


def test_each_env_has_its_own_delay_and_a_snapshot_holds_what_is_on_its_way():
    env = make("sandbox", num_envs=3, controller="native")
    env.reset()
    env.configure({"plant.delay": [0, 0.02, 0.04]})
    start, path = env.sim.ctrl[:, :9].copy(), []
    for step in range(8):
        if step == 4:
            saved = env.snapshot()
        env.step(start + 0.01 * max(step - 1, 0) * (np.arange(9) == 0))
        path.append(env.sim.dof_pos[:, 0])
    path = np.array(path)
    assert path[-1, 0] > 0.01
    np.testing.assert_allclose(path[2:, 2], path[:-2, 0], atol=1e-5)
    np.testing.assert_allclose(path[1:, 1], path[:-1, 0], atol=1e-5)
    env.restore(saved)
    env.step(start + 0.03 * (np.arange(9) == 0))
    assert (env.sim.dof_pos[:, 0] == path[4]).all()


def test_a_late_arm_holds_still_through_swaps_and_resets():
    env = make("sandbox")
    env.configure({"plant.delay": 0.01})
    start = env.reset().obs.privileged["ee_pos"]
    for controller in ("ik", "osc", "ik"):
        env.set_controller(controller)
        for _ in range(4):
            state = env.step(np.zeros((1, *env.action_space.shape)))
            assert np.abs(state.obs.privileged["ee_pos"] - start).max() < 1e-4
    for _ in range(5):
        env.step(np.full((1, *env.action_space.shape), 0.2))
    env.reset()
    state = env.step(np.zeros((1, *env.action_space.shape)))
    assert np.abs(state.obs.privileged["ee_pos"] - start).max() < 1e-4
