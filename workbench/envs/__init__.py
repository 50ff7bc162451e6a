"""Batched envs: `make` builds one."""

from motrix_workbench.envs.actions import ActionTerm, IkTerm, JointTerm, OscTerm, TaskSpaceTerm
from motrix_workbench.envs.env import Env
from motrix_workbench.envs.factory import make
from motrix_workbench.envs.observations import Observation, State
from motrix_workbench.envs.spaces import ActionSpace, Term
from motrix_workbench.envs.task import Task, reward
from motrix_workbench.robots.camera import Camera

__all__ = [
    "ActionSpace",
    "ActionTerm",
    "Camera",
    "Env",
    "IkTerm",
    "JointTerm",
    "Observation",
    "OscTerm",
    "State",
    "Task",
    "TaskSpaceTerm",
    "Term",
    "make",
    "reward",
]
