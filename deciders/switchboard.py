"""Holds a run's deciders, and changes between them from one tick to the next."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from functools import partial
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from motrix_workbench import plugins
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.deciders import catalog
from motrix_workbench.deciders.adapter import Adapter
from motrix_workbench.deciders.base import Decider, Hold, close
from motrix_workbench.deciders.loading import Loading
from motrix_workbench.deciders.teleop import Teleop
from motrix_workbench.diagnostics.request import Request
from motrix_workbench.diagnostics.views import PlanView, Reason
from motrix_workbench.envs import Env, Observation
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.loop.events import EventLog, explanation

_ONLY_ENV = np.array([0])


@runtime_checkable
class LooksAhead(Protocol):
    """What a decider that works ahead of the loop may offer beyond `reset` and `act`."""

    @property
    def lockstep(self) -> bool:
        """Whether `act` waits for that work, so that overrunning the tick is no fault."""

    def view(self) -> PlanView | None:
        """The paths to draw. It is the same object until they change."""

    def hindrance(self) -> Reason | None:
        """Why it asks for no motion, as when its plan is late."""


class Switchboard:
    """The loop's `Deciders`. `make` runs on other threads, while the old decider goes on."""

    def __init__(
        self,
        env: Env,
        teleop: Teleop,
        events: EventLog,
        make: Callable[[str], Decider],
        extra: Sequence[str],
    ):
        self.person, self.name = teleop, "teleop"
        self.names = tuple(
            dict.fromkeys([*catalog.BUILT_IN, *extra, *plugins.installed("decider")])
        )
        self.unavailable = catalog.unavailable(env)
        self.loading: str | None = None  # it takes over once it is ready
        self.takeover = False
        self._env, self._events, self._make, self._adapter = env, events, make, Adapter(env)
        self._ready: dict[str, Decider] = {"teleop": teleop, "hold": Hold(env)}
        self._pending: dict[str, Loading] = {}
        self._held_up: dict[str, str] = {}  # a warning for each load that is
        self._files = plugins.FileWatch(self.names)
        self._failures: dict[str, str] = {}  # of each that has not loaded since it failed
        self._broken: str | None = None  # it is wanted, and resumes when its file is saved again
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

    @property
    def looks_ahead(self) -> bool:
        return isinstance(self._ready[self.name], LooksAhead)

    @property
    def warning(self) -> str:
        late = [seconds for seconds in self._durations if seconds > self._env.ctrl_dt]
        if len(late) > 1:
            worst, tick = 1000 * max(late), 1000 * self._env.ctrl_dt
            return f"{self.name} overruns its tick: {worst:.0f} ms of {tick:.0f}"
        return next(iter(self._held_up.values()), self.person.warning)

    def start_with(self, name: str) -> None:
        """Raises if it does not load. While the user's own code holds that up, hold decides."""
        if name not in self._ready:
            self._load(name)
            loading = self._pending[name]
            while not wait([loading.future], 0.05).done and not loading.held_up():
                pass
            if loading.future.done():
                self._ready[name] = self._pending.pop(name).future.result()
            else:
                self.loading, name = name, "hold"
        self._activate(name)
        if catalog.PRELOADED not in (*self._ready, *self.unavailable):
            self._load(catalog.PRELOADED)

    def select(self, name: str) -> None:
        if name not in self.names:
            raise unknown("decider", name, self.names)
        if name in self.unavailable:
            raise InputError(self.unavailable[name])
        for other in list(self._held_up):
            if other != name:
                self._abandon(other)
        self.loading = self._broken = None
        if name in self._ready:
            self._activate(name)
        else:
            self.loading = name
            self._load(name)

    def poll(self) -> None:
        for name in self._files.changed():
            if name in (*self._ready, self.loading, self._broken):
                self._abandon(name)
                self._load(name)
        for name, loading in list(self._pending.items()):
            if loading.future.done():
                self._finish(name)
            elif place := loading.held_up():
                warning = f"{name} is still loading, at {place}"
                if name not in self._held_up:
                    self._events.add("info", warning)
                self._held_up[name] = warning

    def act(self, obs: Observation) -> Array:
        takeover = self.name != "teleop" and self.person.insists
        if takeover != self.takeover:
            self.takeover = takeover
            if not takeover:
                self.person.reset(_ONLY_ENV)
            if not takeover and self.looks_ahead:  # its plan would pull the arm back
                self._reset_decider()
        name, started = "teleop" if takeover else self.name, time.perf_counter()
        decider = self._ready[name]
        try:
            actions = self._adapter.act(decider, obs)
        except (Exception, SystemExit) as error:
            self._fail(name, "failed", error)
            if not self._env.takes_twists:
                return self._env.memory["action"]
            return self._adapter.act(self._ready["hold"], obs)
        self.person.feel(self.requests)
        waits = isinstance(decider, LooksAhead) and decider.lockstep
        self._durations.append(0.0 if waits else time.perf_counter() - started)
        return actions

    def restart(self) -> None:
        self._adapter.restart()
        self.person.reset(_ONLY_ENV)
        self._reset_decider()

    def plan(self, obs: Observation) -> PlanView | None:
        """If the decider has none, the preview's, which runs too while its actions are dropped."""
        name = self.name if self.looks_ahead else catalog.PREVIEW
        if name in (*self.unavailable, *self._failures):
            return None
        if not isinstance(planner := self._ready.get(name), LooksAhead):
            self._load(name)
            return None
        if (name != self.name or self.takeover) and not planner.lockstep:
            try:
                planner.act(obs)
            except (Exception, SystemExit) as error:
                self._fail(name, "failed", error)
                return None
        return planner.view()

    def hindrance(self) -> Reason | None:
        decider = self._ready[self.name]
        if self.takeover:
            return None
        if self.name == "hold" and self._broken in self._failures:
            return Reason("decider_failed", f"Holding: {self._failures[self._broken]}")
        return decider.hindrance() if isinstance(decider, LooksAhead) else None

    def close(self) -> None:
        for decider in self._ready.values():
            close(decider)

    def _reset_decider(self) -> None:
        try:
            self._ready[self.name].reset(_ONLY_ENV)
        except (Exception, SystemExit) as error:
            self._fail(self.name, "failed", error)

    def _load(self, name: str) -> None:
        if name not in self._pending:
            self._pending[name] = Loading(partial(self._make, name))

    def _abandon(self, name: str) -> None:
        if self._held_up.pop(name, None) or (name in self._pending and plugins.source_file(name)):
            self._pending.pop(name).abandon()

    def _finish(self, name: str) -> None:
        wanted = name in (self.name, self.loading, self._broken)
        self.loading = None if self.loading == name else self.loading
        self._held_up.pop(name, None)
        try:
            decider = self._pending.pop(name).future.result()
        except (Exception, SystemExit) as error:
            if wanted or name != catalog.PRELOADED:  # nobody asked for that one yet
                self._fail(name, "did not load", error)
            if wanted:
                self._broken = name
            return
        self._drop(name)
        self._ready[name] = decider
        self._failures.pop(name, None)
        if wanted:
            self._activate(name)

    def _drop(self, name: str) -> None:
        try:
            close(self._ready.pop(name, None))
        except (Exception, SystemExit) as error:
            self._events.failure(f"The decider {name} did not close", error)

    def _activate(self, name: str) -> None:
        self.name, self._broken = name, None
        self._durations.clear()
        self._events.add("mark", f"Decider: {name}")
        self.restart()

    def _fail(self, name: str, how: str, error: BaseException) -> None:
        if name in ("teleop", "hold") and self.name == "hold":
            return
        self._events.failure(f"The decider {name} {how}", error)
        self._failures[name] = f"{Path(name).name} {how}: {explanation(error)}"
        if name not in ("teleop", "hold"):
            self._drop(name)
        if name == self.name:
            self._activate("hold")
            self._broken = name
