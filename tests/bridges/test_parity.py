"""The same states and actions give the same torques here, in a ManagerEnv and in deployment."""

import re
from dataclasses import replace

import numpy as np
import pytest
from bridges.robots import Scripted, run_session, simulated_robot

from motrix_workbench import assets
from motrix_workbench.envs import make

STEPS = 40


@pytest.fixture
def original(controller):
    """Actions, and the state before and the torque of every substep, in our own env."""
    env = make("sandbox", controller=controller, settings={"drive.servos": False})
    # Full speed in one direction after another, which also meets the limits of speed and torque.
    actions = np.random.default_rng(0).uniform(-1, 1, (STEPS // 5, 1, 7)).repeat(5, axis=0)
    actions = (actions * env.action_space.high).astype(np.float32)
    states, torques, substep = [], [], env.substep

    def recorded_substep():
        states.append((env.sim.dof_pos, env.sim.dof_vel))
        torques.append(env.sim.ctrl[0, env.arms[0].chain.motors].copy())
        substep()

    env.substep = recorded_substep
    for action in actions:
        env.step(action)
    states.append((env.sim.dof_pos, env.sim.dof_vel))
    assert np.isclose(np.abs(torques), env.arms[0].limits.torque).any()
    return env, actions, states, np.array(torques)


def test_a_manager_env_commands_the_same(lab, controller, original, tmp_path):
    from motrix_env_core import SceneCfg

    from motrix_workbench.bridges.motrixlab import actions as terms
    from motrix_workbench.bridges.motrixlab.internals import Physics

    ours, actions, states, expected = original
    servo = r'<position (name="joint\d" joint="\w+") kp=.* (forcerange=.*)'
    (file := tmp_path / "motors.xml").write_text(
        re.sub(servo, r"<motor \1 \2", assets.ROBOT.read_text())
    )
    arm = ours.arms[0].spec
    term = {"ik": terms.IkActionCfg, "osc": terms.OscActionCfg}[controller]
    action = term(speed_limits=dict(zip(arm.joints, arm.speed_limit, strict=True)))
    cfg = lab.make_env_config("osc-arm")
    env = terms.SubstepManagerEnv(replace(cfg, scene=SceneCfg(file=file), actions={"arm": action}))
    env.init_state()
    physics, torques = Physics(env), []

    def replayed_substep(count):
        torques.append(physics.ctrl[0, :7])
        physics.load([*states[len(torques)], physics.ctrl])

    env.sim.step = replayed_substep
    for action in actions:
        env.step(action)
    assert np.abs(np.array(torques) - expected).max() < 1e-4


def test_deployment_commands_the_same(deploy, controller, original):
    _, actions, states, expected = original
    env = make("sandbox", controller=controller)
    robot, torques = simulated_robot(env.scene, fingers=True), []

    def replayed_command(command):
        torques.append(command.torque[:7])
        robot.sim.set_state(*states[len(torques)])

    robot.write_command = replayed_command
    run_session(env, Scripted(actions), robot, ticks=len(expected))
    assert np.abs(np.array(torques) - expected).max() < 1e-4
