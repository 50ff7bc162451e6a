"""Step the workbench's reach task as MotrixLab's trainer does: by its name in the registry."""

import numpy as np
from motrix_env_core import registry

env = registry.make("workbench-reach", {"controller": "osc", "seed": 0}, num_envs=16)
to_goal = env.workbench.policy_layout.slices["tool_to_goal"]

state = env.init_state()
for _ in range(env.cfg.max_episode_steps):
    actions = np.zeros((env.num_envs, *env.action_space.shape), np.float32)
    actions[:, :3] = 5 * state.obs.policy[:, to_goal]  # m/s
    state = env.step(actions)
print(f"{state.metrics['success'].sum()} of {env.num_envs} episodes ended at the goal")
