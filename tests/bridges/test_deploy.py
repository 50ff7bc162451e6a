"""Our deciders and laws under motrix-deploy's ControlSession."""

from dataclasses import replace
from itertools import repeat
from types import SimpleNamespace

import numpy as np
import pytest
from bridges.robots import Scripted, run_session, simulated_robot

from motrix_workbench.deciders import make_decider
from motrix_workbench.envs import make
from motrix_workbench.errors import InputError

pytestmark = pytest.mark.usefixtures("deploy")


def tool(robot):
    """By the engine, in the robot's own simulation."""
    robot.sim.link_poses()
    return robot.sim.scene.model.get_site("tool").get_position(robot.sim.data)[0]


@pytest.mark.parametrize("seed", range(3))
def test_the_reach_policy_succeeds(controller, seed):
    env = make("reach", controller=controller, seed=seed)
    robot = simulated_robot(env.scene)
    result = run_session(env, make_decider("policy", env), robot)
    assert result.success and robot.stopped, result
    assert np.linalg.norm(tool(robot) - env.memory["goal_pos"][0]) < 0.01


def test_a_command_is_the_goal_and_a_servo_drive_takes_the_torque():
    env = make("reach")
    robot = simulated_robot(env.scene)
    robot.capabilities = replace(robot.capabilities, control_modes=("joint_servo",))
    write, goal = robot.write_command, tool(robot) + np.array([0.05, -0.1, 0.05])

    def write_servo(command):
        assert not command.kp.any() and not command.kd.any()
        write(SimpleNamespace(torque=command.feedforward_torque))

    robot.write_command = write_servo
    binding = SimpleNamespace(read_command=lambda batch_size: goal)
    assert run_session(env, make_decider("policy", env), robot, command_binding=binding).success
    assert np.linalg.norm(tool(robot) - goal) < 0.01


def test_it_holds_the_pose_that_it_finds_and_reports_a_missed_goal(controller):
    env = make("reach", controller=controller)
    robot = simulated_robot(env.scene)
    start = env.scene.home_pos + np.float32([0.5, -0.2, 0.4, 0, 0.3, 0, 0, 0, 0])
    robot.sim.set_state(start)
    result = run_session(env, make_decider("hold", env), robot)
    assert (result.success, result.exit_reason) == (False, "completed")
    assert np.abs(robot.sim.dof_pos[0] - start).max() < 1e-3


@pytest.mark.parametrize("action", ["twist", "position"])
def test_a_stop_brakes_the_arm_first(action):
    env = make("sandbox", action=action)
    robot = simulated_robot(env.scene)
    start = tool(robot)
    sideways = [0, 0.4, 0, 0, 0, 0, 0] if action == "twist" else [start[0], 0.6, start[2], 0]
    result = run_session(env, Scripted(repeat([sideways])), robot, stop_at=100)
    assert result.success and 0.05 < tool(robot)[1] - start[1] < 0.25
    assert np.abs(robot.sim.dof_vel).max() < 0.02 and robot.steps < 400


def test_the_fingers_get_their_servos_torque():
    env, torques = make("sandbox"), []
    robot = simulated_robot(env.scene, fingers=True)
    robot.write_command = lambda command: torques.append(command.torque[7:])
    run_session(env, Scripted(repeat([[0] * 6 + [-1]])), robot, ticks=250)
    assert (torques[0] > -3).all() and (torques[-1] == -40).all()


def test_a_fault_stops_the_robot_before_any_command():
    env = make("reach")
    for decider, options, words in [
        (Scripted([[[np.nan] * 7]]), {}, "action vx of env 0 is nan"),
        (make_decider("hold", env), {"period_s": 0.02}, "sim_dt=0.02"),
    ]:
        robot = simulated_robot(env.scene)
        result = run_session(env, decider, robot, **options)
        assert result.exit_reason == "controller_error" and words in result.error
        assert robot.stopped and robot.steps == 0


def test_a_robot_or_task_that_does_not_fit_is_refused():
    env = make("reach")
    weak = {"torque_limit": np.full(7, 20, np.float32)}
    for spec, words in [({"joint_names": tuple("abcdefg")}, "no joint a, b"), (weak, "joint1")]:
        with pytest.raises(InputError, match=words):
            run_session(env, Scripted([]), simulated_robot(env.scene, **spec))
    with pytest.raises(InputError, match="lift observes objects"):
        run_session(make("lift"), Scripted([]), simulated_robot(env.scene))
