"""Follows timed waypoints."""

from pathlib import Path

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.base import still
from motrix_workbench.deciders.waypoints import read_waypoints
from motrix_workbench.envs import Env, Observation
from motrix_workbench.envs.actions import GRIP_RATE, twist_towards


class Trajectory:
    """Moves the first arm's target in straight lines, so as to meet each waypoint on time."""

    action_kind = "twist"

    def __init__(self, path: Path, env: Env):
        self._env, self._points = env, read_waypoints(path)
        self._steps = np.zeros(env.num_envs, int)

    def reset(self, env_ids: Array) -> None:
        self._steps[env_ids] = 0

    def act(self, obs: Observation) -> Array:
        points, dt, seen = self._points, self._env.ctrl_dt, obs.controller
        now = self._steps * dt
        self._steps += 1
        # Aiming at the next waypoint from where the target is now also makes up for any delay.
        row = np.searchsorted(points.time, now + dt - 1e-9).clip(max=len(points.time) - 1)
        left = np.maximum(points.time[row] - now, dt)[:, None]
        quat = seen["target_quat_xyzw"] if points.quat_xyzw is None else points.quat_xyzw[row]
        error = rotations.pose_error(
            points.pos[row], quat, seen["target_pos"], seen["target_quat_xyzw"]
        )
        actions = still(self._env)
        actions[:, :6] = twist_towards(error / left, 1.0)
        if points.grip is not None and self._env.arms[0].gripper:
            actions[:, 6:7] = (points.grip[row] - seen["grip_target"]) / (GRIP_RATE * left)
        return actions
