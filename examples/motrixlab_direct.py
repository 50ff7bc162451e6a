"""A MotrixLab DirectEnv whose action is joint deltas, opened in the workbench.

motrix-workbench --env motrixlab:examples/motrixlab_direct.py:delta-reach
"""

import numpy as np
from gymnasium.spaces import Box
from motrix_env_core import SceneCfg, SimCfg, configclass, registry
from motrix_env_core.direct.env import DirectEnv, DirectEnvCfg
from motrix_env_core.sim import BodyJointPositionQuery, SitePositionQuery
from motrix_env_core.sim.write import BodyJointPositionWrite, CtrlTargetsWrite

from motrix_workbench import assets

HOME = np.array([0, 0.39, 0, 1.85, 0, 0.9, 0, 0.04, 0.04], np.float32)


@registry.envcfg("delta-reach")
@configclass
class DeltaReachCfg(DirectEnvCfg):
    scene: SceneCfg = SceneCfg(file=str(assets.ROBOT))
    sim: SimCfg = SimCfg(dt=0.002)
    ctrl_dt: float = 0.02
    max_episode_seconds: float = 3.0


@registry.env("delta-reach")
class DeltaReach(DirectEnv):
    """Seven joint deltas, then a gripper that closes above zero."""

    action_space = Box(-1, 1, (8,))
    observation_space = Box(-np.inf, np.inf, (12,))

    def __init__(self, cfg, num_envs=1, backend=None):
        super().__init__(cfg, num_envs, backend)
        self.reads = self.sim.compile_reads(
            {"joints": BodyJointPositionQuery(body="base"), "tool": SitePositionQuery(site="tool")}
        )
        self.controls = self.sim.compile_writes({"ctrl": CtrlTargetsWrite()})
        self.starts = self.sim.compile_writes({"pos": BodyJointPositionWrite("base")}, reset=True)
        self.goal = np.zeros((num_envs, 3), np.float32)

    def reset(self, env_ids):
        self.starts.buffer("pos")[env_ids] = HOME
        self.starts.execute(env_ids)
        self.reads.execute(env_ids)
        offset = np.random.uniform(-0.1, 0.1, (len(env_ids), 3))
        self.goal[env_ids] = self.reads["tool"][env_ids] + offset

    def apply_action(self, actions, state):
        ctrl = self.controls.buffer("ctrl")
        ctrl[:, :7] = self.reads["joints"][:, :7] + 0.2 * actions[:, :7]
        ctrl[:, 7:] = np.where(actions[:, 7:] > 0, 0, 0.04)
        self.controls.execute()
        return state

    def compute_transition(self, state):
        self.reads.execute()
        distance = np.linalg.norm(self.goal - self.reads["tool"], axis=1)
        terms = {"distance": -distance, "near": np.exp(-distance / 0.02)}
        return state.replace(
            reward=sum(terms.values()), reward_terms=terms, metrics={"success": distance < 0.01}
        )

    def compute_observation(self, state):
        return state.replace(obs=np.hstack([self.reads["joints"], self.goal - self.reads["tool"]]))


if __name__ == "__main__":
    from motrix_workbench.envs import make

    env = make("motrixlab:delta-reach")
    print(f"The action is {env.action_space.meaning}")
    env.set_controller("ik")
    state = env.reset()
    while not state.done[0]:
        twist = np.zeros((1, 7))
        twist[:, :3] = 4 * state.obs.policy[:, 9:]
        state = env.step(twist)
    print(f"At the goal: {state.success[0]}")
