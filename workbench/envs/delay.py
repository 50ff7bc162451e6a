"""Commands on their way to the motors."""

from dataclasses import dataclass

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.tunable import tunable
from motrix_workbench.envs.memory import Memory
from motrix_workbench.settings import Settings, any_of
from motrix_workbench.sim.scene import Scene

MAX_COMMAND_DELAY = 0.3  # s, unless the file says more
_SENT = "sent_ctrl"  # in memory, while there is a delay: (envs, substeps, actuators), newest first


@dataclass(kw_only=True)
class DelaySettings:
    delay: float = tunable(0.0, "From a command until the motors have it", 0, unit="s")


class CommandDelay:
    """`plant.delay` starts at the delay of the arms' actuators, and shifts that of all alike."""

    def __init__(self, scene: Scene, settings: Settings, memory: Memory):
        self._scene, self._memory = scene, memory
        self._settings = settings.add("plant", DelaySettings(delay=scene.delay))
        settings.limit("plant.delay", max(MAX_COMMAND_DELAY, scene.delay))
        self._others_wait = scene.delays.max() - scene.delay
        self._at_once = np.zeros(len(scene.delays), bool)

    @property
    def acts(self) -> bool:
        return bool(self._others_wait or any_of(self._settings.delay) or _SENT in self._memory)

    def switch(self, off: frozenset[int]) -> None:
        """What was sent to an actuator while it was out of use must never arrive."""
        joints = self._scene.joints
        driven = [joints.drivers[i] not in (*off, motor) for i, motor in enumerate(joints.motors)]
        self._at_once[:] = False
        self._at_once[[*off, *joints.motors[driven], *joints.dampers]] = True

    def restart(self, chosen: Array) -> None:
        if _SENT in self._memory:
            self._memory.put(_SENT, chosen, np.nan)

    def pass_on(self, ctrl: Array) -> Array:
        """Send controls, (envs, actuators), for one substep. Returns those that arrive in it."""
        scene, memory = self._scene, self._memory
        delays = scene.delays + np.reshape(self._settings.delay, (-1, 1)) - scene.delay
        ago = (delays.clip(0) / scene.sim_dt).round(3)[:, None]
        depth, newest = int(np.ceil(ago.max())), ctrl[:, None]
        sent = np.concatenate([newest, memory.pop(_SENT, newest)], axis=1)
        # Before the first command, and the oldest that was kept, it was the same.
        sent = sent[:, np.minimum(np.arange(depth + 1), sent.shape[1] - 1)]
        sent = np.where(np.isnan(sent) | self._at_once, newest, sent)
        if depth:
            memory[_SENT] = np.where(self._at_once, np.nan, sent[:, :depth])
        newer = np.take_along_axis(sent, np.floor(ago).astype(int), axis=1)
        older = np.take_along_axis(sent, np.ceil(ago).astype(int), axis=1)
        return (newer + (ago % 1).astype(np.float32) * (older - newer))[:, 0]
