"""The file's servos under ik and joint, its actuators under native, and the plant's settings."""

import mujoco
import numpy as np
import pytest
from support import drive, our_arm, six_joints

from motrix_workbench import assets
from motrix_workbench.deciders.adapter import Adapter
from motrix_workbench.envs import make

JOG = np.array([0.06, -0.05, 0.06])  # m/s


class Constant:
    def __init__(self, kind, action):
        self.action_kind, self._action = kind, np.array([action], float)

    def act(self, obs):
        return self._action


def through_adapter(env, adapter, decider, seconds):
    for _ in range(round(seconds / env.ctrl_dt)):
        obs = env.step(adapter.act(decider, env.state.obs)).obs
    return obs.privileged


def jog(env, velocity=JOG):
    """How far the tool lands from half a second of that velocity, and the joints' last speed."""
    adapter, start = Adapter(env), env.state.obs.privileged["ee_pos"][0]
    rest = np.zeros(6 + bool(env.arms[0].gripper))
    through_adapter(env, adapter, Constant("twist", np.r_[velocity, rest[3:]]), 0.5)
    truth = through_adapter(env, adapter, Constant("twist", rest), 0.8)
    return np.linalg.norm(truth["ee_pos"][0] - start - velocity / 2), abs(truth["joint_vel"]).max()


def test_ik_sends_set_points_and_osc_torques():
    env = make("sandbox")
    chain = env.arms[0].chain
    log = drive(env, [0, 0.1], 0.4)
    assert env.plant.drive == "the file's servos" and not env.sim.ctrl[0, chain.motors].any()
    assert np.abs(env.sim.ctrl[0, :7] - log["joint_pos"][-1]).max() < 0.04
    assert log["joint_torque"][-1] == pytest.approx(log["bias"][-1], abs=0.6)
    for change in (lambda: env.set_controller("osc"), lambda: env.set_controller("ik")):
        change()
        env.configure({"drive.servos": False})
        log = drive(env, [0, 0.1], 0.1)
        assert env.plant.drive == "torque"
        assert env.sim.ctrl[0, chain.motors] == pytest.approx(log["joint_torque"][-1], abs=1e-4)


def test_swapping_among_all_controllers_in_motion_does_not_jump():
    env = make("sandbox")
    adapter, decider = Adapter(env), Constant("twist", [0, 0.1, 0, 0, 0, 0, 0])
    start = through_adapter(env, adapter, decider, 0.2)["ee_pos"][0]
    for name in ("osc", "native", "ik", "joint", "native", "osc", "joint", "ik"):
        env.set_controller(name)
        for _ in range(8):
            truth = through_adapter(env, adapter, decider, 0.02)
            assert truth["ee_twist"][0, :3] == pytest.approx([0, 0.1, 0], abs=0.04), name
    assert truth["ee_pos"][0] - start == pytest.approx([0, 0.128, 0], abs=4e-3)


@pytest.mark.parametrize("controller", ["ik", "osc", "joint", "native"])
@pytest.mark.parametrize(
    "change",
    [
        ('<joint damping="0.5"', '<joint frictionloss="3" damping="8"'),
        ('<joint damping="0.5"', '<joint stiffness="20" springref="0.4" damping="0.5"'),
        ('kv="120"', 'kv="10"'),
    ],
    ids=["friction", "springs", "underdamped"],
)
def test_a_jog_lands_and_rests_whatever_the_file_says(tmp_path, controller, change):
    error, speed = jog(make("sandbox", controller=controller, **our_arm(tmp_path, change)))
    assert error < 1e-3 and speed < 5e-3


def test_an_arm_with_motors_is_driven_by_torque(tmp_path):
    robot = six_joints(tmp_path)
    text = (tmp_path / "six.xml").read_text().replace('<position kp="500" kv="30"', "<motor")
    (tmp_path / "six.xml").write_text(text.replace("<position", "<motor"))
    for controller, words in (("ik", "torque"), ("native", "the file's actuators")):
        env = make("sandbox", controller=controller, **robot)
        assert env.plant.drive == words and jog(env)[0] < 1e-3


@pytest.mark.parametrize(
    ("setting", "value", "edit"),
    [
        (None, None, lambda model: None),
        ("friction", 12, lambda model: model.dof_frictionloss.put(1, 12)),
        ("damping", 80, lambda model: model.dof_damping.put(1, 80)),
        ("armature", 2, lambda model: model.dof_armature.put(1, 2)),
        ("servo_damping", 30, lambda model: model.actuator_biasprm[1].put(2, -30)),
        ("force_limit", 22, lambda model: model.actuator_forcerange[1].put([0, 1], [-22, 22])),
        (
            "servo_stiffness",
            400,
            lambda m: (m.actuator_gainprm[1].put(0, 400), m.actuator_biasprm[1].put(1, -400)),
        ),
    ],
)
def test_native_with_a_changed_plant_is_mujoco_with_the_same_change(setting, value, edit):
    def in_mujoco(change):
        model = mujoco.MjModel.from_xml_path(str(assets.ROBOT))
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        change(model)
        data = mujoco.MjData(model)
        mujoco.mj_setConst(model, data)
        mujoco.mj_resetDataKeyframe(model, data, 0)
        path = []
        for data.ctrl in controls:
            mujoco.mj_step(model, data, 10)
            path.append(data.qpos[:7].copy())
        return np.array(path)

    settings = {f"plant.{setting}.joint2": value} if setting else {}
    env = make("sandbox", controller="native", settings=settings)
    assert env.action_space.names[::4] == ("joint1", "joint5", "right_finger")
    waves = np.sin(np.outer(0.02 * np.arange(40), np.arange(3, 12))) * np.repeat([0.2, 0], [7, 2])
    controls = env.scene.home_pos - waves
    ours = np.array([env.step([row]).obs.privileged["joint_pos"][0] for row in controls])
    theirs = in_mujoco(edit)
    assert np.abs(ours - theirs).max() < 1e-3
    if setting:
        assert np.abs(theirs - in_mujoco(lambda model: None)).max() > 5e-3


def test_a_stronger_motor_holds_what_the_files_cannot(tmp_path, controller):
    robot = our_arm(
        tmp_path, ('"-2.1 2.1" forcerange="-100 100"', '"-2.1 2.1" forcerange="-12 12"')
    )
    weak = drive(make("sandbox", controller=controller, **robot), seconds=0.4)
    assert weak["joint_torque"][-1, 1] == pytest.approx(-12)
    assert weak["ee_pos"][0, 2] - weak["ee_pos"][-1, 2] > 0.02
    settings = {"plant.force_limit.joint2": 60}
    assert jog(make("sandbox", controller=controller, settings=settings, **robot))[0] < 1e-3


@pytest.mark.parametrize("controller", ["ik", "osc", "joint", "native"])
def test_joint_positions_drive_any_controller(controller):
    env = make("sandbox", controller=controller)
    goal = env.arms[0].home.joint_pos + np.array([0.3, -0.1, 0, 0.2, 0, 0.1, 0.2])
    truth = through_adapter(env, Adapter(env), Constant("joint_position", [*goal[0], 0.4]), 1.0)
    pose, _ = env.kinematics.tool(env.arms[0].chain, goal)
    assert truth["ee_pos"] == pytest.approx(pose[:, :3], abs=1e-3)
    assert truth["grip"][0, 0] == pytest.approx(0.4, abs=0.02)


def test_the_joint_command_replays_under_the_joint_controller():
    env, twin = make("sandbox"), make("sandbox", controller="joint")
    for _ in range(25):
        obs = env.step([[0.1, 0.2, -0.1, 0.3, 0, 0, 0]]).obs
        action = obs.controller["joint_command"] - env.arms[0].home.joint_pos
        copied = twin.step(np.pad(action, ((0, 0), (0, 1)))).obs
    assert copied.privileged["ee_pos"] == pytest.approx(obs.privileged["ee_pos"], abs=5e-4)


def test_fingers_on_slow_servos_keep_up_with_their_target(tmp_path):
    env = make("sandbox", **our_arm(tmp_path, ('finger" kp="1200"', 'finger" kp="1200" kv="120"')))
    for _ in range(20):
        obs = env.step([[0, 0, 0, 0, 0, 0, -0.5]]).obs.controller
    assert obs["grip_target"] == pytest.approx(0.5, abs=0.01)
    assert obs["grip"] == pytest.approx(0.5, abs=0.06)  # the servos' lag alone is 0.125


def test_servos_follow_a_reversal_without_overshoot():
    env = make("sandbox")
    drive(env, [0, 0.3], seconds=0.3)
    for _ in range(10):
        drive(env, [0, -0.3], seconds=0.02)
        arm = env.arms[0]
        np.testing.assert_allclose(arm.truth.joint_vel, arm["commanded_joint_vel"], atol=0.02)
