"""How many candidates fit in the time that a plan may take. It depends on scene and machine."""

from collections import deque

from motrix_workbench.deciders.mpc.settings import MAX_SAMPLES, MpcSettings

_STEP = 4  # candidates; each change builds the twin anew, so small ones are not worth it


class Budget:
    """Gives candidates up at once when plans overrun, as at a first contact, and adds slowly."""

    def __init__(self, settings: MpcSettings):
        self._settings, self._fitting = settings, 0
        self._spent: deque[float] = deque(maxlen=6)

    @property
    def samples(self) -> int:
        settings = self._settings
        if settings.lockstep or not settings.budget:
            return settings.samples
        return max(self._fitting, settings.samples)

    def spend(self, seconds: float) -> None:
        """A plan of `self.samples` candidates took that long."""
        spent, budget = self._spent, self._settings.budget
        spent.append(seconds)
        if len(spent) > 1 and min(spent[-1], spent[-2]) > budget:
            self._scale(budget / min(spent[-1], spent[-2]))
        elif len(spent) == spent.maxlen and max(spent) < 0.9 * budget:
            self._scale(budget / max(spent))

    def _scale(self, factor: float) -> None:
        self._fitting = min(int(self.samples * factor) // _STEP * _STEP, MAX_SAMPLES)
        self._spent.clear()
