"""Lets a decider that gives twists or joint positions drive an env with any action."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from motrix_workbench.controllers import Target, at_rest, rotations, track
from motrix_workbench.controllers.arrays import Array, matvec
from motrix_workbench.deciders.base import Decider, twist_columns
from motrix_workbench.diagnostics.request import Request
from motrix_workbench.envs import ActionSpace, Env, IkTerm, Observation
from motrix_workbench.envs.actions import (
    GRIP_RATE,
    TASK_SPACES,
    GripperTerm,
    Motion,
    opened,
    twist_towards,
)
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.spaces import joined
from motrix_workbench.settings import as_columns

_OPENING = ActionSpace(
    "opening", "then the gripper's opening, from 0 to 1", ("grip",), ("",), np.zeros(1), np.ones(1)
)


def twist_space(env: Env) -> ActionSpace:
    """What a decider with `action_kind = "twist"` gives."""
    return _of_all_arms(env, lambda arm: TASK_SPACES["twist"], GripperTerm.action_space)


def joint_position_space(env: Env) -> ActionSpace:
    """What a decider with `action_kind = "joint_position"` gives."""

    def joints(arm: ArmHandle) -> ActionSpace:
        spec, units = arm.spec, arm.terms()["joint_pos" + arm.suffix].units
        meaning = "each joint's position"
        return ActionSpace("joint_position", meaning, spec.joints, units, spec.lower, spec.upper)

    return _of_all_arms(env, joints, _OPENING)


def _of_all_arms(
    env: Env, of_arm: Callable[[ArmHandle], ActionSpace], of_gripper: ActionSpace
) -> ActionSpace:
    parts = []
    for arm in env.arms:
        parts.append((of_arm(arm), arm.suffix))
        if arm.gripper:
            parts.append((of_gripper, arm.suffix))
    return joined(parts)


class Adapter:
    """Follows the env's controller from step to step. Under one in joint space it runs our IK law
    here, outside the env, with a target and an opening of its own."""

    def __init__(self, env: Env):
        self._env, self._columns = env, dict(zip(env.arms, twist_columns(env), strict=True))
        self._twists, self._joint_positions = twist_space(env), joint_position_space(env)
        self._ik = {group: IkTerm(group) for group in env.groups}
        self._ik_settings = self._ik[env.groups[0]].ik.settings
        self._targets: dict[ArmHandle, Target] = {}  # by group
        self._openings: dict[ArmHandle, Array] = {}
        self.requests = [Request(np.zeros((env.num_envs, 6))) for _ in env.arms]  # the latest

    @property
    def twists(self) -> list[Array]:
        """What each arm of the first env was last asked to do."""
        return [request.twist[0] for request in self.requests]

    def restart(self) -> None:
        self._targets, self._openings = {}, {}

    def act(self, decider: Decider, obs: Observation) -> Array:
        """The env's actions, whatever kind the decider gives."""
        env, kind = self._env, getattr(decider, "action_kind", None)
        obs = replace(obs)  # with copies of its own, so that the plots show none of its edits
        if kind != "twist" or not env.in_joint_space:
            self.restart()
        if kind == "twist":
            motions = self._from_twists(decider, obs)
        elif kind == "joint_position":
            motions = self._from_joint_positions(decider, obs)
        else:
            actions = env.action_space.checked(decider.act(obs), env.num_envs)
            asked: dict[ArmHandle, Array] = {}
            for term, columns in env.action_terms:
                asked |= term.asked_twists(actions[:, columns])
            self.requests = [Request(asked[arm]) for arm in env.arms]
            return actions
        actions = np.zeros((env.num_envs, *env.action_space.shape), np.float32)
        for term, columns in env.action_terms:
            actions[:, columns] = term.actions_for(motions)
        return actions

    def _from_twists(self, decider: Decider, obs: Observation) -> dict[ArmHandle, Motion]:
        env, motions = self._env, {}
        if env.in_joint_space:
            obs = self._with_own_targets(obs)
        given = self._twists.checked(decider.act(obs), env.num_envs)
        requests = {arm: Request(given[:, at][:, :6]) for arm, at in self._columns.items()}
        joint_vels = {}
        if env.in_joint_space:
            joint_vels = {group: self._for_joints(group, decider, requests) for group in env.groups}
        for arm, columns in self._columns.items():
            rate = given[:, columns][:, 6:] if arm.gripper else np.zeros((env.num_envs, 1))
            opening = opened(self._openings.get(arm, arm["grip_target"]), rate, env.ctrl_dt)
            twist, joint_vel = requests[arm].twist, None
            if env.in_joint_space:
                self._openings[arm], joint_vel = opening, joint_vels[arm.group][:, arm.columns]
            motions[arm] = Motion(twist=twist, grip_rate=rate, opening=opening, joint_vel=joint_vel)
        self.requests = list(requests.values())
        return motions

    def _from_joint_positions(self, decider: Decider, obs: Observation) -> dict[ArmHandle, Motion]:
        env, motions = self._env, {}
        given = self._joint_positions.checked(decider.act(obs), env.num_envs)
        for arm in env.arms:
            joint_pos, given = np.hsplit(given, [len(arm.spec.joints)])
            opening, given = np.hsplit(given, [1]) if arm.gripper else (arm["grip_target"], given)
            gain = np.minimum(self._ik[arm.group].joint_gain, env.action_terms[0][0].bearable_gain)
            joint_vel = gain * (joint_pos - arm.state.joint_pos)
            joint_vel /= (np.abs(joint_vel) / arm.limits.speed).max(1, keepdims=True, initial=1)
            twist = matvec(arm.state.jacobian, joint_vel)
            if not env.in_joint_space:
                pose, _ = env.kinematics.tool(arm.chain, joint_pos)
                pos = pose[:, :3] + rotations.rotate(pose[:, 3:], as_columns(env.tool.offset))
                target = arm.target
                error = rotations.pose_error(pos, pose[:, 3:], target.pos, target.quat_xyzw)
                twist = twist_towards(gain * error, 1.0)
            rate = ((opening - arm["grip_target"]) / (GRIP_RATE * env.ctrl_dt)).clip(-1, 1)
            motions[arm] = Motion(twist=twist, grip_rate=rate, opening=opening, joint_vel=joint_vel)
        self.requests = [Request(motion.twist) for motion in motions.values()]
        return motions

    def _with_own_targets(self, obs: Observation) -> Observation:
        own = {}
        for arm in self._env.arms:
            if (group := arm.group) not in self._targets:
                self._targets[group] = at_rest(group.state, group["posture"])
            target = group.target_of(arm, self._targets[group])
            own[f"grip_target{arm.suffix}"] = self._openings.setdefault(arm, arm["grip_target"])
            own[f"target_pos{arm.suffix}"] = target.pos
            own[f"target_quat_xyzw{arm.suffix}"] = target.quat_xyzw
        return obs.with_controller(own)

    def _for_joints(
        self, group: ArmHandle, decider: Decider, requests: dict[ArmHandle, Request]
    ) -> Array:
        """A group's joint velocity: the decider's own, or else IK's, which fills in `requests`."""
        velocity, direct = np.zeros_like(group.state.joint_pos), False
        for arm in group.arms:
            index = self._env.arms.index(arm)
            if (own := getattr(decider, "joint_velocity", lambda index: None)(index)) is not None:
                velocity[:, arm.columns], direct = own, True
        if direct:
            self._targets[group] = at_rest(group.state, group["posture"])
            return velocity

        term, settings = self._ik[group], self._ik_settings
        gain = np.minimum(
            settings.gain, self._env.action_terms[0][0].bearable_gain, dtype="float32"
        )
        term.ik.settings = replace(settings, gain=gain)
        twist = np.hstack([requests[arm].twist for arm in group.arms])
        target = replace(self._targets[group], posture=group["posture"])
        command, target = track(term.law, group.state, target, twist, group.ctrl_dt, term.leash)
        self._targets[group] = target
        for arm in group.arms:
            parts = group.target_of(arm, target), group.status_of(arm, command.status)
            requests[arm] = Request(requests[arm].twist, *parts)
        return command.velocity
