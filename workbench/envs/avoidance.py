"""Keeps the arms' links clear of things, and their hands gentle with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.clearance import AvoidSettings, Clearance
from motrix_workbench.envs.pressing import (
    Press,
    push_on,
)
from motrix_workbench.envs.skimming import Skim, SkimJoints
from motrix_workbench.sim.nearest import Nearest
from motrix_workbench.sim.scene import Scene

_SIGHT = 0.05  # of the arm's reach
_START_SPEED = 1.5  # reaches a second, that a still arm may make in its first step
_LEFT_ON_OBJECTS = 5.0  # N: less may be what it takes to stop a load


@dataclass
class Survey:
    """Of one state, which is measured when it is first asked about."""

    scene: Scene
    dof_pos: Array
    dof_vel: Array
    sight: float | Array

    @cached_property
    def of_arms(self) -> list[Nearest]:
        return self.scene.distances.nearest(self.dof_pos, self.dof_vel, self.sight)

    def clearance(self, arm: int) -> Array:
        return self.of_arms[arm].clearance


class Avoidance:
    """Adds its constraints to the arms' solvers, and keeps them up with the state."""

    _true: Survey
    _believed: Survey  # as the controller sees the joints

    def __init__(self, arms: Sequence[ArmHandle]):
        self._arms, self._scene = arms, arms[0].sim.scene
        self.settings: AvoidSettings = arms[0].settings.add("avoid", AvoidSettings())
        reach = max(arm.spec.reach for arm in arms)
        self._beyond_margin = float(reach * max(_SIGHT, _START_SPEED * arms[0].ctrl_dt))
        self.constraints = [
            Clearance(arm, partial(self._believed_by, index)) for index, arm in enumerate(arms)
        ]
        for arm, clearance in zip(arms, self.constraints, strict=True):
            skim = Skim(arm, clearance)
            arm.paced_grip = skim.fingers
            arm.constrain(SkimJoints(arm, skim))
            arm.constrain(skim)
            arm.constrain(clearance)
            arm.constrain(Press(arm, clearance.pressing))

    @property
    def sight(self) -> float | Array:
        """m within which a still arm watches things."""
        return self.settings.margin + self._beyond_margin

    def look(self, dof_pos: Array, dof_vel: Array) -> None:
        """Call it with each new state, once the arms have theirs."""
        self._true = self._believed = Survey(self._scene, dof_pos, dof_vel, self.sight)
        if self._arms[0].state is not self._arms[0].truth:
            dof_pos, dof_vel = dof_pos.copy(), dof_vel.copy()
            for arm in self._arms:
                dof_pos[:, arm.chain.pos_index] = arm.state.joint_pos
                dof_vel[:, arm.chain.vel_index] = arm.state.joint_vel
            self._believed = Survey(self._scene, dof_pos, dof_vel, self.sight)

    def terms(self) -> dict[str, Callable[[], Array]]:
        """For the present state, whenever they are called."""
        return {
            "clearance" + arm.suffix: partial(self._true.clearance, index)
            for index, arm in enumerate(self._arms)
        }

    def let_go(self) -> None:
        """Where the input has stopped, a target gives up its lead into what the hand touches."""
        for arm, clearance in zip(self._arms, self.constraints, strict=True):
            if not np.count_nonzero(arm["contact_force"]):
                continue
            stopped = ~arm["target_twist"].any(axis=1, keepdims=True)
            # Only along the push, or a load would sink by its sag each time.
            push = push_on(arm)
            force = rotations.norm(push)
            away = push / (force + 1e-9)
            lead = np.minimum(rotations.dot(arm["target_pos"] - arm.state.ee_pos, away), 0)
            released = arm["target_pos"] - lead * away
            arm["target_pos"] = np.where(
                stopped & (force > _LEFT_ON_OBJECTS), released, arm["target_pos"]
            )
            if stopped.any():
                arm.anchor(stopped.ravel() & clearance.pressing().any(axis=1))

    def _believed_by(self, index: int) -> Nearest:
        return self._believed.of_arms[index]
