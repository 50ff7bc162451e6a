"""Ending a step and a reset, for an env whose physics happen in a robot or in another env."""

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import Env, State


def conclude(env: Env) -> State:
    """End a control step, in the state that `env.sim` was given."""
    env.count_step(env.sim.dof_pos, env.sim.dof_vel)
    return env.refresh()


def settle(env: Env, chosen: Array) -> State:
    """Make the chosen envs hold the state that `env.sim` was given: tool, posture and grip."""
    env.memory.pop("past_states", None)
    env.refresh()
    for arm in env.arms:
        present = {
            "target_pos": arm.state.ee_pos,
            "target_quat_xyzw": arm.state.ee_quat_xyzw,
            "posture": arm.state.joint_pos,
            "grip_target": arm.opening(env.sim.dof_pos).clip(0, 1),
        }
        for name, value in present.items():
            arm[name] = arm[name].copy()
            arm[name][chosen] = value[chosen]
    return env.refresh()
