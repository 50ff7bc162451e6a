"""The constraint that keeps an arm from what is nearest to it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers import Constraint, Limit, Problem, Rows, rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.tunable import per_env, tunable
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.pressing import (
    ContactSettings,
    arrival_speed,
    bearable,
    pressing_speed,
)
from motrix_workbench.sim.nearest import POINTS, Nearest

_BRAKING = 3.0  # m/s² that any arm is counted on for
_BACK_OFF = 0.25  # of the input's speed, at which a link leaves the margin: so a still arm stays
_MAKE_UP = 0.8  # under 1, so that it dies away
_TOUCHING = 2e-3  # m
_FELT = 1.0  # N


@dataclass(kw_only=True)
class AvoidSettings:
    enabled: bool = tunable(True, "Keep the links clear, and slow the hand before fixed scenery")
    margin: float = tunable(0.01, "The least distance of a link from anything", 0.002, 0.2, "m")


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
