"""A loaded robot, described in plain values that JSON can hold."""

from typing import Any

import numpy as np

from motrix_workbench.diagnostics.jacobian_check import JacobianFunction, check_jacobian
from motrix_workbench.engine import chatter, msd
from motrix_workbench.envs import Env
from motrix_workbench.envs.task import Task
from motrix_workbench.robots.actuators import Actuators
from motrix_workbench.robots.robot import Robot
from motrix_workbench.robots.tree import Tree, spring_of
from motrix_workbench.sim.scene import Scene


def robot_report(robot: Robot, jacobian: JacobianFunction | None = None) -> dict[str, Any]:
    """`jacobian` is checked in place of the first arm's own."""
    arms = []
    if robot.arms:
        env = Env(Scene(robot), Task)
        arms = [_arm(env, i, None if i else jacobian) for i in range(len(robot.arms))]
    with chatter():
        actuators = Actuators(robot.world, msd.build(robot.world))
    joints = _joints(robot, actuators)
    in_arms = [joints.pop(name) for arm in robot.arms for name in arm.joints]
    first = arms[0] if arms else {}
    return {
        "path": str(robot.path),
        "sha256": robot.sha256,
        **{key: first.get(key) for key in ("ee", "singular_values", "jacobian_error")},
        "joints": in_arms or list(joints.values()),
        "other_joints": list(joints.values()) if in_arms else [],
        "arms": arms,
        "actuators": _actuators(robot, actuators),
        "files": [str(file) for file in robot.files],
        "candidates": robot.candidates,
        "frames": robot.frames,
        "repairs": robot.repairs,
    }


def _arm(env: Env, index: int, jacobian: JacobianFunction | None) -> dict[str, Any]:
    arm, state = env.arms[index].spec, env.arms[index].truth
    check, gripper = check_jacobian(env, jacobian, index), arm.gripper
    return {
        "ee": arm.name,
        "joints": arm.joints,
        "tool_link": arm.tool_link,
        "tool_offset": _plain(arm.tool_offset),
        "start_pos": _plain(state.ee_pos[0]),
        "reach": _plain(arm.reach),
        "gripper": gripper and {"joints": gripper.joints, "width": _plain(gripper.width)},
        "singular_values": _plain(np.linalg.svd(state.jacobian[0], compute_uv=False)),
        "jacobian_error": _plain(check.error),
        "jacobian_passed": check.passed,
        "jacobian_verdict": check.verdict,
    }


def _joints(robot: Robot, actuators: Actuators) -> dict[str, dict[str, Any]]:
    tree = Tree(robot.world)
    arm_of = {joint: arm.name for arm in robot.arms for joint in arm.joints}
    speeds = {j: v for arm in robot.arms for j, v in zip(arm.joints, arm.speed_limit, strict=True)}
    joints = {}
    for name, joint in tree.joints.items():
        ball = tree.is_ball(name)
        moving = [i for i, weights in enumerate(actuators.weights) if weights.get(name)]
        kinds = sorted({_kind(actuators, index) for index in moving})
        lower, upper = _plain(tree.limits(name))
        joints[name] = {
            "name": name,
            "type": "ball" if ball else "hinge" if tree.is_hinge(name) else "slider",
            "arm": arm_of.get(name),
            "lower": lower,
            "upper": upper,
            "start": None if ball else _plain(robot.home_pos[name][0]),
            "speed_limit": _plain(speeds.get(name, np.inf)),
            "force_limit": _plain(np.abs(actuators.torque_range(name)).max()) if kinds else None,
            "friction": _plain(joint.friction_loss),
            "damping": _plain(spring_of(joint)[1]),
            "actuator": ", ".join(kinds) or None,
        }
    return joints


def _actuators(robot: Robot, actuators: Actuators) -> list[dict[str, Any]]:
    """In the order of the `native` controller's action."""
    return [
        {
            "name": actuators.names[index],
            "kind": _kind(actuators, index),
            "joints": list(actuators.weights[index]),
            "ctrl_range": _plain(actuators.ctrl_range[:, index]),
            "kp": _plain(actuators.stiffness[index]),
            "kv": _plain(actuators.damping[index]),
        }
        for index in map(actuators.names.index, robot.native_actuators)
    ]


def _kind(actuators: Actuators, index: int) -> str:
    if actuators.stiffness[index]:
        return "servo"
    return "speed servo" if actuators.damping[index] else "motor"


def _plain(value: Any) -> Any:
    """Numbers without float32's noise, and None for those that are not finite."""
    if np.ndim(value):
        return [_plain(item) for item in value]
    return float(f"{value:.6g}") if np.isfinite(value) else None
