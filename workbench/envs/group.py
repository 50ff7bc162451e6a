"""Arms that share joints, such as two on a torso or a lift. One controller drives them together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from motrix_workbench.controllers import ArmState, Branches, JointCommand, Limit, Status, Target
from motrix_workbench.controllers.arrays import Array, envs_with
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.memory import Memory
from motrix_workbench.robots.robot import Arm
from motrix_workbench.settings import Settings
from motrix_workbench.sim.scene import Chain
from motrix_workbench.sim.simulation import Simulation

_BY_TOOL = ("target_pos", "target_quat_xyzw", "target_twist")
_BY_JOINT = ("posture", "posture_lag", "joint_command", "commanded_joint_vel", "joint_torque")
_JOINT_ARRAYS = (
    "hinge",
    "axes",
    "lower",
    "upper",
    "speed_limit",
    "torque_range",
    "torque_limit",
    "damping",
)


def make_arms(
    sim: Simulation, memory: Memory, settings: Settings, ctrl_dt: float, homes: Sequence[ArmState]
) -> list[ArmHandle]:
    """A handle for each of the scene's chains, each in its group."""
    chains, arms = sim.scene.chains, dict[int, ArmHandle]()
    for root in dict.fromkeys(chain.arm.joints[0] for chain in chains):
        members = [i for i, chain in enumerate(chains) if chain.arm.joints[0] == root]
        parts = [(chains[i], arm_suffix(i), homes[i]) for i in members]
        if len(parts) > 1:
            made = JointGroup(sim, parts, memory, settings, ctrl_dt).arms
        else:
            ((chain, suffix, home),) = parts
            made = [ArmHandle(sim, chain, suffix, memory, settings, ctrl_dt, home)]
        arms |= dict(zip(members, made, strict=True))
    return [arms[i] for i in range(len(chains))]


def arm_suffix(index: int) -> str:
    """Of an arm's terms and actions: none for the first, then `_2`."""
    return f"_{index + 1}" if index else ""


class JointGroup(ArmHandle):
    """To an action term it is one arm with all of the joints, and with its tools side by side.

    Targets and postures stay with its `arms`, so that everything else sees separate arms.
    """

    def __init__(
        self,
        sim: Simulation,
        parts: Sequence[tuple[Chain, str, ArmState]],
        memory: Memory,
        settings: Settings,
        ctrl_dt: float,
    ):
        chains, suffixes, homes = zip(*parts, strict=True)
        self._branches = Branches([chain.arm.joints for chain in chains])
        whole = Chain(sim.scene.model, self._merged([c.arm for c in chains]), sim.scene.joints)
        serial = all(chain.limits.serial for chain in chains)
        whole.limits = replace(whole.limits, tools=len(chains), serial=serial)
        home = self._branches.state(homes)
        super().__init__(sim, whole, suffixes[0], memory, settings, ctrl_dt, home)
        self.arms = [
            ArmHandle(sim, chain, suffix, memory, settings, ctrl_dt, home, group=self, tool=tool)
            for tool, (chain, suffix, home) in enumerate(parts)
        ]

    def __getitem__(self, name: str) -> Array:
        if name in _BY_TOOL:
            return np.hstack([arm[name] for arm in self.arms])
        if name in _BY_JOINT:
            return self.by_joint([arm[name] for arm in self.arms])
        return super().__getitem__(name)

    def __setitem__(self, name: str, value: Array) -> None:
        if name in _BY_TOOL:
            for arm, part in zip(self.arms, np.hsplit(value, len(self.arms)), strict=True):
                arm[name] = part
        elif name in _BY_JOINT:
            for arm in self.arms:
                arm[name] = value[:, arm.columns]
        else:
            super().__setitem__(name, value)

    def by_joint(self, arrays: Sequence[Array]) -> Array:
        return self._branches.by_joint(arrays)

    def gather(self) -> None:
        """Call it when the arms have a new state."""
        self.state = self.truth = self._branches.state([arm.truth for arm in self.arms])
        if any(arm.state is not arm.truth for arm in self.arms):
            self.state = self._branches.state([arm.state for arm in self.arms])

    def share_out(self) -> None:
        """Give each arm its part of the command, and of what limited it."""
        for arm in self.arms:
            arm.status = self.status_of(arm, self.status)
            arm.command = self.command and _command_of(arm, self.command)

    def target_of(self, arm: ArmHandle, target: Target) -> Target:
        parts = (target.pos, target.quat_xyzw, target.twist)
        pos, quat, twist = (np.hsplit(part, len(self.arms))[arm.tool] for part in parts)
        return Target(pos=pos, quat_xyzw=quat, twist=twist, posture=target.posture[:, arm.columns])

    def status_of(self, arm: ArmHandle, status: Status) -> Status:
        own = Status.free(len(status.limit))
        own.damping, own.binding = status.damping, status.binding
        for constraint in self.solver.constraints:
            if constraint.name in status.binding and constraint.tool in (None, arm.tool):
                rows = np.abs(status.binding[constraint.name])
                if constraint.on_joints:
                    rows = rows[:, arm.columns]
                elif constraint.limit is Limit.SINGULARITY:
                    rows = rows[:, [arm.tool]]
                envs = envs_with(rows)
                own.report(envs, constraint.limit, rows[envs].argmax(axis=1))
        # Limits on joints are also reported from outside the solver, as torque limits are.
        of_joints = np.isin(status.limit, (Limit.JOINT_POSITION, Limit.JOINT_SPEED, Limit.TORQUE))
        envs, joints = np.nonzero(of_joints[:, None] & (status.joint[:, None] == arm.columns))
        own.limit[envs], own.joint[envs] = status.limit[envs], joints
        own.brake = np.where(own.limit == Limit.NONE, own.brake, status.brake)
        return own

    def _declare_own(self) -> None:
        """Its arms keep everything."""

    def _base_joints(self, needed: int) -> Sequence[str]:
        arms = [arm for arm in self.sim.scene.robot.arms if arm.joints[0] == self.spec.joints[0]]
        able = all(len(arm.joints) - arm.shared >= needed for arm in arms)
        return [joint for arm in arms if able for joint in arm.joints[: arm.shared]]

    def _merged(self, arms: Sequence[Arm]) -> Arm:
        arrays: dict[str, Any] = {
            name: self.by_joint([getattr(a, name) for a in arms]) for name in _JOINT_ARRAYS
        }
        return replace(arms[0], joints=self._branches.joints, gripper=None, linkage=None, **arrays)


def _command_of(arm: ArmHandle, command: JointCommand) -> JointCommand:
    own = arm.columns
    return JointCommand(
        velocity=command.velocity[..., own],
        damping=command.damping[..., own, :][..., own],
        feedforward=command.feedforward[..., own],
        limit=command.limit[..., own],
        status=arm.status,
    )
