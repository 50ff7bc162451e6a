"""A MotrixLab ManagerEnv whose action is a twist of the tool, under the workbench's OSC."""

import numpy as np
from motrix_env_core import SceneCfg, SimCfg, configclass, registry
from motrix_env_core import manager as lab
from motrix_env_core.config.sim_reset import ResetTermCfg
from motrix_env_core.mdp.rewards import ActionRateRewardCfg
from motrix_env_core.numba.kernel_data import Map
from motrix_env_core.sim.write import BodyJointPositionWrite

from motrix_workbench import assets
from motrix_workbench.bridges.motrixlab.actions import ArmObsCfg, OscActionCfg, SubstepManagerEnv

HOME = (0.0, 0.38852, 0.0, 1.84964, 0.0, 0.90343, 0.0, 0.04, 0.04)


@lab.dispatch
def go_home(ctx: lab.ManagerContext, writes: Map[np.ndarray]) -> None:
    for joint, position in enumerate(HOME):
        writes["pos"][joint] = position


@configclass(kw_only=True)
class HomeCfg(ResetTermCfg):
    def __call__(self, ctx):
        return lab.ResetTerm(go_home, writes={"pos": BodyJointPositionWrite("base")})


@configclass
class ResetsCfg(lab.ManagerResetCfg):
    home: HomeCfg = HomeCfg()


@registry.envcfg("osc-arm")
def osc_arm() -> lab.ManagerBasedEnvCfg:
    return lab.ManagerBasedEnvCfg(
        scene=SceneCfg(file=str(assets.ROBOT)),
        sim=SimCfg(dt=0.002),
        ctrl_dt=0.02,
        max_episode_seconds=3.0,
        sim_reset=ResetsCfg(),
        actions={"arm": OscActionCfg(ee="tool", settings={"osc.damping_ratio": 1.2})},
        observations={
            "policy": {"joints": ArmObsCfg(term="joint_pos"), "tool": ArmObsCfg(term="ee_pos")},
            "value": {"force": ArmObsCfg(term="contact_force", group="privileged")},
        },
        rewards={"smooth": ActionRateRewardCfg(weight=-0.1, action_name="arm")},
    )


registry.register_env("osc-arm", SubstepManagerEnv)

if __name__ == "__main__":
    env = registry.make("osc-arm", num_envs=4)
    start = env.init_state().obs.controller["ee_pos"]
    upwards = np.tile(np.float32([0, 0, 0.1, 0, 0, 0, 0]), (4, 1))
    for _ in range(50):
        state = env.step(upwards)
    rise = (state.obs.privileged["ee_pos"] - start)[:, 2].mean()
    print(f"In 1 s at 0.1 m/s, the tools rose {rise:.3f} m")
