"""Lets a decider that gives twists drive an env with any other action."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from motrix_workbench.controllers import Target, at_rest, track
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.base import Decider, twist_columns
from motrix_workbench.diagnostics.request import Request
from motrix_workbench.envs import ActionSpace, Env, IkTerm, Observation
from motrix_workbench.envs.actions import TASK_SPACES, GripperTerm, opened
from motrix_workbench.envs.spaces import joined
from motrix_workbench.errors import InputError


def twist_space(env: Env) -> ActionSpace:
    parts = [
        (space, arm.suffix)
        for arm in env.arms
        for space in [TASK_SPACES["twist"], *[GripperTerm.action_space] * bool(arm.gripper)]
    ]
    return joined(parts)


class Adapter:
    """Follows the env's controller from step to step. Under a joint-space one it runs our IK law
    here, outside the env, with a target and an opening of its own."""

    def __init__(self, env: Env):
        self._env, self._space, self._columns = env, twist_space(env), twist_columns(env)
        self._ik = [IkTerm(arm) for arm in env.arms]
        self._targets: list[Target] | None = None
        self._openings: list[Array] = []
        self.requests = [Request(np.zeros((env.num_envs, 6))) for _ in env.arms]  # the latest

    @property
    def twists(self) -> list[Array]:
        """What each arm of the first env was last asked to do."""
        return [request.twist[0] for request in self.requests]

    def restart(self) -> None:
        self._targets = None

    def act(self, decider: Decider, obs: Observation) -> Array:
        env, space = self._env, self._env.action_space
        if getattr(decider, "action_kind", None) != "twist":
            self.restart()
            actions = space.checked(decider.act(obs), env.num_envs)
            self.requests = [Request(arm["target_twist"]) for arm in env.arms]
            if space.names == self._space.names:
                self.requests = [Request(actions[:, columns][:, :6]) for columns in self._columns]
            return actions
        if space.kind == "joint":
            obs = self._with_own_targets(obs)
        twists = self._space.checked(decider.act(obs), env.num_envs)
        self.requests = [Request(twists[:, columns][:, :6]) for columns in self._columns]
        if space.kind == "joint":
            return self._through_ik(twists, getattr(decider, "joint_velocity", lambda arm: None))
        self.restart()
        if space.kind != "twist":
            raise InputError(f"it gives twists, and the env's action is {space.meaning}")
        return twists if space.names == self._space.names else self._by_name(twists)

    def _by_name(self, twists: Array) -> Array:
        """What else the action holds, such as a stiffness, stays at zero."""
        names = self._env.action_space.names
        actions = np.zeros((len(twists), len(names)), np.float32)
        for column, name in enumerate(self._space.names):
            if name in names:
                actions[:, names.index(name)] = twists[:, column]
        return actions

    def _with_own_targets(self, obs: Observation) -> Observation:
        arms = self._env.arms
        if not self._targets:
            self._targets = [at_rest(arm.state, arm["posture"]) for arm in arms]
            self._openings = [arm["grip_target"] for arm in arms]
        own = {}
        for arm, target, opening in zip(arms, self._targets, self._openings, strict=True):
            own[f"grip_target{arm.suffix}"] = opening
            own[f"target_pos{arm.suffix}"] = target.pos
            own[f"target_quat_xyzw{arm.suffix}"] = target.quat_xyzw
        return replace(obs, controller=obs.controller | own)

    def _through_ik(self, twists: Array, direct: Callable[[int], Array | None]) -> Array:
        env, actions = self._env, self._by_name(twists)
        servos = [(term, at) for term, at in env.action_terms if hasattr(term, "actions_for")]
        assert self._targets
        for index, (arm, ik, (servo, at)) in enumerate(
            zip(env.arms, self._ik, servos, strict=True)
        ):
            twist, grip = np.hsplit(twists[:, self._columns[index]], [6])
            if arm.gripper:
                self._openings[index] = opened(self._openings[index], grip, env.ctrl_dt)
            if (velocity := direct(index)) is not None:
                self._targets[index] = at_rest(arm.state, arm["posture"])
            else:
                target = replace(self._targets[index], posture=arm["posture"])
                command, self._targets[index] = track(
                    ik.law, arm.state, target, twist, env.ctrl_dt, ik.leash
                )
                velocity = command.velocity
                self.requests[index] = Request(twist, self._targets[index], command.status)
            opening = [self._openings[index]] if getattr(servo, "holds_gripper", False) else []
            actions[:, at] = servo.actions_for(velocity, *opening)
        return actions
