"""Starting, marking and ending the recordings of an interactive run."""

from collections.abc import Iterator
from pathlib import Path

from motrix_workbench.errors import InputError, WorkbenchError
from motrix_workbench.files import unused_name
from motrix_workbench.loop.run import Run
from motrix_workbench.recording.attempts import Attempt
from motrix_workbench.recording.moment import Moment, Outcome
from motrix_workbench.recording.reader import Recording
from motrix_workbench.recording.writer import Recorder

_PARTIAL = "a trial broke into it, or it began too long before the recording"
_DOUBLE_CLICK = 0.2  # s; no attempt is that short
_SLOW_DOUBLE_CLICK = 0.5  # s; a policy moves at once after a reset, so motion tells nothing
_LISTED = 50  # attempts in a frame


class Recordings:
    def __init__(self, run: Run):
        self._run, self._failure = run, ""
        self._closing: list[Recorder] = []
        self._judged: set[int] = set()

    @property
    def path(self) -> str | None:
        return str(self._run.recorder.path) if self._run.recorder else None

    @property
    def writing(self) -> tuple[str, ...]:
        return tuple(str(each.path) for each in (self._run.recorder, *self._closing) if each)

    @property
    def attempts(self) -> tuple[Attempt, ...]:
        """Those that may have changed: the latest, and any that was judged again."""
        if not self._run.recorder:
            return ()
        attempts = self._run.recorder.attempts.all
        older = sorted(number for number in self._judged if number <= len(attempts) - _LISTED)
        return (*(attempts[number - 1] for number in older), *attempts[-_LISTED:])

    @property
    def warning(self) -> str:
        if self._run.recorder and not self._run.recorder.attempts.present.from_start:
            return f"Reset to start a demo. This episode is none: {_PARTIAL}"
        return self._failure

    def start(self, path: Path, *, overwrite: bool = False) -> None:
        self._run.record_to(recorder := Recorder(path, self._run.env, overwrite=overwrite))
        earlier = recorder.attempts.present.steps * self._run.env.ctrl_dt
        since = f", from the episode's start {earlier:.1f} s ago" if earlier else ""
        self._run.events.add("info", f"Recording to {path}{since}")
        self._failure = ""

    def switch(self, on: bool | None) -> None:
        recording = self._run.recorder is not None
        if recording and not on:
            self._stop()
        elif not recording and on is not False:
            self.start(unused_name("recording", ".mcap"))

    def save_timeline(self) -> None:
        if not self._run.timeline.moments:
            raise InputError("nothing has happened yet")
        recorder = Recorder(unused_name("timeline", ".mcap"), self._run.env)
        recorder.finish(*self._run.timeline.everything())
        self._closing.append(recorder)

    def mark(self, outcome: Outcome, automatic: bool) -> None:
        """Give the present attempt a person's verdict. `automatic` is true under a policy."""
        run = self._run
        assert run.recorder
        run.keep_edits()
        attempt, verdict = run.recorder.attempts.present, "is discarded"
        if outcome == "success" and not attempt.from_start:
            verdict = f"is no demo: {_PARTIAL}"
        elif outcome == "success":
            shortest = _SLOW_DOUBLE_CLICK if automatic else _DOUBLE_CLICK
            if attempt.moved_at is None or attempt.steps * run.env.ctrl_dt < shortest - 1e-9:
                raise InputError(f"nothing has been done in episode {run.episode} yet")
            verdict = f"is a success, of {attempt.steps} steps"
        run.keep(outcome=outcome)
        run.events.add("info", f"Episode {run.episode} {verdict}")

    def judge(self, number: int, outcome: Outcome) -> None:
        attempt = self._earlier(number)
        if outcome == "success" and not (attempt.from_start and attempt.moved_at):
            raise InputError(f"attempt {number} cannot be a success: it is {attempt.verdict}")
        self._run.judge(attempt.branch, outcome)
        self._judged.add(number)
        self._run.events.add("info", f"Attempt {number}: {self._earlier(number).verdict}")

    def moments_of(self, number: int) -> Iterator[Moment]:
        spans, recording = self._earlier(number).spans, Recording(Path(self.path or ""))
        return (moment for span in spans for _, moment in recording.transitions(span))

    def poll(self) -> None:
        if self._run.recorder and self._run.recorder.error:
            self._stop()
        for recorder in [recorder for recorder in self._closing if recorder.finished]:
            self._closing.remove(recorder)
            if recorder.error:
                self._failure = f"RECORDING STOPPED: {recorder.error}"
                self._run.events.add("error", self._failure)
            else:
                self._run.events.add("info", f"Saved {recorder.path}")

    def close(self) -> None:
        """Waits for every write. Raises if one failed, since no panel is left to say so."""
        self._stop()
        closing, self._closing = self._closing, []
        for recorder in closing:
            recorder.wait()
        if errors := [recorder.error for recorder in closing if recorder.error]:
            raise WorkbenchError(f"the recording stopped early: {'; '.join(errors)}")

    def _earlier(self, number: int) -> Attempt:
        assert self._run.recorder
        attempts = self._run.recorder.attempts.all
        if number not in range(1, len(attempts)):
            raise InputError(f"the recording has no finished attempt {number}")
        return attempts[number - 1]

    def _stop(self) -> None:
        if recorder := self._run.recorder:
            recorder.finish()
            self._closing.append(recorder)
            self._run.recorder = None
