"""The planner's process. The engine never releases the GIL, so a thread would stall the loop."""

import multiprocessing
import os
import pickle
import signal
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from motrix_workbench.deciders.mpc.mppi import improve
from motrix_workbench.deciders.mpc.plan import Plan, Request
from motrix_workbench.deciders.mpc.rollouts import Rollouts
from motrix_workbench.errors import InputError, SimulationError, WorkbenchError
from motrix_workbench.sim.threads import use_threads

_NICE = 5
THREADS = min(os.cpu_count() or 1, 4)  # in real time; a few dozen worlds keep no more busy


class PlannerProcess:
    """Answers one request at a time. In the `background` it gives way to a real-time loop."""

    def __init__(self, source: dict[str, Any], background: bool):
        context = multiprocessing.get_context("spawn")  # a fork would hang the engine's threads
        pickled = _pickled(source)
        self._connection, far_end = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(far_end, pickled, background), name="planner", daemon=True
        )
        self._process.start()
        far_end.close()
        self.pid, self.ready = self._process.pid, False
        self._greeting = threading.Lock()

    def wait_ready(self) -> None:
        """Any thread may call this."""
        with self._greeting:
            if not self.ready:
                self.receive()
                self.ready = True

    def has_news(self) -> bool:
        """Whether `receive` would return, or raise, at once."""
        return self._connection.closed or self._connection.poll()

    def send(self, request: Request) -> None:
        try:
            self._connection.send_bytes(_pickled(request))
        except OSError:
            raise self._ended() from None

    def receive(self) -> Plan | None:
        try:
            answer = self._connection.recv()
        except (EOFError, OSError):
            raise self._ended() from None
        if isinstance(answer, WorkbenchError):
            raise answer
        return answer

    def close(self) -> None:
        self._process.kill()  # it holds nothing worth saving
        with self._greeting:
            self._process.join()
            self._connection.close()

    def _ended(self) -> WorkbenchError:
        self._process.join(0.01)
        code = self._process.exitcode or 0
        how = f"was killed by signal {-code}" if code < 0 else "has ended"
        if code > 0 and not self.ready:
            how += '; a script that uses MPC needs `if __name__ == "__main__":`'
        return WorkbenchError(f"the planner's process {how}")


def _pickled(message: object) -> bytes:
    try:
        return pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError) as error:
        raise InputError(
            f"MPC needs a task and a controller that its process can import: {error}"
        ) from None


def _serve(connection: Connection, source: bytes, background: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if background and hasattr(os, "nice"):
        os.nice(_NICE)  # before the engine's threads exist, so that they inherit it
    try:
        _answer(connection, source, background)
    except Exception as error:
        cause = error if isinstance(error, WorkbenchError) else traceback.format_exc()
        with suppress(OSError):  # the parent has gone
            connection.send(WorkbenchError(f"the planner failed: {cause}"))


def _answer(connection: Connection, source: bytes, background: bool) -> None:
    if background:
        use_threads(THREADS)
    rollouts = Rollouts(pickle.loads(source))
    connection.send(None)
    while True:
        request = connection.recv()
        try:
            plan = improve(rollouts, request)
        except SimulationError:  # one wild candidate spoils its whole batch; the next may not
            plan = None
        connection.send(plan)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(0)
