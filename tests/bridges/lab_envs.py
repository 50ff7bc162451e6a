"""Envs written against the real MotrixLab packages, in the styles of its own tasks."""

import random
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box
from motrix_env_core import SceneCfg, SimCfg, configclass, registry
from motrix_env_core import manager as lab
from motrix_env_core.config import scene
from motrix_env_core.direct.env import DirectEnv, DirectEnvCfg
from motrix_env_core.mdp import observations, rewards
from motrix_env_core.mdp.action import JointPositionActionCfg
from motrix_env_core.sim import DofPositionQuery, model, write
from support import EXAMPLES

from motrix_workbench import assets

sys.path.append(str(EXAMPLES))
import motrixlab_direct as direct
import motrixlab_manager as manager

JOINTS = [*(f"joint{i}" for i in range(1, 8)), "left_finger", "right_finger"]
_FOLDER = tempfile.TemporaryDirectory()


def saved(name, text):
    (path := Path(_FOLDER.name, name)).write_text(text)
    return str(path)


@configclass
class RobotOnlyCfg(scene.SceneObjsCfg):
    floor: scene.FlatTerrainCfg = scene.FlatTerrainCfg()
    robot: scene.RobotCfg = scene.RobotCfg(
        model=scene.MjcfFileCfg(file=assets.ROBOT),
        base_link_name="base",
        translation=(0.2, -0.1, 0.0),
        rotation=(0.0, 0.0, 0.6, 0.8),
        key_pose=scene.KeyPoseCfg(joint_names=JOINTS, poses={"default": list(manager.HOME)}),
    )


@registry.envcfg("stock-arm")
def stock_arm() -> lab.ManagerBasedEnvCfg:
    """MotrixLab's own action and terms, on a base that is shifted and turned."""
    limits = model.BodyJointPositionLimitsQuery(body="base")
    return lab.ManagerBasedEnvCfg(
        scene=SceneCfg(objs=RobotOnlyCfg()),
        sim=SimCfg(dt=0.004),
        ctrl_dt=0.02,
        max_episode_seconds=1.0,
        sim_reset=manager.ResetsCfg(),
        queries=lab.SimQueriesCfg(
            model={"actuator_kp": model.ActuatorKpQuery(), "robot_joint_position_limits": limits}
        ),
        actions={"joint_position": JointPositionActionCfg(action_delay_steps=(1, 1))},
        observations={
            "policy": {
                "joints": observations.BodyJointPosRelObsCfg(
                    noise=observations.UniformNoiseCfg(amplitude=0.01)
                ),
                "last_action": observations.ActionsObsCfg(),
            }
        },
        rewards={"smooth": rewards.ActionRateRewardCfg(weight=-0.1)},
    )


registry.register_env("stock-arm", lab.ManagerEnv)


def register(name, env_type, file, **fields):
    def config() -> DirectEnvCfg:
        options = {"sim": SimCfg(dt=0.005), "ctrl_dt": 0.02} | fields
        return DirectEnvCfg(scene=SceneCfg(file=file), **options)

    registry.register_env_config(name, config)
    registry.register_env(name, env_type)


def soft_arm():
    """Weak `general` servos, a tendon for the gripper, a mesh, a marker and a heavy block."""
    saved("tip.obj", "v 0 0 0\nv .03 0 0\nv 0 .03 0\nv 0 0 .03\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4")
    servos = "".join(
        f'<general name="a{i}" joint="{joint}" biastype="affine" gainprm="150" '
        f'biasprm="0 -150 -8" forcerange="-90 90"/>'
        for i, joint in enumerate(JOINTS[:7])
    )
    extras = f"""<asset><mesh name="tip" file="tip.obj"/></asset>
      <worldbody><body name="marker" mocap="true">
        <geom type="mesh" mesh="tip" contype="0" conaffinity="0"/></body></worldbody>
      <tendon><fixed name="split">
        <joint joint="left_finger" coef="0.5"/><joint joint="right_finger" coef="0.5"/>
      </fixed></tendon>
      <equality><joint joint1="left_finger" joint2="right_finger"/></equality>
      <actuator>{servos}<general name="grip" tendon="split" biastype="affine" ctrlrange="0 255"
        gainprm="0.31373" biasprm="0 -2000 -10"/></actuator></mujoco>"""
    return saved("soft.xml", re.sub(r"(?s)<actuator>.*", extras, assets.ROBOT.read_text()))


class SoftArm(direct.DeltaReach):
    """Unbounded deltas, a gripper drawn at random, and a hand heavier than the model says."""

    action_space = Box(-np.inf, np.inf, (8,))

    def __init__(self, cfg, num_envs=1, backend=None):
        super().__init__(cfg, num_envs, backend)
        self.extras = self.sim.compile_writes(
            {
                "marker": write.KinematicBodyPositionWrite(("marker",)),
                "mass": write.LinkMassWrite(("hand",)),
            }
        )

    def reset(self, env_ids):
        super().reset(env_ids)
        self.extras.buffer("marker")[:, 0] = self.goal
        self.extras.buffer("mass")[:] = self.hand_mass()
        self.extras.execute(env_ids)

    def hand_mass(self):
        return 1.5

    def apply_action(self, actions, state):
        ctrl = self.controls.buffer("ctrl")
        ctrl[:, :7] = self.reads["joints"][:, :7] + actions[:, :7]
        closes = np.random.rand(self.num_envs) < 1 / (1 + np.exp(-actions[:, 7]))
        ctrl[:, 7] = np.where(closes, 0, 255)
        self.controls.execute()
        return state


class RandomMass(SoftArm):
    def hand_mass(self):
        return np.random.uniform(0.5, 20)


class Integrating(direct.DeltaReach):
    """Deltas from the last target, in the reverse order, with noise from its own generator."""

    def __init__(self, cfg, num_envs=1, backend=None):
        super().__init__(cfg, num_envs, backend)
        self.targets, self.rng = np.tile(direct.HOME, (num_envs, 1)), np.random.default_rng()
        self.count = 0

    def reset(self, env_ids):
        super().reset(env_ids)
        self.targets[env_ids] = direct.HOME

    def apply_action(self, actions, state):
        self.count += 1
        self.targets[:, :7] -= 0.1 * actions[:, 6::-1]
        self.controls.buffer("ctrl")[:] = self.targets
        self.controls.execute()
        return state

    def compute_observation(self, state):
        noise = self.rng.normal(0, 0.01, (self.num_envs, 12)) + self.count
        return state.replace(obs=super().compute_observation(state).obs + noise)


class Unseeded(direct.DeltaReach):
    def compute_observation(self, state):
        return state.replace(obs=super().compute_observation(state).obs + random.random())


class ByIndex(direct.DeltaReach):
    """Each env of a batch is rewarded differently, so no copy stands for the first."""

    def compute_transition(self, state):
        state = super().compute_transition(state)
        return state.replace(reward=state.reward + np.arange(self.num_envs))


class Mixing(direct.DeltaReach):
    def apply_action(self, actions, state):
        return super().apply_action(actions + np.roll(actions, 1, axis=1), state)


class Plain(DirectEnv):
    """The action is the controls, and the observation is the positions."""

    written = write.CtrlTargetsWrite()

    def __init__(self, cfg, num_envs=1, backend=None):
        super().__init__(cfg, num_envs, backend)
        self.reads = self.sim.compile_reads({"pos": DofPositionQuery()})
        self.controls = self.sim.compile_writes({"ctrl": self.written})
        self.starts = self.sim.compile_writes({"ctrl": self.written}, reset=True)

    action_space = property(lambda self: Box(-1, 1, (self.num_actuators,)))
    observation_space = property(lambda self: Box(-np.inf, np.inf, (self.num_dof_pos,)))

    def reset(self, env_ids):
        self.starts.execute(env_ids)
        self.reads.execute(env_ids)

    def apply_action(self, actions, state):
        self.controls.buffer("ctrl")[:] = actions
        self.controls.execute()
        return state

    def compute_transition(self, state):
        self.reads.execute()
        return state

    def compute_observation(self, state):
        return state.replace(obs=self.reads["pos"].copy())


def on_motors(prefix, side):
    motors = {j: scene.MotorActuatorCfg(joint_name=j, force_range=(-80, 80)) for j in JOINTS[:7]}
    return scene.BodyCfg(
        model=scene.MjcfFileCfg(file=assets.ROBOT),
        base_link_name="base",
        prefix=prefix,
        translation=(0, side, 0),
        actuators=motors,
    )


@configclass
class TwoArmsCfg(scene.SceneObjsCfg):
    left: scene.BodyCfg = on_motors("left_", 0.5)
    right: scene.BodyCfg = on_motors("right_", -0.5)


@registry.envcfg("two-arms")
def two_arms() -> DirectEnvCfg:
    return DirectEnvCfg(scene=SceneCfg(objs=TwoArmsCfg()), sim=SimCfg(dt=0.005), ctrl_dt=0.01)


@registry.env("two-arms")
class TwoArms(Plain):
    """The action is torques."""

    def __init__(self, cfg, num_envs=1, backend=None):
        super().__init__(cfg, num_envs, backend)
        joints = tuple(side + joint for side in ("left_", "right_") for joint in JOINTS)
        self.starts = self.sim.compile_writes({"pos": write.JointPositionWrite(joints)}, reset=True)
        self.starts.buffer("pos")[:] = np.tile(direct.HOME, 2)

    def apply_action(self, actions, state):
        return super().apply_action(80 * actions, state)


class Paddle(Plain):
    """No joint and no actuator: the action places a kinematic body."""

    action_space = Box(-1, 1, (3,))
    written = write.KinematicBodyPositionWrite(("paddle",))

    def apply_action(self, actions, state):
        return super().apply_action(actions[:, None], state)


CARTPOLE = """<mujoco><worldbody><body name="cart" pos="0 0 1">
  <joint name="rail" type="slide" axis="1 0 0"/><geom type="box" size=".1 .05 .05"/>
  <body name="pole"><joint name="pivot" axis="0 1 0"/>
    <geom type="capsule" fromto="0 0 0 0 0 .6" size=".02"/></body></body></worldbody>
  <actuator><motor name="push" joint="rail" gear="20"/></actuator></mujoco>"""
LEGS = {f"leg{i}": (0.2 * (-1) ** i, 0.12 * (-1) ** (i // 2)) for i in range(4)}
QUADRUPED = """<mujoco><worldbody><geom type="plane" size="5 5 1"/>
  <body name="trunk" pos="0 0 .23"><freejoint/><geom type="box" size=".22 .1 .04"/>{}</body>
  </worldbody><actuator>{}</actuator></mujoco>""".format(
    "".join(
        f'<body name="{name}" pos="{x} {y} 0"><joint name="{name}" axis="0 1 0" armature=".05"/>'
        '<geom type="capsule" fromto="0 0 0 0 0 -.2" size=".02"/></body>'
        for name, (x, y) in LEGS.items()
    ),
    "".join(f'<position name="{name}" joint="{name}" kp="40" kv="2"/>' for name in LEGS),
)
PADDLE = """<mujoco><worldbody><body name="ball" pos="0 0 1"><freejoint/><geom size=".03"/></body>
  <body name="paddle" mocap="true"><geom type="box" size=".2 .2 .02"/></body>
  </worldbody></mujoco>"""

register("soft-arm", SoftArm, soft_arm(), ctrl_dt=0.01, max_episode_seconds=0.5)
register("random-mass", RandomMass, soft_arm())
for each in (Integrating, Unseeded, ByIndex, Mixing):
    register(each.__name__.lower(), each, str(assets.ROBOT))
for name, text in {"cartpole": CARTPOLE, "quadruped": QUADRUPED}.items():
    register(name, Plain, saved(f"{name}.xml", text))
register("paddle", Paddle, saved("paddle.xml", PADDLE))
