"""Starting, marking and ending the recordings of an interactive run."""

from dataclasses import replace
from pathlib import Path

from motrix_workbench.errors import InputError
from motrix_workbench.files import unused_name
from motrix_workbench.loop.run import Run
from motrix_workbench.recording.moment import Event, Outcome
from motrix_workbench.recording.writer import Recorder


class Recordings:
    def __init__(self, run: Run):
        self.warning = ""
        self._run = run
        self._closing: list[Recorder] = []
        self._untold: tuple[Event, ...] = ()

    @property
    def path(self) -> str | None:
        return str(self._run.recorder.path) if self._run.recorder else None

    @property
    def writing(self) -> tuple[str, ...]:
        return tuple(str(each.path) for each in (self._run.recorder, *self._closing) if each)

    def start(self, path: Path, *, overwrite: bool = False) -> None:
        self._run.start_recording(Recorder(path, self._run.env, overwrite=overwrite))
        self._run.events.add("info", f"Recording to {path}")
        self.warning = ""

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
        first, *rest = self._run.timeline.moments
        recorder.write(replace(first, stepped=False), *rest)
        recorder.finish()
        self._closing.append(recorder)

    def mark(self, outcome: Outcome) -> None:
        self._run.keep(replace(self._run.now(), outcome=outcome))
        verdict = "is a success" if outcome == "success" else "is discarded"
        self._run.events.add("info", f"Episode {self._run.episode} {verdict}")

    def tell_later(self, events: tuple[Event, ...]) -> None:
        """Events of a pause go with the next moment that is kept."""
        self._untold = (self._untold + events)[-200:]

    def untold(self, events: tuple[Event, ...]) -> tuple[Event, ...]:
        untold, self._untold = self._untold, ()
        return untold + events

    def poll(self) -> None:
        if self._run.recorder and self._run.recorder.error:
            self._stop()
        for recorder in [recorder for recorder in self._closing if recorder.finished]:
            self._closing.remove(recorder)
            if recorder.error:
                self.warning = f"RECORDING STOPPED: {recorder.error}"
                self._run.events.add("error", self.warning)
            else:
                self._run.events.add("info", f"Saved {recorder.path}")

    def close(self) -> None:
        self._stop()
        for recorder in self._closing:
            recorder.wait()

    def _stop(self) -> None:
        if recorder := self._run.recorder:
            recorder.finish()
            self._closing.append(recorder)
            self._run.recorder = None
