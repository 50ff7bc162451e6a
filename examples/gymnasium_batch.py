"""Drive a batch of reach episodes through Gymnasium, with a proportional rule as the policy."""

import gymnasium
import numpy as np

import motrix_workbench.gym  # noqa: F401 (registers the envs)

envs = gymnasium.make_vec("MotrixWorkbench/Reach-v0", num_envs=16, controller="osc")
to_goal = envs.unwrapped.workbench.policy_layout.slices["tool_to_goal"]

obs, info = envs.reset(seed=0)
truncated = np.zeros(envs.num_envs, bool)
while not truncated.all():
    actions = np.zeros(envs.action_space.shape, np.float32)
    actions[:, :3] = 5 * obs[:, to_goal]  # m/s
    obs, reward, terminated, truncated, info = envs.step(actions)
print(f"{info['is_success'].sum()} of {envs.num_envs} episodes ended at the goal")
