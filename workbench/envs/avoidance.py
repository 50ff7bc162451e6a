"""Keeps the arms' links clear of things, and their hands gentle with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from motrix_workbench.controllers import Constraint, Limit, Problem, Rows, rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.tunable import per_env, tunable
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.pressing import (
    ContactSettings,
    Press,
    arrival_speed,
    bearable,
    pressing_speed,
    push_on,
)
from motrix_workbench.envs.skimming import Skim, SkimJoints
from motrix_workbench.sim.nearest import POINTS, Nearest
from motrix_workbench.sim.scene import Scene

_SIGHT = 0.05  # of the arm's reach
_START_SPEED = 1.5  # reaches a second, that a still arm may make in its first step
_BRAKING = 3.0  # m/s² that any arm is counted on for
_BACK_OFF = 0.25  # of the input's speed, at which a link leaves the margin: so a still arm stays
_MAKE_UP = 0.8  # under 1, so that it dies away
_TOUCHING = 2e-3  # m
_FELT = 1.0  # N
_LEFT_ON_OBJECTS = 5.0  # N: less may be what it takes to stop a load


@dataclass(kw_only=True)
class AvoidSettings:
    enabled: bool = tunable(True, "Keep the links clear, and slow the hand before fixed scenery")
    margin: float = tunable(0.01, "The least distance of a link from anything", 0.002, 0.2, "m")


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


class Clearance(Constraint):
    """Each of the nearest points closes in ever more slowly, and stops at the margin.

    A hand has no margin from scenery. It arrives slowly, and then presses up to its limit.
    """

    name, limit, size, slides = "clearance", Limit.CLEARANCE, POINTS, True
    in_use: Nearest  # what the last rows stood for

    def __init__(self, arm: ArmHandle, look: Callable[[], Nearest]):
        self._arm, self.look = arm, look
        self._avoid: AvoidSettings = arm.settings.add("avoid", AvoidSettings())
        self._contact: ContactSettings = arm.settings.add("contact", ContactSettings())
        scene = arm.sim.scene
        pairs, dofs = scene.distances.pairs, scene.distances.dofs.tolist()
        every = np.arange(scene.model.num_dof_vel)
        self._own = np.array([dofs.index(dof) for dof in every[arm.group.chain.vel_index]])
        self._loops = {
            each: [dofs.index(dof) for dof in each.chain.passive_vel_index]
            for each in arm.group.arms
            if each.spec.linkage
        }
        driven = {dofs.index(dof) for chain in scene.chains for dof in every[chain.vel_index]}
        self._others = sorted(driven.difference(self._own))
        # The last is for unused places.
        self._may_touch = np.array([pair.may_touch for pair in pairs] + [False])
        self._room = np.array([0.0 if pair.may_touch else pair.room for pair in pairs] + [0.0])

    def rows(self, problem: Problem) -> Rows | None:
        if not self.applies(problem):
            return None
        near = self.look()
        self.in_use, matrix = near, near.rows[..., self._own]
        for arm, passive in self._loops.items():
            matrix += near.rows[..., passive] @ arm.passive_joints().coupling
        gap = near.distance - np.minimum(per_env(self._avoid.margin), self._room[near.pair])
        speed = np.minimum(problem.approach * gap, np.sqrt(2 * _BRAKING * np.abs(gap)))
        # Fingers, another arm or a stuck hand may close a gap faster than the joints were told to.
        unasked = np.matvec(matrix, self._arm.group["commanded_joint_vel"]) - near.speed
        least = -_BACK_OFF * rotations.norm(self._arm["target_twist"])
        speed = np.where(
            self._may_touch[near.pair],
            np.maximum(speed, 0) + arrival_speed(self.max_force),
            np.maximum(speed, least) - _MAKE_UP * np.maximum(unasked, 0),
        )
        if self._others:  # two arms that are solved apart each take half
            speed = np.where(near.rows[..., self._others].any(axis=2), speed / 2, speed)
        if np.count_nonzero(self._arm["contact_force"]) and (force := self.pressing()).any():
            speed = np.where(
                force > 0, pressing_speed(self._arm, matrix, force, self.bearable()), speed
            )
        return Rows(matrix=matrix, low=-speed)

    @property
    def enabled(self) -> bool:
        return self._avoid.enabled

    def applies(self, problem: Problem) -> bool:
        return self.enabled and self._arm.is_at(problem.joint_pos)

    @property
    def max_force(self) -> Array:
        return per_env(self._contact.max_force)

    def bearable(self) -> Array:
        return bearable(self._arm, self.max_force)

    def nearest_to_hand(self) -> tuple[Array, Array, Array]:
        """Of the nearest that it may touch: the distance, (envs, 1), the normal and the point."""
        near = self.look()
        distance = np.where(self._may_touch[near.pair], near.distance, np.inf)
        at = np.arange(len(distance)), distance.argmin(axis=1)
        return distance[at][:, None], near.normal[at], near.point[at]

    def pressing(self) -> Array:
        """(envs, POINTS): the force on the hand, at the points where it pushes into scenery."""
        force = self._arm["contact_force"]
        if not self._avoid.enabled:
            return np.zeros((len(force), POINTS))
        near = self.look()
        along = np.matvec(near.normal, force)
        touching = self._may_touch[near.pair] & (near.distance < _TOUCHING) & (along > _FELT)
        return touching * np.minimum(rotations.norm(force), 2 * along)  # with its friction
