"""Makes what an earlier release recorded fit today's moments and today's env."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs import Env
from motrix_workbench.errors import InputError
from motrix_workbench.recording.format import Header
from motrix_workbench.recording.moment import Moment
from motrix_workbench.settings import Value

Snapshot = dict[str, Array]


def from_version_1(moments: Iterable[Moment]) -> Iterator[Moment]:
    """Version 1 did not say where attempts begin and end, but left traces of it."""
    episode = None
    for moment in moments:
        begins = moment.begins
        if any(event.text.startswith("Trial: ") for event in moment.marks):
            begins = begins or "midway"
        elif moment.episode != episode and not moment.snapshot["steps"].any():
            begins = begins or "reset"
        episode = moment.episode
        # `play` ran each episode to its end, and alone left the timings at zero.
        yield replace(moment, begins=begins, done=moment.value("loop.decision") == 0)


class Fitter:
    """Gives a recording's moments the settings and the arrays that this env has."""

    def __init__(self, env: Env, header: Header):
        self._env, self._version, self._fresh = env, header.version, env.snapshot()
        self._defaults = env.settings.values()
        self._recorded: dict[str, Value] | None = None
        self._settings = self._defaults

    def __call__(self, moment: Moment) -> Moment:
        if moment.settings is not self._recorded:
            self._recorded, self._settings = moment.settings, dict(self._defaults)
            for name in self._defaults.keys() & moment.settings.keys():
                with suppress(InputError):  # its range may have changed
                    tunable = self._env.settings.tunables[name]
                    self._settings[name] = tunable.checked(moment.settings[name])
        snapshot = self._from_version_1(moment) if self._version == 1 else moment.snapshot
        return replace(moment, settings=self._settings, snapshot=snapshot)

    def comparable(self, snapshot: Snapshot) -> Snapshot:
        """Those of a recorded state's arrays that mean today what they meant then."""
        if self._version > 1:
            return snapshot
        return {name: rows for name, rows in snapshot.items() if name != "ctrl"}

    def _from_version_1(self, moment: Moment) -> Snapshot:
        snapshot = self._fresh | self.comparable(moment.snapshot)
        for arm in self._env.arms:
            term = f"privileged.joint_torque{arm.suffix}"
            torques = [moment.value(f"{term}.{name}") for name in arm.spec.joints]
            snapshot["joint_torque" + arm.suffix] = np.nan_to_num([torques]).astype("f4")
            if arm.spec.shared or arm.spec.linkage:  # it had other joints then
                snapshot["posture" + arm.suffix] = self._fresh["posture" + arm.suffix]
            snapshot["joint_command" + arm.suffix] = snapshot["dof_pos"][:, arm.chain.pos_index]
        return snapshot
