"""One recording's demos as the episodes and frames of a LeRobot dataset."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from motrix_workbench.bridges.lerobot import features
from motrix_workbench.bridges.lerobot.features import ACTION, ENVIRONMENT, IMAGES, STATE, Column
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.controllers.ik import IkSettings
from motrix_workbench.envs import Env
from motrix_workbench.errors import InputError
from motrix_workbench.recording.demos import Demos, Step
from motrix_workbench.recording.film import Film
from motrix_workbench.recording.moment import Columns, Moment, Signal
from motrix_workbench.recording.reader import Recording

TAKEOVER = "intervention"  # as LeRobot's own recorder of corrections calls it


@dataclass(frozen=True, kw_only=True)
class Content:
    """What a dataset holds. The export command has a flag for each."""

    fps: int | None = None  # the default is a frame for each step
    twists: bool = False
    observe: Sequence[str] = ()
    task: str | None = None
    successes_only: bool = False
    partial: bool = False
    takeovers_only: bool = False


class Frames:
    """`env` is the recording's, built again. `film` makes the pictures, if there are any."""

    def __init__(self, recording: Recording, env: Env, film: Film | None, content: Content):
        self.recording, self._film, self.content = recording, film, content
        rate = 1 / recording.header.ctrl_dt
        self.fps = int(rate + 1e-6) if content.fps is None else content.fps
        if not 1 <= self.fps <= rate + 1e-6:
            raise InputError(
                f"--fps must be from 1 to {rate:g}, the rate of {recording.path}, not {self.fps}"
            )
        self.robot, self._task = env.scene.robot.path.stem, content.task or env.task.sentence
        terms = content.observe or features.usual_terms(env, pictures=bool(film))
        self._columns = {
            ACTION: features.twists(env) if content.twists else features.joint_commands(env),
            STATE: features.joint_positions(env),
            ENVIRONMENT: features.of_terms(env, list(dict.fromkeys(terms))),
        }
        self._picks = {key: _pick(each) for key, each in self._columns.items() if each}
        self.estimates_commands = recording.header.version == 1 and not content.twists
        if film:
            _check_filmable(film)

    def features(self) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        for key in self._picks:
            columns = self._columns[key]
            found[key] = {"dtype": "float32", "shape": (len(columns),)}
            found[key] |= {"names": features.names(columns), "units": [c.unit for c in columns]}
        if self._film:
            for camera in self._film.cameras.names:
                shape, axes = (*self._film.cameras.size, 3), ["height", "width", "channels"]
                found[IMAGES + camera] = {"dtype": "video", "shape": shape, "names": axes}
        return found | {TAKEOVER: {"dtype": "bool", "shape": (1,), "names": None}}

    def demos(self, progress: Callable[[float], object]) -> Demos:
        """A correction counts also in an attempt that was never finished."""
        demos, content = Demos(self.recording, progress), self.content
        partial = content.partial or content.takeovers_only
        demos.choose(successes_only=content.successes_only, partial=partial)
        return demos

    def episodes(self, demos: Demos) -> Iterator[Iterator[dict[str, Any]]]:
        for attempt in demos.chosen:
            if not self.content.takeovers_only:
                yield self._frames(demos.steps(attempt))
                continue
            for taken_over, steps in groupby(demos.steps(attempt), _is_takeover):
                if taken_over:
                    yield self._frames(steps)

    def _frames(self, steps: Iterator[Step]) -> Iterator[dict[str, Any]]:
        """A frame is the step nearest to its time, and lasts until the next."""
        per_step = self.fps * self.recording.header.ctrl_dt
        for _, numbered in groupby(enumerate(steps), lambda each: int((each[0] + 0.5) * per_step)):
            yield self._frame([step for _, step in numbered])

    def _frame(self, steps: list[Step]) -> dict[str, Any]:
        seen = steps[0].seen
        frame: dict[str, Any] = {"task": self._task, TAKEOVER: np.array([_is_takeover(steps[0])])}
        for key in self._picks:
            frame[key] = self._action(steps) if key == ACTION else self._read(key, seen)
        if self._film:
            frame |= {IMAGES + camera: image for camera, image in self._film(seen).items()}
        return frame

    def _action(self, steps: list[Step]) -> Array:
        if self.content.twists:  # their mean goes as far in the frame as they did
            return np.mean([self._read(ACTION, step.result) for step in steps], axis=0)
        if self.estimates_commands:
            return self._estimated_command(steps[0])
        return self._read(ACTION, steps[0].result)

    def _estimated_command(self, step: Step) -> Array:
        """The command that asks for the speed at which the joints did move."""
        before, after = self._read(STATE, step.seen), self._read(STATE, step.result)
        lead = 1 / (IkSettings().gain * self.recording.header.ctrl_dt)
        recorded = self._picks[ACTION](step.result)  # has the grippers'
        return np.where(np.isnan(recorded), before + lead * (after - before), recorded)

    def _read(self, key: str, moment: Moment) -> Array:
        row = self._picks[key](moment)
        if np.isfinite(row).all():
            return row
        signal = self._columns[key][int(np.argmin(np.isfinite(row)))].signal
        hint = ""
        if key == ACTION and self.content.twists:
            hint = f": the action of {moment.controller} was no twist, so leave out --twists"
        raise InputError(f"{self.recording.path} lacks {signal} at {moment.time:.2f} s{hint}")


def _pick(columns: list[Column]) -> Columns:
    return Columns(Signal(column.signal, "", "") for column in columns)


def _is_takeover(step: Step) -> bool:
    return step.result.value("loop.takeover") > 0


def _check_filmable(film: Film) -> None:
    height, width = film.cameras.size
    if height % 2 or width % 2:
        raise InputError(f"a dataset's videos need even sides, not --image-size {height} {width}")
    for camera in film.cameras.names:
        if "/" in camera or "\\" in camera:
            raise InputError(f"LeRobot makes a folder of a camera's name, so {camera!r} cannot be")
