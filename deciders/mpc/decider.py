"""The loop's side of MPC: it asks for plans, and plays the latest."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders.base import still
from motrix_workbench.deciders.mpc.plan import Plan, Request
from motrix_workbench.deciders.mpc.planner import Planner
from motrix_workbench.deciders.mpc.settings import MpcSettings
from motrix_workbench.diagnostics.views import PlanView, Reason
from motrix_workbench.envs import Env, Observation, TaskSpaceTerm
from motrix_workbench.envs.actions import TASK_SPACES
from motrix_workbench.envs.randomness import scrambled

STALE_AFTER = 0.2  # s
_LOCKSTEP_PERIOD = 0.04  # s between plans: about what real time allows
_EPSILON = 1e-6  # s


class Mpc:
    """Returns twist actions, whatever the env's controller; zeros while it has no fresh plan.

    Times are on the env's clock, so pausing or slowing the run ages no plan. In lock-step `act`
    waits for each plan, and a run repeats exactly.
    """

    action_kind = "twist"

    def __init__(
        self,
        env: Env,
        lockstep: bool = False,
        seed: int = 0,
        settings: MpcSettings | None = None,
    ):
        self.env, self.settings, self._seed = env, settings or MpcSettings(), seed
        self.settings.lockstep |= lockstep
        self.planner = Planner(env.description, background=not lockstep)
        self.plan_age = 0.0  # s since the state that the plan started from, or of waiting for one
        self._plan: Plan | None = None
        self._view: PlanView | None = None
        self._arrivals: deque[float] = deque(maxlen=20)
        self._busy = self._wanted = False  # a plan is on its way; it is for this episode
        self._acted = self._waiting_since = -np.inf
        self._delay = _LOCKSTEP_PERIOD

    @property
    def stale(self) -> bool:
        return self.plan_age > STALE_AFTER + _EPSILON

    @property
    def lockstep(self) -> bool:
        return self.settings.lockstep

    def hindrance(self) -> Reason | None:
        if not self.stale:
            return None
        old = "none has come yet"
        if np.isfinite(self.plan_age):
            old = f"the last plan is {1000 * self.plan_age:.0f} ms old"
        return Reason("stale_plan", f"Stale plan: {old}; use fewer samples, or mpc.lockstep")

    def view(self) -> PlanView | None:
        """Of the first env. It is the same object until there is a new plan."""
        return self._view

    def wait_ready(self) -> None:
        """Block until the planner has loaded. Another thread may call this."""
        self.planner.wait_ready()

    def close(self) -> None:
        self.planner.close()

    def reset(self, env_ids: Sequence[int] | Array | None = None) -> None:
        chosen = self.env.mask(env_ids)
        self._wanted &= not chosen.any()
        if chosen.all():
            self._plan = self._view = None
            self.plan_age, self._waiting_since = 0.0, self._now()
        elif self._plan:
            self._plan = replace(self._plan, knots=self._plan.knots * ~chosen[:, None, None])

    def act(self, obs: Observation) -> Array:
        now = self._now()
        if not 0 <= now - self._acted <= max(STALE_AFTER, 2 * self.env.ctrl_dt):
            self.reset()  # the run was rewound, or went on without us
            self._arrivals.clear()
        self._acted = now
        if not self.planner.ready and (self.settings.lockstep or self.planner.has_news()):
            self.wait_ready()
        if self.planner.ready:
            self._exchange(now)

        self.plan_age = now - (self._plan.time if self._plan else self._waiting_since)
        if self._plan is None or self.stale:
            return still(self.env)
        return self._plan.actions(np.array([now + self.env.ctrl_dt / 2]))[:, 0]

    def _now(self) -> float:
        return int(self.env.memory["tick"][0]) * self.env.ctrl_dt

    def _exchange(self, now: float) -> None:
        lockstep = self.settings.lockstep
        if self._busy and (lockstep or self.planner.has_news()):
            self._collect(now)
        fresh = self._plan and now - self._plan.time < _LOCKSTEP_PERIOD - _EPSILON
        if self._busy or (lockstep and fresh):
            return
        self.planner.send(self._request(now))
        self._busy = self._wanted = True
        if lockstep:
            self._collect(now)

    def _collect(self, now: float) -> None:
        self._busy = False
        plan = self.planner.receive()
        if plan is None or not self._wanted:
            return
        self._plan, self._delay = plan, now - plan.time
        self._arrivals.append(time.perf_counter())
        span = self._arrivals[-1] - self._arrivals[0]
        rate = (len(self._arrivals) - 1) / span if span else 0.0
        self._view = PlanView(
            candidates=plan.paths,
            best=plan.paths[0],
            age=self._delay,
            rate=rate,
            samples=plan.samples,
        )

    def _request(self, now: float) -> Request:
        env, settings = self.env, self.settings
        return Request(
            time=now,
            snapshot=env.snapshot(),
            controller=_controller(env),
            revision=id(type(env.action_terms[0][0])),
            env_settings=env.settings.values(),
            settings=replace(settings),  # they may change before the answer comes
            previous=self._plan,
            delay=0.0 if settings.lockstep else min(self._delay, settings.horizon / 3),
            keys=scrambled(env.memory["episode_key"], self._seed, env.memory["steps"]),
        )


def _controller(env: Env) -> Any:
    """The env's own if it can take a twist, and otherwise IK."""
    term = env.action_terms[0][0]
    if not (isinstance(term, TaskSpaceTerm) and term.action_space in TASK_SPACES.values()):
        return "ik" if "ik" in env.controllers else env.controller
    # A class from a user's file cannot be imported by name, so the planner reads the file too.
    return env.controller if ".py:" in env.controller else type(term)
