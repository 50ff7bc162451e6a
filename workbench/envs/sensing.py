"""The truth about the arms, and the view of it that a controller gets."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from motrix_workbench.controllers import ArmState, rotations
from motrix_workbench.controllers.arrays import Array, matvec
from motrix_workbench.controllers.tunable import per_env, tunable
from motrix_workbench.envs.memory import Memory
from motrix_workbench.envs.randomness import EnvRandom
from motrix_workbench.settings import Settings, any_of, as_columns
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
    if not any_of(*offset):
        return state
    lever = rotations.rotate(state.ee_quat_xyzw, as_columns(offset))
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

    def __init__(self, kinematics: Kinematics, memory: Memory, settings: Settings, dt: float):
        self.faults: Faults = settings.add("faults", Faults())
        self.tool: ToolSettings = settings.add("tool", ToolSettings())
        self._kinematics, self._memory, self._dt = kinematics, memory, dt
        scene = kinematics.scene
        settings.limit("faults.biased_joint", max(len(arm.joints) for arm in scene.robot.arms))
        self._past = int(MAX_DELAY / dt) + 2
        row = np.zeros((self._past, scene.model.num_dof_pos + scene.model.num_dof_vel))
        memory.declare("past_states", row, restarts=False, optional=True)  # newest first

    def restart(self, chosen: Array, dof_pos: Array, dof_vel: Array) -> None:
        """The envs of that mask have always been in this state."""
        if "past_states" in self._memory:
            self._memory.put("past_states", chosen, np.hstack([dof_pos, dof_vel])[chosen, None])

    def remember(self, dof_pos: Array, dof_vel: Array) -> None:
        """Call once a step. The past is kept only while a delay needs it."""
        memory = self._memory
        if any_of(self.faults.delay):
            now = np.hstack([dof_pos, dof_vel])[:, None]
            past = memory["past_states"] if "past_states" in memory else now.repeat(self._past, 1)
            memory["past_states"] = np.concatenate([now, past[:, :-1]], axis=1)
        elif "past_states" in memory:
            del memory["past_states"]

    def view(
        self,
        truth: list[ArmState],
        dof_pos: Array,
        dof_vel: Array,
        keys: Callable[[], Array],
        model_differs: bool,
    ) -> list[ArmState]:
        """`keys` seed the noise. `model_differs` if the true masses are not the file's."""
        faults, view = self.faults, truth
        if model_differs or any_of(faults.noise, faults.delay, faults.encoder_bias):
            arms = self._kinematics.arms(*self._measured(dof_pos, dof_vel, EnvRandom(keys())))
            view = [offset_tool(arm, self.tool.offset) for arm in arms]
        return [offset_tool(arm, faults.tool_error) for arm in view]

    def _measured(self, dof_pos: Array, dof_vel: Array, rng: EnvRandom) -> tuple[Array, Array]:
        """All positions and velocities, with the arms' own as their encoders give them."""
        faults, delayed = self.faults, np.hstack([dof_pos, dof_vel])
        if "past_states" in self._memory:
            steps, between = np.divmod(per_env(faults.delay) / self._dt, 1)
            envs, past = np.arange(len(dof_pos)), self._memory["past_states"]
            newer, older = (past[envs, steps[:, 0].astype(int) + i] for i in (0, 1))
            delayed = newer + between * (older - newer)
        believed, biased = dof_pos, per_env(faults.biased_joint)
        for chain in self._kinematics.scene.chains:
            joints = np.arange(1, len(chain.arm.joints) + 1)
            bias = per_env(faults.encoder_bias) * ((joints == biased) | (biased == 0))
            noise = rng.normal(0, per_env(faults.noise), (len(dof_pos), len(joints)))
            joint_pos = delayed[:, chain.pos_index] + bias + noise
            believed = self._kinematics.placed(chain, believed, joint_pos)
        return believed, delayed[:, dof_pos.shape[1] :]
