"""A person as a decider: the gizmo, and any device."""

from motrix_workbench.deciders.teleop.decider import Teleop
from motrix_workbench.deciders.teleop.device import Device, Reading
from motrix_workbench.deciders.teleop.settings import TeleopSettings

__all__ = ["Device", "Reading", "Teleop", "TeleopSettings"]
