"""The planner's two processes, each of which tries half of a plan's candidates.

The engine never releases the GIL, so a thread would stall the loop. And a single process would
leave all cores but one idle during its Python, which takes as long as a few dozen worlds' physics.
"""

import gc
import multiprocessing
import os
import pickle
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

from motrix_workbench.deciders.children import end_with_parent
from motrix_workbench.deciders.mpc.mppi import Trials, blend, explore
from motrix_workbench.deciders.mpc.plan import Plan, Request
from motrix_workbench.deciders.mpc.rollouts import Rollouts
from motrix_workbench.description import EnvDescription
from motrix_workbench.envs.factory import MAX_ENVS
from motrix_workbench.errors import InputError, SimulationError, WorkbenchError
from motrix_workbench.sim.threads import use_threads

_HALVES = (slice(0, None, 2), slice(1, None, 2))
_NICE = 10


class Planner:
    """Answers one request at a time. In the `background` it gives way to a real-time loop."""

    def __init__(self, description: EnvDescription, background: bool):
        pickled = _pickled(description)
        self._workers = [_Worker(pickled, half, background) for half in _HALVES]
        self.pids, self.ready = [worker.process.pid for worker in self._workers], False
        self._greeting = threading.Lock()

    def wait_ready(self) -> None:
        """Any thread may call this."""
        with self._greeting:
            if not self.ready:
                for worker in self._workers:
                    worker.receive()
                self.ready = True

    def has_news(self) -> bool:
        """Whether `receive` would return, or raise, at once."""
        return all(w.connection.closed or w.connection.poll() for w in self._workers)

    def send(self, request: Request) -> None:
        if (worlds := len(request.snapshot["dof_pos"]) * request.settings.samples) > MAX_ENVS:
            raise InputError(f"envs × mpc.samples must be at most {MAX_ENVS}, not {worlds}")
        self._request, pickled = request, _pickled(request)
        for worker in self._workers:
            worker.send(pickled)

    def receive(self) -> Plan | None:
        """A wild candidate that makes the physics diverge spoils its half; None if both are."""
        halves = [trials for worker in self._workers if (trials := worker.receive())]
        return blend(self._request, halves) if halves else None

    def close(self) -> None:
        for worker in self._workers:
            worker.process.kill()  # it holds nothing worth saving
        with self._greeting:
            for worker in self._workers:
                worker.process.join()
                worker.connection.close()


class _Worker:
    def __init__(self, description: bytes, share: slice, background: bool):
        context = multiprocessing.get_context("spawn")  # a fork would hang the engine's threads
        self.connection, far_end = context.Pipe()
        self.process = context.Process(
            target=_serve,
            args=(far_end, description, share, background),
            name="planner",
            daemon=True,
        )
        self.process.start()
        far_end.close()

    def send(self, request: bytes) -> None:
        try:
            self.connection.send_bytes(request)
        except OSError:
            raise self._ended() from None

    def receive(self) -> Trials | None:
        try:
            answer = self.connection.recv()
        except (EOFError, OSError):
            raise self._ended() from None
        if isinstance(answer, WorkbenchError):
            raise answer
        return answer

    def _ended(self) -> WorkbenchError:
        self.process.join(0.01)
        code = self.process.exitcode or 0
        how = f"was killed by signal {-code}" if code < 0 else "has ended"
        if code > 0:  # later failures are caught, and sent
            how += '; a script that uses MPC needs `if __name__ == "__main__":`'
        return WorkbenchError(f"the planner's process {how}")


def _pickled(message: object) -> bytes:
    try:
        return pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError) as error:
        raise InputError(
            f"MPC needs a task and a controller that its process can import: {error}"
        ) from None


def _serve(connection: Connection, description: bytes, share: slice, background: bool) -> None:
    end_with_parent()
    _take_cores(share, background)
    try:
        _answer(connection, Rollouts(pickle.loads(description)), share)
    except Exception as error:
        cause = error if isinstance(error, WorkbenchError) else traceback.format_exc()
        with suppress(OSError):  # the parent has gone
            connection.send(WorkbenchError(f"the planner failed: {cause}"))


def _take_cores(share: slice, background: bool) -> None:
    """Before the engine's threads exist, so that they inherit it."""
    cores = list(range(os.cpu_count() or 1))[share]
    if hasattr(os, "sched_setaffinity"):  # or an engine call may wait behind the other process
        allowed = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores := allowed[share] or allowed)
    if background and hasattr(os, "nice"):
        os.nice(_NICE)
    use_threads(min(len(cores) or 1, 2 if background else 8))  # the loop and a browser need some


def _answer(connection: Connection, rollouts: Rollouts, share: slice) -> None:
    gc.freeze()  # later collections then pass over little but the twin
    connection.send(None)
    while True:
        request, trials = connection.recv(), None
        with suppress(SimulationError):
            trials = explore(rollouts, request, share)
        connection.send(trials)
