"""The loop's side of a chunked policy: it asks for chunks, and plays the latest."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from motrix_workbench.controllers import rotations
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.adapter import Adapter
from motrix_workbench.deciders.base import Hold, still
from motrix_workbench.deciders.chunks.contract import Contract, Lost, Model
from motrix_workbench.deciders.chunks.hosts import Apart, Here, Question
from motrix_workbench.diagnostics.views import PlanView, Reason
from motrix_workbench.envs import Env, Observation
from motrix_workbench.errors import InputError
from motrix_workbench.settings import as_columns

GRACE = 0.1  # s for which a chunk's last action may stand in for the next chunk
_RETRY = 0.5  # s between attempts to reach a lost policy
_PATH_POINTS = 10
_EPSILON = 1e-6


@dataclass(frozen=True)
class Chunk:
    actions: Array  # (envs, steps, columns)
    start: float  # s on the player's clock, of the observation that it answers
    fps: float
    blends: bool  # positions are interpolated; any other action holds for its step

    @property
    def seconds(self) -> float:
        return self.actions.shape[1] / self.fps

    def at(self, time: float) -> Array:
        """(envs, columns)"""
        last = self.actions.shape[1] - 1
        place = min((time - self.start) * self.fps + _EPSILON, last)
        before, after = self.actions[:, int(place)], self.actions[:, min(int(place) + 1, last)]
        return before + (place % 1) * (after - before) if self.blends else before


class Player:
    """Holds the arm while it has no chunk. In lock-step `act` waits for each, and none is late.

    Its clock runs only while a chunk plays. So a late chunk loses just the actions that the arm
    has moved through since the observation, and a policy of any slowness still gets on.

    Args:
        name: For messages.
        open_model: Can be pickled.
        agree: From what the model wants to the contract. It raises if the env does not fit.
    """

    def __init__(
        self,
        name: str,
        open_model: Callable[[], Model],
        agree: Callable[[Any], Contract],
        env: Env,
        *,
        lockstep: bool,
    ):
        self._env, self.lockstep, self._adapter = env, lockstep, Adapter(env)
        self._clock = self._due = self._asked = self._delay = self._waited = 0.0
        self._tick, self._arrivals = -1, deque[int](maxlen=10)
        self._busy = self._wanted = False  # an answer is on its way; it is for this episode
        self._chunk: Chunk | None = None
        self._view: PlanView | None = None
        self._held: Array | None = None
        self._lost, self._fresh = "", env.mask(None)
        try:
            self.host = (Here if lockstep else Apart)(open_model, env.cameras)
            try:
                self._contract = agree(self.host.wants)
                self._rehearse()
            except BaseException:
                self.close()
                raise
        except (InputError, Lost) as error:
            raise InputError(f"{name}: {error}") from None
        self.action_kind = self._contract.action_kind

    def reset(self, env_ids: Array | None = None) -> None:
        """All envs get a new chunk, and those given also lose their recurrent state."""
        self._fresh = self._fresh | self._env.mask(env_ids)
        self._chunk = self._view = self._held = None
        self._wanted, self._due, self._waited = False, self._clock, 0.0
        self._arrivals.clear()

    def act(self, obs: Observation) -> Array:
        tick = int(self._env.memory["tick"][0])
        if tick - self._tick not in (0, 1):  # the run was rewound, or went on without us
            self.reset()
        self._tick = tick
        if self._busy and self.host.has_answer():
            self._collect()
        if not self._busy and self._is_due():
            self._ask(obs)
            if self.lockstep:
                self._collect()
        if self._chunk is None or self._has_run_out():
            self._waited += self._env.ctrl_dt
            return self._holding(obs)
        actions, self._held, self._waited = self._chunk.at(self._clock), None, 0.0
        self._clock += self._env.ctrl_dt
        return actions

    def hindrance(self) -> Reason | None:
        if self._lost:
            return Reason("lost_policy", f"Holding: {self._lost}; trying again")
        if self._waited > (0 if self._chunk else 2 * GRACE):
            return Reason("late_policy", f"Holding: the policy is {self._waited:.1f} s late")
        return None

    def view(self) -> PlanView | None:
        """Of the first arm in the first env. It is the same object until there is a new chunk."""
        if self._chunk is None or self._has_run_out() or not self.action_kind:
            return None
        if self._view is None:
            span = (self._arrivals[-1] - self._arrivals[0]) * self._env.ctrl_dt
            rate = (len(self._arrivals) - 1) / span if span else 0.0
            path = self._path(self._chunk)
            self._view = PlanView(
                candidates=path[None][:0], best=path, age=self._delay, rate=rate, samples=0
            )
        return self._view

    def close(self) -> None:
        self.host.close()

    def _rehearse(self) -> None:
        """A first answer is slow, and shows a misfit. This thread may not use the engine."""
        env, unmoved = self._env, np.array([0, 0, 0, 0, 0, 0, 1], np.float32)
        link_poses = np.tile(unmoved, (env.num_envs, len(env.cameras.links), 1))
        self.host.send(self._question(env.state.obs, link_poses))
        self._checked(self.host.receive())

    def _question(self, obs: Observation, link_poses: Array | None) -> Question:
        vectors = {key: read(obs) for key, read in self._contract.vectors.items()}
        return Question(vectors, self._contract.views, link_poses, self._fresh)

    def _is_due(self) -> bool:
        if self._lost:
            return self._waited >= _RETRY
        return self._clock >= self._due - _EPSILON

    def _has_run_out(self) -> bool:
        chunk = self._chunk
        return chunk is None or self._clock - chunk.start >= chunk.seconds + GRACE - _EPSILON

    def _ask(self, obs: Observation) -> None:
        link_poses = obs.pictures.link_poses if self._contract.views else None
        self.host.send(self._question(obs, link_poses))
        self._busy = self._wanted = True
        self._asked, self._fresh = self._clock, np.zeros_like(self._fresh)

    def _collect(self) -> None:
        self._busy, contract = False, self._contract
        try:
            answer = self.host.receive()
        except Lost as error:
            if self.lockstep:
                raise
            self._lost, held = str(error), self._held
            self.reset()
            self._held = held
            return
        self._lost = ""
        if not self._wanted:
            return
        blends = self.action_kind == "joint_position"
        chunk = Chunk(self._checked(answer), self._asked, contract.fps, blends)
        self._chunk, self._view, self._delay = chunk, None, self._clock - self._asked
        self._arrivals.append(self._tick)
        played = (contract.n_action_steps or chunk.actions.shape[1] // 2) / chunk.fps
        interval = max(min(played, chunk.seconds - self._delay), 1 / chunk.fps)
        # From when it was due, or a rate that is no whole number of ticks would come out slow.
        self._due = max(self._due, self._asked - self._env.ctrl_dt + 2 * _EPSILON) + interval

    def _checked(self, answer: Array) -> Array:
        if answer.ndim != 3 or len(answer) != self._env.num_envs or not answer.shape[1]:
            raise InputError(f"it gives actions of shape {answer.shape[1:]}, not (steps, columns)")
        if not np.isfinite(answer).all():
            raise InputError("it gives an action that is not finite")
        return self._contract.actions(answer.astype(np.float32))

    def _holding(self, obs: Observation) -> Array:
        env = self._env
        if self.action_kind == "twist":
            return still(env)
        if self.action_kind is None:
            return self._adapter.act(Hold(env), obs) if env.takes_twists else env.memory["action"]
        if self._held is None:
            parts = []
            for arm in env.arms:
                parts.append(obs.controller["joint_pos" + arm.suffix])
                if arm.gripper:
                    parts.append(obs.controller["grip_target" + arm.suffix])
            self._held = np.hstack(parts)
        return self._held

    def _path(self, chunk: Chunk) -> Array:
        """Where the rest of the chunk takes the tool, (points, 3)."""
        env, arm = self._env, self._env.arms[0]
        end = max(chunk.start + chunk.seconds, self._clock)
        if self.action_kind == "twist":
            times = np.linspace(self._clock, end, 5 * _PATH_POINTS)
            speeds = np.array([chunk.at(time)[0, :3] for time in times])
            moves = np.cumsum(speeds[:-1] * np.diff(times)[:, None], axis=0)
            return arm.truth.ee_pos[0] + np.vstack([np.zeros(3), moves])
        times = np.linspace(self._clock, end, _PATH_POINTS)
        joint_pos = np.array([chunk.at(time)[0, : len(arm.spec.joints)] for time in times])
        pose, _ = env.kinematics.tool(arm.chain, joint_pos)
        return pose[:, :3] + rotations.rotate(pose[:, 3:], as_columns(env.tool.offset)[:1])
