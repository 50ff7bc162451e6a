"""Who drives each arm: the first source to act, for as long as it keeps acting."""

from collections.abc import Callable, Sequence

from motrix_workbench.deciders.teleop.channel import Channel
from motrix_workbench.deciders.teleop.goals import Goals


class Drivers:
    """A device that gives a place keeps its arm while it lies still, but yields to any other.

    Args:
        jogged: Gives the arm of the channels that are bound to none.

    Attributes:
        names: The source that drives each arm, if any does.
        other_decider: Then only a device whose "takeover" is held counts, as sticks get bumped.
        engaged: False is the clutch of every device that gives a place.
    """

    def __init__(self, goals: Sequence[Goals], jogged: Callable[[], int]):
        self.channels: list[Channel] = []
        self.names: list[str | None] = [None] * len(goals)
        self.other_decider, self.engaged = False, True
        self._goals, self._jogged = goals, jogged

    def arm_of(self, channel: Channel) -> int:
        return self._jogged() if channel.arm is None else channel.arm

    def heeds(self, channel: Channel) -> bool:
        return not self.other_decider or "takeover" in channel.reading.buttons

    def driving(self, arm: int) -> list[Channel]:
        """The driver's channels: a tab has keys and a pad."""
        return [channel for channel in self._on(arm) if channel.source == self.names[arm]]

    def leader(self, arm: int) -> Channel | None:
        """The channel that the arm follows."""
        return next((each for each in self._leading(arm) if each.source == self.names[arm]), None)

    def obstacle(self, arm: int, source: str) -> str | None:
        name = self.names[arm]
        return name if name != source and name in self._acting(arm) else None

    def displace(self, arm: int, source: str) -> None:
        for channel in self._on(arm):
            channel.yielded |= channel.source != source

    def choose(self) -> None:
        for arm, name in enumerate(self.names):
            if acting := self._acting(arm):
                self.names[arm] = driver = name if name and name in acting else acting[0]
                self.displace(arm, driver)
            else:
                waiting = (each.source for each in self._leading(arm) if not each.yielded)
                self.names[arm] = next(waiting, None)

    def _on(self, arm: int) -> list[Channel]:
        return [each for each in self.channels if self.arm_of(each) == arm and self.heeds(each)]

    def _leading(self, arm: int) -> list[Channel]:
        channels = self._on(arm)
        if not self.engaged or any("clutch" in each.reading.buttons for each in channels):
            return []
        return [each for each in channels if each.reading.leads]

    def _acting(self, arm: int) -> list[str]:
        goals = self._goals[arm]
        acting = [goals.source] if goals.held or goals.opening is not None else []
        for channel in self._on(arm):
            if channel.reading.jogs or "takeover" in channel.reading.buttons:
                acting.append(channel.source)
        return acting + [each.source for each in self._leading(arm) if each.moving]
