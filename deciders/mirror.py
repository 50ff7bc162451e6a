"""`--mirror`: reads a live arm in another process, and has the simulation follow it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.base import close
from motrix_workbench.deciders.observed_robot import ObservedRobot
from motrix_workbench.deciders.teleop.device import Reading
from motrix_workbench.deciders.teleop.plugging import DeviceProcess, Family
from motrix_workbench.envs import Env, Observation
from motrix_workbench.errors import summary
from motrix_workbench.loop.events import EventLog
from motrix_workbench.loop.mirror import Mirror

SHADOW = "mirror"  # the decider's name


@dataclass(frozen=True, kw_only=True)
class _Measurement(Reading):
    read_at: float = field(default_factory=time.monotonic)
    problem: str = ""


class _AsDevice:
    """A source's `read` gives a dict of positions, or None if it has no news."""

    def __init__(self, make: Callable[[], Any]):
        self._source = make()

    def read(self) -> Reading | None:
        try:
            values = self._source.read()
            if values is None:
                return None
            if isinstance(values, Reading):
                return _Measurement(joints=values.joints, opening=values.opening)
            return _Measurement(joints=values)
        except OSError:
            raise  # it is made anew
        except Exception as error:  # such as one garbled packet
            return _Measurement(problem=summary(error))

    def close(self) -> None:
        close(self._source)


class LiveArm:
    """The `Source` that `--mirror` names."""

    def __init__(self, spec: str, events: EventLog):
        family = Family("mirror", built_in={}, lerobot=ObservedRobot, adapter=_AsDevice)
        self._process = DeviceProcess(spec, events, family)

    def read(self) -> tuple[float, Mapping[str, float], float | None] | None:
        news = self._process.read()
        if not isinstance(news, _Measurement):
            return None
        if news.problem:
            raise OSError(news.problem)
        return news.read_at, news.joints or {}, news.opening

    def close(self) -> None:
        self._process.close()


class Shadow:
    """Sends the simulated arm the live arm's commands, or its positions where it gives none.

    Under `native` they reach the file's servos as they are, just as in `compare`.
    """

    def __init__(self, env: Env, mirror: Mirror):
        self._env, self._mirror = env, mirror
        self.reset(env.indices)

    @property
    def action_kind(self) -> str | None:
        servos = all(arm.chain.actuation.by_servos for arm in self._env.arms)
        return None if self._env.controller == "native" and servos else "joint_position"

    def reset(self, env_ids: Array) -> None:
        self._wanted = self._env.sim.dof_pos[:, self._mirror.joints.pos_index]

    def act(self, obs: Observation) -> Array:
        env, mirror, joints = self._env, self._mirror, self._mirror.joints
        for values in (mirror.position, mirror.command):  # while it is stale, the last ones hold
            self._wanted = np.where(np.isnan(values), self._wanted, values)
        if self.action_kind is None:
            ctrl = env.sim.ctrl.copy()
            ctrl[:, joints.servos] = joints.ctrl(self._wanted)
            return ctrl[:, list(env.scene.native_actuators)]
        dof_pos, columns = joints.dof_pos(self._wanted), []
        for arm in env.arms:
            columns.append(dof_pos[:, arm.chain.pos_index])
            if arm.gripper:
                columns.append(arm.opening(dof_pos))
        return np.hstack(columns)
