"""The mode that plays a real arm's log, beside the simulation of its commands."""

import time
from dataclasses import replace

import numpy as np

from motrix_workbench.diagnostics.comparison import Comparison
from motrix_workbench.diagnostics.log import Log
from motrix_workbench.diagnostics.measured import MeasuredJoints, trouble
from motrix_workbench.diagnostics.views import ComparisonView, Miss, Reason
from motrix_workbench.errors import InputError, SimulationError
from motrix_workbench.loop.fit_job import FitJob
from motrix_workbench.loop.frames import Frame, Layout
from motrix_workbench.loop.log_plots import LogPlots
from motrix_workbench.loop.measured_signals import MeasuredSignals
from motrix_workbench.loop.rewind import Past, Samples
from motrix_workbench.loop.run import Run
from motrix_workbench.recording.moment import Event

_OF_THE_PLANT = ("plant.", "faults.payload")
_OF_THE_VIEWS = ("tool.", "view.", "slice.", "loop.speed")
_REDRAW = 0.25  # s between redraws while the simulation is under way
_MOST_MARKS = 500
_CLEAR = Reason("none", "The measured arm is clear of its limits and of singularities")
_IN_A_GAP = Reason("no_input", "Gap: the log has nothing here, so its last sample is shown")
_NO_SUCH_THING = "a log has no such thing"


class Comparing(Past):
    """The env stands as the measured arm did, so every diagnostic is of that arm.

    Attributes:
        comparison: Under the present settings; None for a log without commands.
    """

    mode = "comparing"

    def __init__(self, run: Run, log: Log):
        super().__init__(run, run.keep())
        self.log, self._joints = log, MeasuredJoints(run.env, log.joints)
        commanded = bool(log.commanded.any())
        self._table = MeasuredSignals(self._joints, simulated=commanded, jacobian=True)
        self.comparison = Comparison(run.env, log) if commanded else None
        self._compared_with = dict(self.settings)
        self._at_first: tuple[Miss, ...] = ()
        self._failure = ""
        self._fit: FitJob | None = None
        self._view = self._summed_up()
        self._marks = tuple(
            Event(float(log.time[start]), "mark", "Starts again")
            for start in log.starts[1 : _MOST_MARKS + 1]
        )
        self._plots, self._redraw_at = LogPlots(self._joints, self._table, log), 0.0
        self._show_at(0.0)

    @property
    def table(self) -> MeasuredSignals:
        return self._table

    def pruned(self, layout: Layout) -> Layout:
        """With only what works on a log."""
        kept = _OF_THE_PLANT + _OF_THE_VIEWS if self.comparison else _OF_THE_VIEWS
        task = "This log has no commands, so it is only played."
        if self.comparison:
            task = "The solid arm is the simulation of the logged commands. The ghost is measured."
        arms = [
            replace(shown, has_gripper=bool(arm.gripper and arm.gripper.joint in self.log.joints))
            for shown, arm in zip(layout.arms, self.run.env.arms, strict=True)
        ]
        tunables = [t for prefix in kept for t in layout.tunables if t.name.startswith(prefix)]
        return replace(
            layout,
            arms=tuple(arms),
            env=self.log.name,
            task=task,
            is_log=True,
            deciders=(),
            controllers=(),
            tunables=tuple(tunables),
            jog_keys={},
            pad_help={},
            unavailable=dict.fromkeys(("teleop", "belief", "contacts", "plan"), _NO_SUCH_THING),
        )

    def advance(self, step: bool) -> bool:
        end = float(self.log.time[-1])
        moment, self.sought = self.run.time if self.sought is None else self.sought, None
        if step:  # from the end, it plays again
            moment = moment + self.run.env.ctrl_dt if moment < end else 0.0
        self._show_at(min(max(round(moment, 9), 0.0), end))
        return not step or moment < end

    def work(self, until: float) -> bool:
        shown = self._view
        if self.settings != self._compared_with:
            self._start_again()
        if self._fit and self._fit.view is not self._view.fit:
            self._view = replace(self._view, fit=self._fit.view)
        if self.comparison and not self._failure and self._view.progress < 1:
            self._simulate(self.comparison, until)
        simulated = self.comparison.simulated if self.comparison else self.log.filled
        return self._plots.work(self.run.time, simulated, until) or self._view is not shown

    def fit(self, payload: bool) -> None:
        if self._fit and not self._fit.view.outcome:
            if payload == self._fit.payload:  # as after a double click
                return
            raise InputError("another fit is already under way")
        env = self.run.env
        assert env.description
        self._fit = FitJob(env.description, self.log, payload, env.scene.robot.path.stem)

    def samples(self) -> Samples:
        return None, self._plots.take()

    def as_it_was(self, frame: Frame) -> Frame:
        now, measured = np.array([self.run.time]), frame.link_poses
        reason = trouble(self.run.env.arms, measured) or _CLEAR
        if (known := self.log.last_known(now)) < now:
            reason = _IN_A_GAP
        if self._failure:
            reason = Reason("diverged", f"With these settings, {self._failure}")
        solid, ghost = measured, None
        if self.comparison:
            simulated, ghost = self.log.at(self.comparison.simulated, known), measured
            if np.isfinite(simulated).all():
                solid = self.run.env.kinematics.link_poses(self._joints.dof_pos(simulated))[0]
            else:
                reason = reason if self._failure else Reason("paused", "Simulating up to here…")
        return replace(
            frame,
            link_poses=solid,
            arms=tuple(replace(arm, joint_torque=None) for arm in frame.arms),
            views=replace(frame.views, measured=ghost, comparison=self._view),
            reason=reason,
            timeline=(0.0, float(self.log.time[-1])),
            marks=self._marks,
        )

    def _simulate(self, comparison: Comparison, until: float) -> None:
        try:
            comparison.advance(self.run.time, 0.0 if self._plots.busy else until)  # plots go first
        except SimulationError as error:
            self._failure = str(error)
        finished = comparison.progress == 1
        if finished and not self.settings:
            self._at_first = comparison.misses()
        if self._plots.busy:
            self._redraw_at = time.monotonic() + _REDRAW
        if finished or self._failure or time.monotonic() > self._redraw_at:
            self._view, self._redraw_at = self._summed_up(), time.monotonic() + _REDRAW
            self._plots.outdate()

    def _show_at(self, moment: float) -> None:
        env, joints, log = self.run.env, self._joints, self.log
        self.run.events.time, known = moment, log.last_known(np.array([moment]))
        position, velocity = log.at(log.filled, known), log.velocity_at(known, env.ctrl_dt)
        env.sim.set_state(joints.dof_pos(position), joints.dof_vel(velocity))
        env.refresh()
        for arm in env.arms:
            arm.anchor()

    def _start_again(self) -> None:
        changed = dict(self.settings.items() - self._compared_with.items())
        if any(name.startswith("tool.") for name in changed):
            self._plots = LogPlots(self._joints, self._table, self.log)
        self._compared_with, self._failure = dict(self.settings), ""
        self.marks.clear()
        if self.comparison:
            self.comparison = Comparison(self.run.env, self.log, self.comparison)
        self._view = self._summed_up()
        self._plots.outdate()

    def _summed_up(self) -> ComparisonView:
        comparison = self.comparison
        return ComparisonView(
            misses=comparison.misses() if comparison else (),
            at_first=self._at_first if self.settings else (),
            progress=comparison.progress if comparison else 1.0,
            notes=self.log.notes,
            fit=self._fit.view if self._fit else None,
        )
