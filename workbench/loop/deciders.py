"""What the loop needs of whoever decides. `deciders.switchboard` provides it."""

from typing import Protocol

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.request import Request
from motrix_workbench.diagnostics.views import PlanView, Reason
from motrix_workbench.envs import Observation
from motrix_workbench.loop.commands import Command, Input
from motrix_workbench.loop.frames import PadFrame


class Person(Protocol):
    """The state of all input devices."""

    pad_bindings: dict[str, str]
    pad_help: dict[str, str]

    @property
    def jog_keys(self) -> dict[str, str]: ...

    @property
    def source(self) -> str | None:
        """The devices that drive now."""

    def obstacle(self, arm: int, source: str) -> str | None:
        """The other source that keeps this one from driving that arm, if there is one."""

    def poll(self, other_decider: bool) -> list[Command]:
        """Read the local pad, and return what any pad's buttons have asked for."""

    def handle(self, command: Input) -> None: ...

    def gizmo_pose(self, arm: int) -> Array | None:
        """Where a gizmo has sent an arm, while it is on its way."""

    def pad(self) -> PadFrame | None: ...


class Deciders(Protocol):
    """All of a run's deciders. `name` is the one that decides now."""

    name: str
    names: tuple[str, ...]
    unavailable: dict[str, str]
    loading: str | None
    takeover: bool

    @property
    def warning(self) -> str:
        """A standing one, if there is any."""

    @property
    def twists(self) -> list[Array]:
        """What each arm was last asked to do."""

    @property
    def requests(self) -> list[Request]:
        """The same, with what a law outside the env made of it."""

    @property
    def person(self) -> Person: ...

    @property
    def automatic(self) -> bool:
        """Whether episodes may end by themselves under this decider."""

    @property
    def looks_ahead(self) -> bool:
        """Whether this decider has a plan of its own to show."""

    def select(self, name: str) -> None: ...

    def poll(self) -> None:
        """Finish loading, and reload files that were saved."""

    def act(self, obs: Observation) -> Array:
        """Always gives usable actions: a decider that fails is replaced by hold."""

    def restart(self) -> None:
        """The env has jumped to another state."""

    def plan(self, obs: Observation) -> PlanView | None: ...

    def hindrance(self) -> Reason | None:
        """Why the decider itself asks for no motion, if it knows."""

    def close(self) -> None: ...
