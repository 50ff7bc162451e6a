"""A MotrixLab env as the plant of one of ours. Theirs is stepped, and ours shows its state."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from motrix_workbench.bridges.motrixlab.follower import Follower
from motrix_workbench.bridges.motrixlab.hosted import Hosted
from motrix_workbench.bridges.motrixlab.steering import Steering
from motrix_workbench.bridges.motrixlab.survey import Survey
from motrix_workbench.controllers import IkSettings
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import ActionTerm, IkTerm
from motrix_workbench.envs.actions import Motions
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.drives import Drive
from motrix_workbench.envs.native import NATIVE, WholeRobotTerm
from motrix_workbench.envs.plant import Plant, Snapshot

OUTPUT = "motrixlab/"  # begins the name in the memory of each thing that the env gives
_SAVED = "motrixlab"  # in a snapshot


class HostedPlant(Plant):
    """It takes its own action, or `ik` where it can be steered."""

    takes_torque = independent = False
    drive = "the env's own action"

    def __init__(self, arms: Sequence[ArmHandle], survey: Survey, hosted: Hosted | None = None):
        super().__init__(arms)
        self.survey, self.hosted = survey, hosted or Hosted(survey.name, self.sim.num_worlds)
        self.controllers = {NATIVE: None, "ik": IkTerm} if survey.responses else {NATIVE: None}
        self._follower = Follower(self.hosted.physics, self.sim)
        self._steering = {arm: Steering(arm, survey.responses) for arm in arms if survey.responses}
        self._native = True
        ik: IkSettings = arms[0].settings.add("ik", IkSettings())
        ik.gain = round(min([ik.gain, *(each.gain for each in self._steering.values())]), 1)
        for name, rows in self.hosted.outputs().items():
            self.memory.declare(OUTPUT + name, np.zeros(rows.shape[1:]))

    def another(self) -> Callable[[Sequence[ArmHandle]], Plant]:
        return partial(HostedPlant, survey=self.survey)

    def native_term(self) -> ActionTerm:
        return _OwnAction(self)

    def configure(self, terms: Sequence[ActionTerm]) -> None:
        self._native = isinstance(terms[0], _OwnAction)

    def start(self, chosen: Array, dof_pos: Array) -> None:
        self.hosted.reset(chosen, [int(self.memory["episode_key"][chosen].view(np.uint64)[0])])
        for name, rows in self.hosted.outputs().items():
            if not name.startswith(("reward", "metric/")):  # those still hold the last step's
                self.memory.put(OUTPUT + name, chosen, rows[chosen])
        self._follower.update()
        self.hold_as_found(chosen)

    def step(self, substep: Callable[[], None], drives: Sequence[Drive] | None) -> None:
        memory = self.memory
        actions = memory["action"]
        if not self._native:
            commands = {arm: arm.command for arm in self.arms if arm.command}
            actions = self.steered({a: (c.velocity, a["grip_target"]) for a, c in commands.items()})
        self.hosted.step(actions, [int(memory["seed"][0]), int(memory["tick"][0])])
        memory.update({OUTPUT + name: rows for name, rows in self.hosted.outputs().items()})
        self._follower.update()
        for steering in self._steering.values():
            steering.learn()

    def steered(self, motions: Mapping[ArmHandle, tuple[Array | None, Array]]) -> Array:
        """The env's own action for joint velocities and openings. The rest of it is neutral."""
        actions = np.tile(self.hosted.neutral, (self.sim.num_worlds, 1))
        for arm, (joint_vel, opening) in motions.items():
            if arm in self._steering and joint_vel is not None:
                self._steering[arm].write(actions, joint_vel, opening)
        return actions

    def snapshot(self) -> Snapshot:
        return super().snapshot() | {_SAVED: self.hosted.save()}

    def restore(self, snapshot: Snapshot) -> None:
        self.hosted.load(snapshot[_SAVED])
        self._follower.place_mocaps()
        super().restore(snapshot)


class _OwnAction(WholeRobotTerm):
    """It reaches the env as it is, through the memory."""

    def __init__(self, plant: HostedPlant):
        super().__init__(plant.arms)
        self._plant, self._twist_term = plant, plant.survey.own_term
        self.action_space, self.in_joint_space = plant.survey.action_space, not self._twist_term

    def process(self, actions: Array) -> None:
        pass

    def conclude(self) -> None:
        super().conclude()
        if self._twist_term:
            targets = self._plant.hosted.env.action_terms[self._twist_term].targets()
            for name, rows in targets.items():
                self.arm[name] = rows.copy()

    def actions_for(self, motions: Motions) -> Array:
        if self._twist_term:
            motion = motions[self.arm]
            return np.hstack([motion.twist, motion.grip_rate])[:, : self.action_space.shape[0]]
        return self._plant.steered({arm: (m.joint_vel, m.opening) for arm, m in motions.items()})

    def asked_twists(self, actions: Array) -> dict[ArmHandle, Array]:
        asked = super().asked_twists(actions)
        return asked | {self.arm: actions[:, :6]} if self._twist_term else asked
