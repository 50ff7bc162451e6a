"""Why is it not moving? Of the causes that hold from step to step, one steady line is made."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.causes import CAUSES
from motrix_workbench.diagnostics.evidence import STILL, Evidence, size
from motrix_workbench.diagnostics.request import Request
from motrix_workbench.diagnostics.views import Reason
from motrix_workbench.envs import Env

MOVING = Reason("none", "Moving freely")

_GAP = 0.3  # s for which a cause outlasts its last sign: contacts and limits come and go
_LINGER = 2.0  # s for which it is still named once no motion is asked, so that it can be read
_REST = 0.1  # s without motion, which is longer than the turn of a swing takes
_REWORD = 0.5  # s, at least, between two wordings of one cause


def idle_text(decider: str, takeover: bool) -> str:
    """The line for when whoever drives asks for no motion."""
    if takeover:
        return f"No input: you have taken over, and hold still; let go and {decider} goes on"
    if decider == "teleop":
        return "No input: drag the gizmo, or use the pad or the keys"
    return f"No input: {decider} asks for no motion"


def while_paused(reason: Reason, paused: Reason) -> Reason:
    """People pause to look at what is wrong, so that stays on the line."""
    if reason.cause == "diverged":
        return reason
    if reason.severity in ("good", "calm"):
        return paused
    return replace(reason, text=f"{paused.text.partition(':')[0]}. {reason.text}")


class Explainer:
    """Names what keeps the arms from moving as asked, in every env of a batch.

    Call `update` after every step, and `restart` when envs jump to another state.

    Args:
        env: The batch.
        watched: The index of the env that `reason` puts into words.
    """

    def __init__(self, env: Env, watched: int = 0):
        self._env, self._watched = env, watched
        self._evidence = [Evidence(env, arm) for arm in range(len(env.arms))]
        self._causes = [(cause, seen) for cause in CAUSES for seen in self._evidence]
        self._names = np.array([cause.__name__ for cause, _ in self._causes])
        # For how long each cause of each arm has shown no sign, in each env
        self._absent: Array = np.full((len(self._causes), env.num_envs), np.inf)
        self._named = np.zeros(self._absent.shape, bool)
        self._rested: Array = np.full(env.num_envs, np.inf)  # s
        self._words: dict[int, tuple[Reason, float]] = {}  # by row, with the time of the wording
        self._time = 0.0

    def restart(self, env_ids: Array | None = None) -> None:
        """Forget the past of those envs, by index or by mask, or of all."""
        envs = self._env.mask(env_ids)
        self._absent[:, envs], self._named[:, envs], self._rested[envs] = np.inf, False, np.inf
        for seen in self._evidence:
            seen.restart(envs)

    def update(self, requests: Sequence[Request]) -> None:
        """`requests` has what each arm was asked to do in the step that has just run."""
        dt, watched = self._env.ctrl_dt, self._watched
        for seen, request in zip(self._evidence, requests, strict=True):
            seen.update(request)
        still = [seen.idle & (size(seen.achieved) < 5 * STILL) for seen in self._evidence]
        self._rested = np.where(np.all(still, axis=0), self._rested + dt, 0)
        findings = [cause(seen) for cause, seen in self._causes]
        holds = np.array([where for where, _ in findings])
        idle = np.array([seen.idle for _, seen in self._causes])
        self._time += dt
        self._absent = np.where(holds, 0, self._absent + dt)
        was_named, recent = self._named, self._absent < _GAP
        # The line lingers only until there is something else to say.
        lingers = was_named & idle & (self._absent < _LINGER) & ~recent.any(axis=0)
        self._named = recent | lingers

        for row in np.flatnonzero(holds[:, watched]).tolist():
            words, arm = findings[row][1](watched), self._causes[row][1].index
            reason = Reason(str(self._names[row]), words.text, words.point, arm, words.joint)
            if was_named[row, watched] and self._time < self._words[row][1] + _REWORD:
                earlier, worded_at = self._words[row]
                if earlier.joint == reason.joint:
                    self._words[row] = replace(reason, text=earlier.text), worded_at
            else:
                self._words[row] = reason, self._time

    def causes(self) -> Array:
        """The name of each env's cause, (envs,): one of `CAUSES`, "no_input" or "none"."""
        harmless = np.where(self._rested > _REST, "no_input", "none")
        return np.where(self._named.any(axis=0), self._names[self._named.argmax(axis=0)], harmless)

    def reason(self, idle_text: str = "No input") -> Reason:
        """The watched env's line. `idle_text` is for when nobody asks for motion."""
        env = self._watched
        if self._named[:, env].any():
            return self._words[int(self._named[:, env].argmax())][0]
        return Reason("no_input", idle_text) if self._rested[env] > _REST else MOVING
