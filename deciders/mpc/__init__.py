"""Sampling MPC that plans in a process of its own. Importing this does not load the engine."""

from motrix_workbench.deciders.mpc.decider import Mpc
from motrix_workbench.deciders.mpc.settings import MpcSettings

__all__ = ["Mpc", "MpcSettings"]
