"""A fit that runs in a process of its own, so that it delays no tick."""

import multiprocessing
import os
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from motrix_workbench.description import EnvDescription
from motrix_workbench.diagnostics.log import Log
from motrix_workbench.diagnostics.views import FitView
from motrix_workbench.errors import WorkbenchError

_ARRAYS = ("time", "position", "command_time", "command")  # of a log
_ROWS_AT_ONCE = 10_000


class FitJob:
    """Writes a new file in the working folder. `view` says how it is going."""

    def __init__(self, description: EnvDescription, log: Log, payload: bool, stem: str):
        names = (f"{stem}-fitted{f'-{n}' if n > 1 else ''}.xml" for n in count(1))
        out = next(Path(name).absolute() for name in names if not Path(name).exists())
        self.payload, self.view = payload, FitView(progress=0.0)
        # Handing over a long log takes a while, so even the start is in a thread.
        arguments = (log, description, out, payload)
        threading.Thread(target=self._attend, args=arguments, name="fit", daemon=True).start()

    def _attend(self, log: Log, *arguments: object) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_work, args=(theirs, *arguments), name="fit", daemon=True)
        with suppress(EOFError, OSError), ours:
            with theirs:
                process.start()
            _send(ours, log)
            while not self.view.outcome:
                self.view = ours.recv()
            process.join()
        if not self.view.outcome:
            self.view = FitView(progress=1.0, outcome="The fit's process ended without a result")


def _send(pipe: Connection, log: Log) -> None:
    """Array by array, a little at a time: pickling a long log would keep the GIL for a second."""
    arrays = {name: getattr(log, name) for name in _ARRAYS}
    pipe.send(replace(log, **{name: array[:0] for name, array in arrays.items()}))
    for array in arrays.values():
        pipe.send(starts := range(0, len(array), _ROWS_AT_ONCE))
        for start in starts:
            pipe.send(array[start : start + _ROWS_AT_ONCE])


def _receive(pipe: Connection) -> Log:
    log: Log = pipe.recv()
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(log, name), *(pipe.recv() for _ in pipe.recv())])
        for name in _ARRAYS
    }
    return replace(log, **arrays)


def _work(pipe: Connection, robot: EnvDescription, out: Path, payload: bool) -> None:
    if sys.platform != "win32":
        os.nice(10)  # the loop and the panels go first
    from motrix_workbench.diagnostics.fitting import words
    from motrix_workbench.diagnostics.fitting.fit import fit

    def tell(done: float) -> None:
        try:
            pipe.send(FitView(progress=done))
        except ConnectionError:  # the workbench was closed
            raise SystemExit from None

    try:
        found = fit(robot, [_receive(pipe)], out, payload, tell)
    except WorkbenchError as error:
        pipe.send(FitView(progress=1.0, outcome=f"No fit: {error}"))
    else:
        findings = tuple(words.findings(found)) if found.out else ()
        pipe.send(FitView(progress=1.0, outcome=words.outcome(found), findings=findings))
