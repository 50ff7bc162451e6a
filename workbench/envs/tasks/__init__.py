"""The built-in tasks."""

from motrix_workbench.envs.task import Task
from motrix_workbench.envs.tasks.lift import Lift
from motrix_workbench.envs.tasks.push import Push
from motrix_workbench.envs.tasks.reach import Reach
from motrix_workbench.envs.tasks.sandbox import Sandbox
from motrix_workbench.envs.tasks.shelf import Shelf

TASKS: dict[str, type[Task]] = {
    "reach": Reach,
    "push": Push,
    "lift": Lift,
    "shelf": Shelf,
    "sandbox": Sandbox,
}
