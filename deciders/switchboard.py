"""Holds a run's deciders, and changes between them from one tick to the next."""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from threading import Thread

import numpy as np

from motrix_workbench import plugins
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders import catalog
from motrix_workbench.deciders.adapter import Adapter
from motrix_workbench.deciders.base import Decider, Hold, close
from motrix_workbench.deciders.mpc.settings import MpcSettings
from motrix_workbench.deciders.teleop import Teleop
from motrix_workbench.diagnostics.request import Request
from motrix_workbench.diagnostics.views import PlanView, Reason
from motrix_workbench.envs import Env, Observation
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.loop.events import EventLog
from motrix_workbench.settings import Settings

_ONLY_ENV = np.array([0])


class Switchboard:
    """The loop's `Driver`. Loading happens on other threads, while the old decider goes on."""

    def __init__(
        self, env: Env, teleop: Teleop, events: EventLog, settings: Settings, extra: Sequence[str]
    ):
        self.person, self.name = teleop, "teleop"
        self.names = tuple(
            dict.fromkeys([*catalog.BUILT_IN, *extra, *plugins.installed("decider")])
        )
        self.unavailable = catalog.unavailable(env)
        self.loading: str | None = None  # it takes over once it is ready
        self.takeover, self.warning = False, ""
        self._env, self._events, self._adapter = env, events, Adapter(env)
        self._mpc: MpcSettings = settings.add("mpc", MpcSettings())
        self._ready: dict[str, Decider] = {"teleop": teleop, "hold": Hold(env)}
        self._pending: dict[str, Future[Decider]] = {}
        self._files = plugins.FileWatch(self.names)
        self._broken: str | None = None  # it failed, and resumes when its file is saved again
        self._no_preview = False
        self._durations: deque[float] = deque(maxlen=25)

    @property
    def twists(self) -> list[Array]:
        return self._adapter.twists

    @property
    def requests(self) -> list[Request]:
        return self._adapter.requests

    @property
    def automatic(self) -> bool:
        return self.name not in ("teleop", "hold") and not self.takeover

    def start_with(self, name: str) -> None:
        """Load now, and raise if that fails."""
        if name not in self._ready:
            self._ready[name] = self._make(name)
        self._activate(name)
        # Importing onnxruntime holds the GIL for several ticks: better now than in mid-motion.
        if "policy" not in (*self._ready, *self.unavailable):
            self._load("policy")

    def select(self, name: str) -> None:
        if name not in self.names:
            raise unknown("decider", name, self.names)
        if name in self.unavailable:
            raise InputError(self.unavailable[name])
        self.loading = self._broken = None
        if name in self._ready:
            self._activate(name)
        else:
            self.loading = name
            self._load(name)

    def poll(self) -> None:
        for name in self._files.changed():
            if name in self._ready or name == self._broken:
                self._load(name)
        for name in [name for name, future in self._pending.items() if future.done()]:
            wanted = name in (self.name, self.loading, self._broken)
            self.loading = None if self.loading == name else self.loading
            try:
                decider = self._pending.pop(name).result()
            except (Exception, SystemExit) as error:
                if wanted or name != "policy":  # nobody asked for that one yet
                    self._fail(name, "did not load", error)
                continue
            close(self._ready.get(name))
            self._ready[name] = decider
            if wanted:
                self._activate(name)

    def act(self, obs: Observation) -> Array:
        takeover = self.name != "teleop" and self.person.insists
        if takeover != self.takeover:
            self.takeover = takeover
            if not takeover:
                self.person.reset(_ONLY_ENV)
        name, started = "teleop" if takeover else self.name, time.perf_counter()
        try:
            actions = self._adapter.act(self._ready[name], obs)
        except (Exception, SystemExit) as error:
            self._fail(name, "failed", error)
            if self._env.action_space.kind not in ("twist", "joint"):
                return self._env.memory["action"]
            return self._adapter.act(self._ready["hold"], obs)
        self._durations.append(time.perf_counter() - started)
        late = [seconds for seconds in self._durations if seconds > self._env.ctrl_dt]
        self.warning = ""
        if len(late) > 1 and not (name == "mpc" and self._mpc.lockstep):
            worst, tick = 1000 * max(late), 1000 * self._env.ctrl_dt
            self.warning = f"{name} overruns its tick: {worst:.0f} ms of {tick:.0f}"
        return actions

    def restart(self) -> None:
        self._adapter.restart()
        self.person.reset(_ONLY_ENV)
        try:
            self._ready[self.name].reset(_ONLY_ENV)
        except Exception as error:
            self._fail(self.name, "failed", error)

    def plan(self, obs: Observation) -> PlanView | None:
        """While another decider drives, the planner runs too and its actions are dropped."""
        if "mpc" in self.unavailable or (self._no_preview and self.name != "mpc"):
            return None
        if (planner := self._ready.get("mpc")) is None:
            self._load("mpc")
            return None
        if (self.name != "mpc" or self.takeover) and not self._mpc.lockstep:
            try:
                planner.act(obs)
            except Exception as error:
                self._fail("mpc", "failed", error)
                return None
        return planner.view()  # type: ignore[attr-defined]

    def hindrance(self) -> Reason | None:
        planner = self._ready[self.name]
        if self.takeover or not getattr(planner, "stale", False):
            return None
        age = getattr(planner, "plan_age", np.inf)
        old = (
            f"the last plan is {1000 * age:.0f} ms old" if np.isfinite(age) else "none has come yet"
        )
        return Reason("stale_plan", f"Stale plan: {old}; use fewer samples, or mpc.lockstep")

    def close(self) -> None:
        for decider in self._ready.values():
            close(decider)

    def _make(self, name: str) -> Decider:
        return catalog.make_decider(name, self._env, lockstep=False, mpc=self._mpc)

    def _load(self, name: str) -> None:
        def work(future: Future[Decider]) -> None:
            try:
                future.set_result(self._make(name))
            except BaseException as error:
                future.set_exception(error)

        if name not in self._pending:
            self._pending[name] = Future()
            # Not an executor: the process must be able to end while a load hangs.
            Thread(target=work, args=[self._pending[name]], name="loader", daemon=True).start()

    def _activate(self, name: str) -> None:
        self.name, self._broken, self.warning = name, None, ""
        self._no_preview &= name != "mpc"
        self._durations.clear()
        self._events.add("mark", f"Decider: {name}")
        self.restart()

    def _fail(self, name: str, how: str, error: BaseException) -> None:
        if name in ("teleop", "hold") and self.name == "hold":
            return
        self._events.failure(f"The decider {name} {how}", error)
        self._no_preview |= name == "mpc"
        if name not in ("teleop", "hold"):
            close(self._ready.pop(name, None))
        if name == self.name:
            self._activate("hold")
            self._broken = name
