"""The open tabs and what they look at. They share one scene, so they share its overlays."""

from dataclasses import dataclass, field

from motrix_workbench.loop.commands import Topic


def tab_name(client: int) -> str:
    return f"tab {client + 1}"


@dataclass
class Audience:
    """The server's thread replaces these values whole, so the scene's thread needs no lock."""

    clients: frozenset[int] = frozenset()
    topics_by_client: dict[int, frozenset[Topic]] = field(default_factory=dict)
    overlays: frozenset[str] = frozenset()
    joint: int | None = None  # the only one whose axis and column are drawn

    def topics(self) -> frozenset[Topic]:
        return frozenset().union(*self.topics_by_client.values())

    def look(self, client: int, topics: frozenset[Topic]) -> None:
        everyone = self.topics_by_client | {client: topics}
        self.topics_by_client = {tab: wanted for tab, wanted in everyone.items() if wanted}
