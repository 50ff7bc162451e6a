"""A live arm beside the run: its ghost, its signals, and its limits on the status line."""

import time
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Protocol

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.jacobian import jacobian_view
from motrix_workbench.diagnostics.measured import MeasuredJoints, limit_nearness, trouble
from motrix_workbench.diagnostics.views import Reason, Views
from motrix_workbench.envs import Env
from motrix_workbench.envs.arm import ArmHandle
from motrix_workbench.envs.sensing import offset_tool
from motrix_workbench.errors import InputError
from motrix_workbench.log_hints import LogHints
from motrix_workbench.loop.frames import Frame
from motrix_workbench.loop.measured_signals import COMMAND, MEASURED, MeasuredSignals
from motrix_workbench.recording.logs.joints import joints_of
from motrix_workbench.recording.logs.names import Meaning, Names, listed
from motrix_workbench.recording.logs.recording_log import READ_AT
from motrix_workbench.recording.moment import Columns, Moment, Signal

STALE_AFTER = 0.3  # s without a reading


class Source(Protocol):
    def read(self) -> tuple[float, Mapping[str, float], float | None] | None:
        """News, without waiting: its `time.monotonic`, the joints, and the gripper's opening.

        Raises `OSError` with the cause while the arm is silent.
        """

    def close(self) -> None: ...


class Mirror:
    """All that it knows is in its signals, so the timeline and recordings keep it.

    Args:
        source: None in the replay of a run that had one.

    Attributes:
        position, velocity, command: (joints,) at the moment shown; NaN where unknown or stale.
    """

    def __init__(self, env: Env, source: Source | None):
        self._env, self._source, self._started = env, source, time.monotonic()
        self._of_robot = joints_of(env.scene.robot)
        self.joints = MeasuredJoints(env, tuple(self._of_robot))
        self._table = MeasuredSignals(self.joints, simulated=True, jacobian=False)
        self.signals, self.plots = (*self._table.signals, READ_AT), self._table.plots()
        terms = (f"{MEASURED}.joint_pos", f"{MEASURED}.joint_vel", f"{COMMAND}.joint_pos")
        self._state_in = Columns(
            Signal(f"{term}.{name}", "", term) for term in terms for name in self.joints.names
        )
        self._meanings: tuple[tuple[str, ...], dict[int, Meaning]] = ((), {})
        self._unknown: Array = np.full((3, len(self.joints.names)), np.nan, np.float32)
        self._latest: Array = self._unknown
        self._read_at = -np.inf
        self._problem = self._silence = "nothing has come yet"
        self._show(self._unknown)

    @property
    def stale(self) -> bool:
        return bool(np.isnan(self.position).all())

    def poll(self, past: Moment | None) -> bool:
        """Take the news, and show it or else that moment. True if what is shown has changed."""
        before, said = self._shown, self._silence
        if self._source:
            self._read(self._source)
        age = time.monotonic() - self._read_at
        if past:
            self._show(self._state_in(past).reshape(self._unknown.shape))
            self._silence = "it was silent then"
        else:
            self._show(self._latest if age < STALE_AFTER else self._unknown)
            silence = f"nothing has come for {age:.0f} s" if age >= 1 else "it has fallen silent"
            self._silence = self._problem or silence
        changed = not np.array_equal(before, self._shown, equal_nan=True)
        return changed or (self.stale and said != self._silence)

    def sample(self) -> Array:
        """As `signals`."""
        trace, simulated = self.joints.trace, self._env.sim.dof_pos[:, self.joints.pos_index]
        sent = np.where(np.isnan(self.command), self.position, self.command)
        if np.isnan(self.command).all():
            sent = self.command
        command = replace(trace(sent[None]), position=self.command[None])
        row = self._table.rows(
            self.velocity[None], trace(self.position[None]), trace(simulated), command
        )
        return np.append(row, np.nan if self.stale else self._read_at - self._started)

    def amended(self, views: Views, frame: str) -> Views:
        """With the ghost, and with the measured arm's Jacobians, along the axes of `frame`."""
        if self.stale:
            return replace(views, jacobian=None)
        if views.jacobian:
            jacobians = (
                jacobian_view(arm, self._link_poses, frame, view.commanded_twist)
                for arm, view in zip(self.arms, views.jacobian, strict=True)
            )
            views = replace(views, jacobian=tuple(jacobians))
        return replace(views, measured=self._link_poses)

    def judged(self, frame: Frame) -> Frame:
        """With the real arm's limits. Its trouble comes first, unless the run itself has failed."""
        if self.stale:
            reason: Reason | None = Reason("stale", f"Stale: no mirrored arm; {self._silence}")
        else:
            reason = trouble(self.arms, self._link_poses)
        arms = (
            replace(shown, limit_nearness=limit_nearness(arm))
            for shown, arm in zip(frame.arms, self.arms, strict=True)
        )
        if reason is None or frame.reason.severity == "bad":
            reason = frame.reason
        return replace(frame, arms=tuple(arms), reason=reason)

    def close(self) -> None:
        if self._source:
            self._source.close()

    def _read(self, source: Source) -> None:
        try:
            if news := source.read():
                read_at, values, opening = news
                position, command = self._by_joint(values, opening)
                seconds = read_at - self._read_at
                velocity = (position - self._latest[0]) / (seconds if seconds < 1 else np.nan)
                self._latest, self._read_at = np.stack([position, velocity, command]), read_at
                self._problem = ""
        except (OSError, InputError) as error:
            self._problem = str(error)

    def _by_joint(self, values: Mapping[str, float], opening: float | None) -> Array:
        """(2, joints): measured, and commanded."""
        labels, names = tuple(values), self.joints.names
        if labels != self._meanings[0]:
            self._meanings = labels, Names(self._of_robot, LogHints()).match(labels)
        rows = self._unknown[:2].copy()
        for place, meaning in self._meanings[1].items():
            rows[int(meaning.is_command), names.index(meaning.joint)] = values[labels[place]]
        if np.isnan(rows[0]).all():
            raise InputError(f"it gives {listed(labels)}, but the joints are {', '.join(names)}")
        if opening is not None and (gripper := self._env.arms[0].gripper):
            travel = opening * (gripper.open_pos - gripper.closed_pos)
            rows[0, names.index(gripper.joint)] = gripper.closed_pos + travel
        return rows

    def _show(self, state: Array) -> None:
        env, self._shown = self._env, state
        self.position, self.velocity, self.command = state
        self.arms: list[ArmHandle] = env.arms  # copies that stand as measured, unless it is stale
        if self.stale:
            return
        dof_pos, self.arms = self.joints.dof_pos(self.position[None]), []
        states = env.kinematics.arms(dof_pos, self.joints.dof_vel(self.velocity[None]))
        self._link_poses = env.kinematics.link_poses(dof_pos)[0]
        for arm, measured in zip(map(copy, env.arms), states, strict=True):
            arm.truth = arm.state = offset_tool(measured, env.tool.offset)
            self.arms.append(arm)
