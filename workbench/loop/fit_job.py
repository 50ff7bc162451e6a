"""A fit that runs in a process of its own, so that it delays no tick."""

import multiprocessing
import threading
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path

from motrix_workbench.description import EnvDescription
from motrix_workbench.diagnostics.log import Log
from motrix_workbench.diagnostics.views import FitView
from motrix_workbench.errors import WorkbenchError


class FitJob:
    """Writes a new file in the working folder. `view` says how it is going."""

    def __init__(self, description: EnvDescription, log: Log, payload: bool, stem: str):
        names = (f"{stem}-fitted{f'-{n}' if n > 1 else ''}.xml" for n in count(1))
        out = next(Path(name).absolute() for name in names if not Path(name).exists())
        self.view = FitView(progress=0.0)
        # Handing over a long log takes a while, so even the start is in a thread.
        arguments = (description, log, out, payload)
        threading.Thread(target=self._attend, args=arguments, name="fit", daemon=True).start()

    def _attend(self, *arguments: object) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe(duplex=False)
        process = context.Process(target=_work, args=(theirs, *arguments), name="fit", daemon=True)
        with suppress(EOFError, OSError), ours:
            with theirs:
                process.start()
            while not self.view.outcome:
                self.view = ours.recv()
            process.join()
        if not self.view.outcome:
            self.view = FitView(progress=1.0, outcome="The fit's process ended without a result")


def _work(pipe: Connection, robot: EnvDescription, log: Log, out: Path, payload: bool) -> None:
    from motrix_workbench.diagnostics.fitting import words
    from motrix_workbench.diagnostics.fitting.fit import fit

    def tell(done: float) -> None:
        try:
            pipe.send(FitView(progress=done))
        except BrokenPipeError:  # the workbench was closed
            raise SystemExit from None

    try:
        found = fit(robot, [log], out, payload, tell)
    except WorkbenchError as error:
        pipe.send(FitView(progress=1.0, outcome=f"No fit: {error}"))
    else:
        findings = tuple(words.findings(found)) if found.out else ()
        pipe.send(FitView(progress=1.0, outcome=words.outcome(found), findings=findings))
