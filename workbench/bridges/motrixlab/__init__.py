"""MotrixLab's envs in the workbench, and our controllers and tasks in MotrixLab."""

import logging

from motrix_workbench.errors import InputError

PREFIX = "motrixlab:"  # of one of its envs, for `make`
TASK_PREFIX = "workbench-"  # of one of our tasks, in its registry
# Opened through MotrixLab, these would only be a copy of a copy.
OUR_TASKS = {PREFIX + TASK_PREFIX + task: task for task in ("reach", "push", "lift", "shelf")}


def register() -> None:
    """MotrixLab's entry point. An error here would hide all of its other envs too."""
    try:
        from motrix_workbench.bridges.motrixlab.tasks import register_task
    except InputError as error:
        logging.getLogger(__name__).warning("The workbench's tasks are not registered: %s", error)
        return
    for task in OUR_TASKS.values():
        register_task(TASK_PREFIX + task, task)
