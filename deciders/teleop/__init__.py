"""A person as a decider: gizmo, gamepad and keys."""

from motrix_workbench.deciders.teleop.decider import Teleop, TeleopSettings

__all__ = ["Teleop", "TeleopSettings"]
