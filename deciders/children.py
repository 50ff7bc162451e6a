"""For the processes in which deciders work."""

import multiprocessing
import os
import signal
import threading


def end_with_parent() -> None:
    """Call it first in the child. Ctrl-C is then the parent's to answer."""
    parent = multiprocessing.parent_process()
    assert parent

    def wait() -> None:
        parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
