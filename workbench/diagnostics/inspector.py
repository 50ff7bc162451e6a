"""Computes the views that somebody is looking at, and no others."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.tunable import tunable
from motrix_workbench.diagnostics.jacobian import jacobian_view
from motrix_workbench.diagnostics.jacobian_check import JacobianFile, check_jacobian
from motrix_workbench.diagnostics.null_space import NullSpace
from motrix_workbench.diagnostics.reachability import SliceSettings, survey
from motrix_workbench.diagnostics.views import Contacts, JacobianCheck, Reachability, Views
from motrix_workbench.envs import Env
from motrix_workbench.settings import Settings

_CHECK_PERIOD = 0.2  # s
_MOST_TICKS_OLD = 4
_SURVEY_STEP = 0.003  # s that one step of the survey may take, on a busy machine


@dataclass(kw_only=True)
class ViewSettings:
    frame: str = tunable("world", "Of the Jacobian's matrix", choices=("world", "base", "tool"))


class Inspector:
    def __init__(self, env: Env, settings: Settings, jacobian: JacobianFile | None = None):
        self.topics: frozenset[str] = frozenset()
        self.null_spaces = [NullSpace(env, arm) for arm in range(len(env.arms))]
        self._env, self._jacobian, self._by_panel = env, jacobian, dict[str, frozenset[str]]()
        self._view: ViewSettings = settings.add("view", ViewSettings())
        self._slice: SliceSettings = settings.add("slice", SliceSettings())
        self._costly, self._age = Views(), 0  # in ticks
        self._check: JacobianCheck | None = None
        self._checked_at, self._checked_offset = -np.inf, env.tool.offset
        self._reachability: Reachability | None = None
        self._survey: Iterator[Reachability | None] | None = None
        self._surveyed: tuple[object, Array] | None = None  # the settings and the tool's turn

    def watch(self, panel: str, topics: frozenset[str]) -> None:
        self._by_panel[panel] = topics
        self.topics = frozenset().union(*self._by_panel.values())
        self._age = _MOST_TICKS_OLD

    def views(
        self, link_poses: Array, commanded: list[Array], paused: bool, hurried: bool = False
    ) -> Views:
        """If `hurried`, the costly views that feed no plot stay as they were, for a few ticks."""
        env, topics = self._env, self.topics
        self._age = self._age + 1 if hurried and self._age < _MOST_TICKS_OLD else 0
        if not self._age:
            self._costly = self._costly_views(paused)
        views = self._costly
        if "jacobian" in topics:
            jacobians = (
                jacobian_view(arm, link_poses, self._view.frame, twist)
                for arm, twist in zip(env.arms, commanded, strict=True)
            )
            views = replace(views, jacobian=tuple(jacobians))
        if "belief" in topics:
            views = replace(views, belief=env.kinematics.link_poses(env.believed_dof_pos())[0])
        if "reachability" in topics:
            views = replace(views, reachability=self._reachability)
        return views

    def work(self, until: float) -> bool:
        """Go on with the slow views up to a `perf_counter` time. True if one has changed."""
        if self._jacobian and self._jacobian.reload_if_saved():
            self._check = None
            return True
        if "reachability" not in self.topics:
            return False
        self._restart_survey_if_outdated()
        before = self._reachability
        while self._survey and time.perf_counter() < until - _SURVEY_STEP:
            self._reachability = next(self._survey) or self._reachability
            if (
                self._reachability is not before
                and self._reachability
                and self._reachability.progress == 1
            ):
                self._survey = None
        return self._reachability is not before

    def _costly_views(self, paused: bool) -> Views:
        env, topics, views = self._env, self.topics, Views()
        if "check" in topics:
            views = replace(views, check=self._checked(paused))
        if "null_space" in topics:
            dof_pos = env.sim.dof_pos
            for null_space in self.null_spaces:
                null_space.ghost(dof_pos[0])
            views = replace(views, null_space=env.kinematics.link_poses(dof_pos)[0])
        if "contacts" in topics:
            points, forces = env.sim.contacts()
            views = replace(views, contacts=Contacts(points=points, forces=forces))
        if "gaps" in topics:
            distances = env.scene.distances
            sight = float(np.max(2 * env.avoidance.sight))
            gaps = distances.gaps(env.sim.dof_pos[0], sight)
            nearest = {(gap.first, gap.second): gap for gap in reversed(gaps)}
            views = replace(views, gaps=tuple(nearest.values()))
        return views

    def _checked(self, paused: bool) -> JacobianCheck:
        """A user's function is tried all over the joints' ranges, so moving changes nothing."""
        env, now = self._env, time.monotonic()
        if self._jacobian:
            outdated = self._checked_offset != env.tool.offset
        else:
            outdated = paused or now > self._checked_at + _CHECK_PERIOD
        if outdated or not self._check:
            self._check = check_jacobian(env, self._jacobian)
            self._checked_at, self._checked_offset = now, env.tool.offset
        return self._check

    def _restart_survey_if_outdated(self) -> None:
        arm = self._env.arms[0]
        key = (replace(self._slice), self._env.tool.offset, arm.solver.settings.weights)
        quat = arm.truth.ee_quat_xyzw[0]
        if self._surveyed and self._surveyed[0] == key:
            turn = rotations.to_rotvec(
                rotations.multiply(quat, rotations.conjugate(self._surveyed[1]))
            )
            if self._survey or not self._slice.keep_orientation or np.linalg.norm(turn) < 0.1:
                return
        self._survey, self._surveyed = survey(self._env, key[0]), (key, quat)
