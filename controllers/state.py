"""What goes into a control law. Arrays have the batch first; n is the number of joints.

Where joints carry several tools, the tools' numbers lie side by side: `ee_pos` is then
(batch, 3 × tools), the Jacobian (batch, 6 × tools, n), and so on.
"""

from dataclasses import dataclass

from motrix_workbench.controllers.arrays import Array


@dataclass(frozen=True, kw_only=True)
class ArmLimits:
    """What never changes about an arm. Arrays are (n,), from root to tip."""

    lower: Array  # -inf where there is no limit
    upper: Array
    speed: Array
    torque: Array
    friction: Array  # passive viscous friction, which `bias` leaves out
    dry_friction: Array | None = None  # the torque that a joint needs to move at all
    reach: float = 1.0  # m; makes a metre comparable with a radian
    tools: int = 1
    serial: bool = True  # False with closed loops: then J does not tell how it will change


@dataclass(frozen=True, slots=True)
class PassiveJoints:
    """Those of closed loops, which the n motors move."""

    pos: Array  # (batch, passive)
    coupling: Array  # (batch, passive, n): their velocity for a unit of each motor's


@dataclass(frozen=True, kw_only=True, slots=True)
class ArmState:
    """Twists and Jacobian rows are linear then angular, in the world frame, at the tool point."""

    joint_pos: Array  # (batch, n)
    joint_vel: Array
    ee_pos: Array  # (batch, 3)
    ee_quat_xyzw: Array  # (batch, 4)
    ee_twist: Array  # (batch, 6)
    jacobian: Array  # (batch, 6, n)
    inertia: Array  # (batch, n, n)
    bias: Array  # (batch, n): gravity, Coriolis and centrifugal torque
    passive: PassiveJoints | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Target:
    pos: Array  # (batch, 3)
    quat_xyzw: Array  # (batch, 4)
    twist: Array  # (batch, 6): the target's own velocity, which is the feed-forward
    posture: Array  # (batch, n): where spare joints should rest
    # (batch, n): how far the joints were from the posture when the target last moved
    posture_lag: Array | None = None
