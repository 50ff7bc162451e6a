"""Deciders turn observations into actions: a person, a policy, a planner, a file."""

from motrix_workbench.deciders.base import Decider
from motrix_workbench.deciders.catalog import make_decider

__all__ = ["Decider", "make_decider"]
