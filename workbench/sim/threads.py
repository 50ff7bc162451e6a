"""How many cores the engine uses for a batch."""

from motrix_workbench.engine import mx


def use_threads(count: int) -> None:
    """Call it once, before any model is loaded. The default is a thread for each core."""
    mx.init_thread_pool(count)
