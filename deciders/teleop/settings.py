"""What can be tuned about teleop."""

from dataclasses import dataclass

from motrix_workbench.controllers.tunable import tunable


@dataclass(kw_only=True)
class TeleopSettings:
    frame: str = tunable(
        "world",
        "The axes that devices move along; in the view, x is away from the camera",
        choices=("world", "tool", "view"),
    )
    speed: float = tunable(0.25, "At full stick; a key gives half", 0.01, 1, "m/s")
    spin: float = tunable(1.0, "At full stick; a key gives half", 0.05, 3, "rad/s")
    precision: float = tunable(
        0.2, "Share of the speed while the precision button is held", 0.02, 1
    )
    dead_zone: float = tunable(0.12, "Of each stick", 0, 0.5)
    smoothing: float = tunable(0.08, "Time constant with which the gizmo is followed", 0, 0.5, "s")
    scale: float = tunable(
        1.0, "The tool's shift for each metre of a leader's or tracker's", 0.1, 5
    )
    arm: int = tunable(1, "The arm that pad, keys and other unbound devices drive", 1, 8)
