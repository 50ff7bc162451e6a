"""Our IK and OSC as action terms of a user's own ManagerEnv."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from motrix_workbench.bridges.motrixlab import internals
from motrix_workbench.bridges.motrixlab.follower import Follower
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import Env, Task
from motrix_workbench.envs.actions import TASK_SPACES
from motrix_workbench.envs.group import arm_suffix
from motrix_workbench.envs.plant import MeasuredPlant
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.robots.foreign import adopt_world
from motrix_workbench.sim.scene import Scene

# isort: split
# These come after `internals`, which answers a missing or different MotrixLab.
from gymnasium.spaces import Box
from motrix_env_core import configclass
from motrix_env_core import manager as lab
from motrix_env_core.array.env import ArrayEnvState, NpObs
from motrix_env_core.sim.write import CtrlTargetsWrite
from numba import literally

GROUPS = ("controller", "privileged")


@lab.kernel_data
class TaskSpaceState(lab.ActionState):
    """What the term keeps between steps. Kernels find it in `ctx.actions[name]`."""

    target_pos: np.ndarray
    target_quat_xyzw: np.ndarray
    posture: np.ndarray
    posture_lag: np.ndarray
    grip_target: np.ndarray
    observed: np.ndarray  # both groups, flat; `TaskSpaceAction.columns` says where a term is


_KEPT = ("target_pos", "target_quat_xyzw", "posture", "posture_lag", "grip_target")


class TaskSpaceAction(lab.ActionTerm):
    """`arm_env` is one of our envs on the same scene. It runs the law, and follows the physics."""

    state: TaskSpaceState

    def __init__(self, env: lab.ManagerEnv, cfg: "TaskSpaceActionCfg", route: list[str]):
        self._physics = internals.Physics(env)
        tools = [cfg.ee] if cfg.ee else []
        world, name = internals.world_of(env), type(env).__name__
        robot = adopt_world(world, name, tools, speed_limits=cfg.speed_limits)
        if len(robot.arms) > 1:
            choices = ", ".join(arm.name for arm in robot.arms)
            raise InputError(
                f"{name} has several arms; give each a term, with ee one of: {choices}"
            )
        (arm,) = robot.arms
        if arm.gripper and not set(arm.gripper.actuators) <= set(route):
            robot = replace(robot, arms=(replace(arm, gripper=None),))
        self.arm_env = ours = Env(
            Scene(robot, env.cfg.sim.dt),
            Task,
            num_envs=env.num_envs,
            controller=cfg.controller,
            action=cfg.action,
            ctrl_dt=env.cfg.ctrl_dt,
            plant=MeasuredPlant,
        )
        ours.configure(dict(cfg.settings))
        self._arm, self._follower = ours.arms[0], Follower(self._physics, ours.sim)
        self._wire(env, route)

        self.columns: dict[tuple[str, str], slice] = {}
        width = 0
        for key, rows in self._terms().items():
            self.columns[key] = slice(width, width := width + rows.shape[1])
        space = ours.action_space
        state = TaskSpaceState(
            action_queue=np.zeros((env.num_envs, 2, *space.shape), np.float32),
            action_ptr=np.zeros(1, np.int64),
            observed=np.zeros((env.num_envs, width), np.float32),
            **{name: np.array(self._arm[name], np.float32, order="C") for name in _KEPT},
        )
        super().__init__(Box(space.low.astype(np.float32), space.high.astype(np.float32)), state)

    def targets(self) -> dict[str, Array]:
        return {name: getattr(self.state, name) for name in _KEPT}

    def apply(self) -> None:
        """Runs before every physics substep."""
        self._writes.buffer("arm")[:] = self._joint_ctrl()
        self._writes.execute()

    def sense(self) -> None:
        """Runs after the physics."""
        self._follower.update()
        self.arm_env.conclude_step()
        self._publish()

    def settle(self, env_ids: Array) -> None:
        """Runs when those envs have been given their new state."""
        self._follower.update()
        self.arm_env.reset(env_ids)
        self._publish()

    def _process(self, actions: Array) -> Array:
        arm, sim = self._arm, self.arm_env.sim
        for name, rows in self.targets().items():
            arm[name] = rows.copy()
        if not np.array_equal(sim.dof_pos, self._physics.dof_pos):  # somebody moved it since
            self._follower.update()
            self.arm_env.refresh()
        self.arm_env.process(actions)
        ctrl = sim.ctrl.copy()
        ctrl[:, self._joints] = self._joint_ctrl()
        return ctrl[:, self._route]

    def _reset(self, env_ids: Array) -> None:
        """MotrixLab calls this before it writes the new state, which is too early."""

    def _wire(self, env: lab.ManagerEnv, route: list[str]) -> None:
        arm, actuators = self._arm, self._arm.sim.laws
        self._route = [actuators.names.index(name) for name in route]
        self._joints = arm.chain.actuation.actuators.tolist()
        for joint, index in zip(arm.spec.joints, self._joints, strict=True):
            if index not in self._route:
                raise InputError(
                    f"the joint {joint} of the arm needs one actuator of its own among the "
                    f"term's actuator_names: {', '.join(route)}"
                )
        driven = {*self._joints, *(arm.chain.grip_actuators if arm.gripper else ())}
        if spare := [actuators.names[index] for index in self._route if index not in driven]:
            raise InputError(
                f"these actuators are not of the arm of {arm.spec.name} or of its gripper, so "
                f"leave them out of the term's actuator_names: {', '.join(spare)}"
            )
        names = tuple(actuators.names[index] for index in self._joints)
        self._writes = env.sim.compile_writes({"arm": CtrlTargetsWrite(names)})

    def _joint_ctrl(self) -> Array:
        """A position servo gets the set point at which it exerts the law's torque."""
        command, chain = self._arm.command, self._arm.chain
        assert command
        joint_pos = self._physics.dof_pos[:, chain.pos_index]
        joint_vel = self._physics.dof_vel[:, chain.vel_index]
        return chain.actuation.ctrl(command.torque(joint_vel), joint_pos, joint_vel)

    def _terms(self) -> dict[tuple[str, str], Array]:
        return {
            (group, name): rows.reshape(len(rows), -1)
            for group in GROUPS
            for name, rows in getattr(self.arm_env.state.obs, group).items()
        }

    def _publish(self) -> None:
        np.concatenate(list(self._terms().values()), axis=1, out=self.state.observed)
        for name, rows in self.targets().items():
            rows[:] = self._arm[name]


@configclass(kw_only=True)
class TaskSpaceActionCfg(lab.ActionCfg):
    """The gripper is the action's last column if `actuator_names` has its actuators."""

    controller: ClassVar[str]
    ee: str | None = None  # the tool's site or link; by default it is found
    action: str = "twist"  # or "pose", or "position"
    settings: dict[str, Any] = field(default_factory=dict)  # such as {"ik.gain": 15}
    speed_limits: dict[str, float] = field(default_factory=dict)  # by joint

    def __call__(self, env: lab.ManagerEnv, actuators: Any) -> TaskSpaceAction:
        if not isinstance(env, SubstepManagerEnv):
            raise InputError(
                f"{type(self).__name__} acts at every physics substep, so {type(env).__name__} "
                "must be a SubstepManagerEnv"
            )
        if self.action not in TASK_SPACES:
            raise unknown("action", self.action, TASK_SPACES)
        return TaskSpaceAction(env, self, [actuator.name for actuator in actuators or ()])


@configclass(kw_only=True)
class IkActionCfg(TaskSpaceActionCfg):
    controller: ClassVar[str] = "ik"


@configclass(kw_only=True)
class OscActionCfg(TaskSpaceActionCfg):
    controller: ClassVar[str] = "osc"


@lab.dispatch
def _arm_obs(ctx: lab.ManagerContext, out: np.ndarray, action_name: str, start: int) -> None:
    action_name = literally(action_name)
    out[:] = ctx.actions[action_name].observed[start : start + out.shape[0]]


@configclass(kw_only=True)
class ArmObsCfg(lab.ObservationTermCfg):
    """Puts a term of the controller or privileged group in the `policy` or `value` group."""

    term: str
    group: str = "controller"
    action_name: str = "arm"

    def __call__(self, ctx: Any) -> lab.ObsTerm:
        ours = {k: t for k, t in ctx.action_terms.items() if isinstance(t, TaskSpaceAction)}
        if self.action_name not in ours:
            raise unknown("IK or OSC action", self.action_name, ours)
        if self.group not in GROUPS:
            raise unknown("group", self.group, GROUPS)
        columns = {
            k: at for (g, k), at in ours[self.action_name].columns.items() if g == self.group
        }
        if (at := columns.get(self.term)) is None:
            raise unknown(f"{self.group} term", self.term, columns)
        return lab.ObsTerm(at.stop - at.start, _arm_obs, self.action_name, at.start)


@dataclass
class GroupedObs(NpObs):
    """MotrixLab's two groups, and ours. A second arm's terms end in `_2`."""

    controller: Mapping[str, Array] = field(default_factory=dict)
    privileged: Mapping[str, Array] = field(default_factory=dict)


class SubstepManagerEnv(lab.ManagerEnv):
    """Calls `apply()`, on each action term that has it, before every physics substep."""

    def physics_step(self) -> None:
        hooks = [term.apply for term in self.action_terms.values() if hasattr(term, "apply")]
        for _ in range(self.cfg.sim_substeps):
            for apply in hooks:
                apply()
            self.sim.step(1)
        for term in self._arm_terms():
            term.sense()

    def reset(self, env_ids: Array, sim_reset_ids: Array | None = None) -> None:
        super().reset(env_ids, sim_reset_ids)
        for term in self._arm_terms():
            term.settle(env_ids if sim_reset_ids is None else np.union1d(env_ids, sim_reset_ids))

    def compute_observation(self, state: ArrayEnvState) -> ArrayEnvState:
        state = super().compute_observation(state)
        groups = {
            group: {
                name + arm_suffix(i): rows
                for i, term in enumerate(self._arm_terms())
                for name, rows in getattr(term.arm_env.state.obs, group).items()
            }
            for group in GROUPS
        }
        return state.replace(obs=GroupedObs(state.obs.policy, state.obs.value, **groups))

    def _arm_terms(self) -> list[TaskSpaceAction]:
        return [term for term in self.action_terms.values() if isinstance(term, TaskSpaceAction)]
