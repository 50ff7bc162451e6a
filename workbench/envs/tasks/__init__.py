"""The built-in tasks."""

from motrix_workbench.envs.task import Task
from motrix_workbench.envs.tasks.reach import Reach
from motrix_workbench.envs.tasks.sandbox import Sandbox

TASKS: dict[str, type[Task]] = {"reach": Reach, "sandbox": Sandbox}
