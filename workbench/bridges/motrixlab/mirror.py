"""One of our envs that shows a MotrixLab env. Theirs is stepped, and ours copies its state."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from motrix_workbench.bridges import shadow
from motrix_workbench.bridges.motrixlab.follower import Follower
from motrix_workbench.bridges.motrixlab.hosted import Hosted
from motrix_workbench.bridges.motrixlab.steering import Steering
from motrix_workbench.bridges.motrixlab.survey import Survey
from motrix_workbench.controllers import IkSettings
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import ActionTerm, Env, IkTerm, Observation, State, Task, Term, reward
from motrix_workbench.envs.env import Controller, Snapshot
from motrix_workbench.envs.observations import FlatLayout
from motrix_workbench.envs.task import Terms
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.sim.scene import Scene

NATIVE = "native"
_SAVED, _OUTPUT = "motrixlab", "motrixlab/"  # in a snapshot
_STEPS, _RESETS = range(2)  # random streams


class ForeignTask(Task):
    """Passes on the env's own verdicts. A subclass for each env holds what was found out."""

    survey: ClassVar[Survey]
    hold_seconds = 0.0

    def output(self, name: str) -> Array:
        return self.env.memory[_OUTPUT + name]

    def observe(self, arms: Terms, dof_pos: Array, dof_vel: Array) -> Terms:
        survey = self.survey
        terms = {f"value_{k}": self.output("value")[:, at] for k, at in survey.value.items()}
        return terms | {f"metric_{k}": self.output(f"metric/{k}")[:, None] for k in survey.metrics}

    def achieved(self, truth: Terms) -> Array:
        flag = truth.get("metric_success", truth.get("metric_is_success"))
        return super().achieved(truth) if flag is None else flag[:, 0] > 0.5

    def failed(self, truth: Terms) -> Array:
        return self.output("terminated") > 0

    @reward(1.0)
    def total(self, truth: Terms) -> Array:
        return self.output("reward") / self.env.ctrl_dt


class NativeTerm(ActionTerm):
    """One arm's columns of the env's own action, which goes to the env as it is."""

    holds_gripper = True

    def __init__(self, mirror: "Mirror", arm: int, columns: list[int]):
        super().__init__(mirror.arms[arm])
        self.action_space = mirror.survey.action_space
        self._mirror, self._index, self._columns = mirror, arm, columns

    def process(self, actions: Array) -> None:
        pass

    def actions_for(self, joint_vel: Array, opening: Array) -> Array:
        """An env that cannot be steered gets its neutral action."""
        return self._mirror.steered({self._index: (joint_vel, opening)})[:, self._columns]


class Mirror(Env):
    """Its controller is `native`, or `ik` where the env can be steered.

    With a `ctrl_dt` longer than the env's, as a planner's twin has, each action is repeated.
    """

    quick_to_build = False

    def __init__(
        self,
        scene: Scene,
        task: type[ForeignTask],
        *,
        num_envs: int = 1,
        ctrl_dt: float = 0.0,
        hosted: Hosted | None = None,
        **options: Any,
    ):
        self.survey = survey = task.survey
        self.hosted = hosted or Hosted(survey.name, num_envs)
        self.controllers: Mapping[str, Any] = {NATIVE: NativeTerm}  # type: ignore[misc]
        if survey.responses:
            self.controllers = {NATIVE: NativeTerm, "ik": IkTerm}  # type: ignore[misc]
        own_dt = self.hosted.env.cfg.ctrl_dt
        self._repeats = max(round(ctrl_dt / own_dt), 1)
        self._follower: Follower | None = None
        super().__init__(
            scene, task, num_envs=num_envs, controller=NATIVE, ctrl_dt=own_dt, **options
        )
        self.policy_layout = FlatLayout(
            {
                name: Term.of([str(i) for i in range(at.stop - at.start)])
                for name, at in survey.policy.items()
            }
        )

    def set_controller(self, controller: Controller) -> None:
        if self._follower is None:
            self._connect()
        if controller in ("ik", IkTerm) and "ik" in self.controllers:
            return super().set_controller("ik")
        if controller not in (NATIVE, NativeTerm) and not (
            controller == "ik" and self.survey.own_term
        ):
            raise unknown(f"controller for {self.name}", controller, self.controllers)
        space, later = self.survey.action_space, [s.columns for s in self._steering[1:]]
        first = [c for c in range(space.shape[0]) if not any(c in taken for taken in later)]
        columns: list[Any] = [first, *later, *[[]] * len(self.arms)]
        self.action_terms = [
            (NativeTerm(self, i, columns[i]), columns[i]) for i in range(len(self.arms))
        ]
        self.action_space, self.controller = space, NATIVE
        if "action" in self.memory:
            neutral = np.tile(self.hosted.neutral, (self.num_envs, 1))
            self.memory["action"] = self.memory["previous_action"] = neutral

    def steered(self, motions: Mapping[int, tuple[Array, Array]]) -> Array:
        """The env's own action for some arms' joint velocities and openings; else neutral."""
        actions = np.tile(self.hosted.neutral, (self.num_envs, 1))
        for index, steering in enumerate(self._steering):
            if index in motions:
                steering.write(actions, *motions[index])
        return actions

    def reset(self, env_ids: Sequence[int] | Array | None = None, seed: int | None = None) -> State:
        chosen = self.mask(env_ids)
        count = int(self.memory.get("resets", [0])[0]) if seed is None else 0
        self.hosted.reset(chosen, [self.seed if seed is None else seed, _RESETS, count])
        fresh = {_OUTPUT + name: rows for name, rows in self.hosted.outputs().items()}
        for name in fresh:
            if name.startswith((_OUTPUT + "reward", _OUTPUT + "metric/")):
                fresh[name] = np.zeros_like(fresh[name])  # they still hold the last step's
        for arm in self.arms:
            fresh[f"load{arm.suffix}"] = np.zeros((self.num_envs, len(arm.spec.joints)), np.float32)
        for name, rows in fresh.items():
            self.memory[name] = self.memory.get(name, rows).copy()
            self.memory[name][chosen] = rows[chosen]
        super().reset(env_ids, seed)
        self._follow()
        return shadow.settle(self, chosen)

    def step(self, actions: Array) -> State:
        states = [Env.step(self, actions) for _ in range(self._repeats)]
        total = np.sum([state.reward for state in states], axis=0)
        ended = np.any([state.terminated for state in states], axis=0)
        self.state = replace(self.state, reward=total, task_reward=total, terminated=ended)
        return self.state

    def physics_step(self) -> None:
        actions = self.memory["action"]
        if self.controller != NATIVE:
            actions = self.steered(
                {
                    i: (arm.command.velocity, arm["grip_target"])
                    for i, arm in enumerate(self.arms)
                    if arm.command
                }
            )
        self.hosted.step(actions, [self.seed, _STEPS, int(self.memory["tick"][0])])
        self.memory |= {_OUTPUT + name: rows for name, rows in self.hosted.outputs().items()}
        self._follow()
        for steering in self._steering:
            steering.learn()

    def shove(self, body: str | None, force: Array, seconds: float = 0.1) -> None:
        raise InputError(f"{self.name} runs its own physics, so nothing in it can be shoved")

    def snapshot(self) -> Snapshot:
        return super().snapshot() | {_SAVED: self.hosted.save()}

    def restore(self, snapshot: Snapshot) -> State:
        assert self._follower
        self.hosted.load(snapshot[_SAVED])
        self._follower.place_mocaps()
        return super().restore({k: rows for k, rows in snapshot.items() if k != _SAVED})

    def refresh(self) -> State:
        return super().restore(super().snapshot())

    def _connect(self) -> None:
        self._follower = follower = Follower(self.hosted.physics, self.sim)
        steerable = self.arms if self.survey.responses else []
        self._steering = [Steering(a, follower.actuators, self.survey.responses) for a in steerable]
        ik: IkSettings = self.settings.add("ik", IkSettings())
        ik.gain = round(min([ik.gain, *(steering.gain for steering in self._steering)]), 1)

    def _follow(self) -> None:
        assert self._follower
        self._follower.update()

    def _conclude(self, dof_pos: Array, dof_vel: Array, stepped: bool = False) -> State:
        if stepped and self.controller == NATIVE:
            self._take_targets()
        state, memory = super()._conclude(dof_pos, dof_vel, stepped), self.memory
        policy = memory[_OUTPUT + "policy"]
        value = memory.get(_OUTPUT + "value", policy)
        self.state = replace(
            state,
            obs=Observation(
                state.obs.controller, state.obs.privileged, lambda: policy, lambda: value
            ),
            reward_terms={
                name + "_" * (name == "total"): stepped * memory[f"{_OUTPUT}reward/{name}"]
                for name in self.hosted.reward_names
            },
            truncated=memory[_OUTPUT + "truncated"] > 0,
        )
        return self.state

    def _take_targets(self) -> None:
        """The env's own action has no target, so ours go along, ready for a takeover."""
        for arm in self.arms:
            arm["target_twist"] = arm.state.ee_twist
            arm.anchor()
            if gripper := arm.gripper:
                travel = self.sim.ctrl[:, arm.chain.grip_actuators] - gripper.closed_ctrl
                share = travel / (gripper.open_ctrl - gripper.closed_ctrl)
                arm["grip_target"] = share[:, :1].clip(0, 1).astype(np.float32)
        if name := self.survey.own_term:
            for key, rows in self.hosted.env.action_terms[name].targets().items():
                self.arms[0][key] = rows.copy()
