"""Sampling MPC that plans in processes of its own."""

from motrix_workbench.deciders.mpc.decider import Mpc
from motrix_workbench.deciders.mpc.settings import MpcSettings

__all__ = ["Mpc", "MpcSettings"]
