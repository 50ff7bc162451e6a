"""Sampling MPC that plans in a process of its own."""

from motrix_workbench.deciders.mpc.decider import Mpc
from motrix_workbench.deciders.mpc.settings import MpcSettings

__all__ = ["Mpc", "MpcSettings"]
