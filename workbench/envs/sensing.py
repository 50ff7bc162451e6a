"""The truth about the arms, and the view of it that a controller gets."""

from dataclasses import dataclass, replace

import numpy as np

from motrix_workbench.controllers import ArmState, rotations
from motrix_workbench.controllers.arrays import Array, matvec
from motrix_workbench.controllers.tunable import tunable
from motrix_workbench.sim.kinematics import Kinematics

MAX_DELAY = 0.3


@dataclass(kw_only=True)
class Faults:
    """Each misleads the controller and the policy. None changes how the truth is measured."""

    noise: float = tunable(0.0, "Standard deviation of measured joint positions", 0, 0.02, "rad")
    delay: float = tunable(0.0, "Age of the measured joint state", 0, MAX_DELAY, "s")
    encoder_bias: float = tunable(0.0, "Added to measured joint positions", -0.2, 0.2, "rad")
    biased_joint: int = tunable(0, "The joint with that bias, from 1; 0 biases all", 0, 12)
    tool_error: tuple[float, ...] = tunable(
        (0.0,) * 3,
        "Where the controller wrongly takes the tool to be, in its frame",
        -0.1,
        0.1,
        "m",
    )
    payload: float = tunable(0.0, "A mass at the tool that the controller lacks", 0, 5, "kg")


@dataclass(kw_only=True)
class ToolSettings:
    offset: tuple[float, ...] = tunable(
        (0.0,) * 3, "Moves the tool point, in the tool's frame", -0.5, 0.5, "m"
    )


def offset_tool(state: ArmState, offset: tuple[float, ...]) -> ArmState:
    """The same arm, measured at another point of its tool."""
    if not any(offset):
        return state
    lever = rotations.rotate(state.ee_quat_xyzw, np.array(offset, np.float32))
    jacobian = offset_jacobian(state.jacobian, lever)
    twist = matvec(jacobian, state.joint_vel)
    return replace(state, ee_pos=state.ee_pos + lever, ee_twist=twist, jacobian=jacobian)


def offset_jacobian(jacobian: Array, lever: Array) -> Array:
    """The Jacobian of a point that is `lever`, (batch, 3) in the world frame, from the tool."""
    shifted = jacobian.copy()
    shifted[:, :3] += np.cross(jacobian[:, 3:], lever[..., None], axis=1)
    return shifted


class Sensors:
    """Gives the controller's view. It is a pure function of the env's state, so it replays."""

    def __init__(self, kinematics: Kinematics, faults: Faults, tool: ToolSettings, dt: float):
        self._kinematics, self._faults, self._tool, self._dt = kinematics, faults, tool, dt

    def remember(self, memory: dict[str, Array], dof_pos: Array, dof_vel: Array) -> None:
        """Call once a step. The past is kept only while a delay needs it."""
        past = memory.pop("past_states", None)
        if self._faults.delay:
            now = np.concatenate([dof_pos, dof_vel], axis=1)[:, None]
            if past is None:
                past = np.repeat(now, int(MAX_DELAY / self._dt) + 2, axis=1)
            memory["past_states"] = np.concatenate([now, past[:, :-1]], axis=1)

    def joint_state(
        self, memory: dict[str, Array], dof_pos: Array, dof_vel: Array, seed: list[int]
    ) -> tuple[Array, Array]:
        """All positions and velocities, with the arms' own as their encoders give them."""
        faults, measured = self._faults, np.concatenate([dof_pos, dof_vel], axis=1)
        if faults.delay and "past_states" in memory:
            steps, between = divmod(faults.delay / self._dt, 1)
            newer, older = (memory["past_states"][:, int(steps) + i] for i in (0, 1))
            measured = newer + np.float32(between) * (older - newer)
        rng, believed = np.random.default_rng(seed), dof_pos.copy()
        for chain in self._kinematics.scene.chains:
            joints = np.arange(1, len(chain.arm.joints) + 1)
            bias = faults.encoder_bias * (
                (joints == faults.biased_joint) | (faults.biased_joint == 0)
            )
            noise = rng.normal(0, faults.noise, (len(dof_pos), len(joints)))
            believed[:, chain.pos_index] = measured[:, chain.pos_index] + bias + noise
        return believed, measured[:, dof_pos.shape[1] :]

    def view(
        self,
        truth: list[ArmState],
        memory: dict[str, Array],
        dof_pos: Array,
        dof_vel: Array,
        seed: list[int],
    ) -> list[ArmState]:
        faults, view = self._faults, truth
        if faults.noise or faults.delay or faults.encoder_bias or faults.payload:
            arms = self._kinematics.arms(*self.joint_state(memory, dof_pos, dof_vel, seed))
            view = [offset_tool(arm, self._tool.offset) for arm in arms]
        return [offset_tool(arm, faults.tool_error) for arm in view]
