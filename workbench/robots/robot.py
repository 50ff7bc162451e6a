"""A robot as the rest of the workbench sees it, whatever file it came from."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.robots.camera import Camera
from motrix_workbench.robots.visual import Visual


@dataclass(frozen=True, kw_only=True)
class Gripper:
    """Position servos that one opening, from 0 (closed) to 1 (open), commands together."""

    actuators: tuple[str, ...]  # the file's own, where it has them
    closed_ctrl: Array  # (actuators,)
    open_ctrl: Array
    joints: tuple[str, ...]  # the driven ones
    joint: str  # the joint whose position measures the opening
    closed_pos: float
    open_pos: float
    width: float  # m between the open fingers
    links: tuple[str, ...]  # the links that the gripper moves
    grasp: Array  # (7,) in the tool's frame: between the tips, z along the fingers, y across them

    def ctrl(self, opening: Array) -> Array:
        """(batch, actuators), for openings (batch, 1)."""
        return self.closed_ctrl + opening * (self.open_ctrl - self.closed_ctrl)


@dataclass(frozen=True)
class Strand:
    """A serial chain of joints, from root to tip, and the frame at its end."""

    joints: tuple[str, ...]
    link: str
    offset: Array  # (7,) position and xyzw quaternion in that link's frame


@dataclass(frozen=True)
class Loop:
    ends: tuple[Strand, ...]  # the two that are joined
    rigid: bool  # welded; if not, they may turn about their common point


@dataclass(frozen=True, kw_only=True)
class Linkage:
    """Closed loops, through which an arm's motors move joints that have none."""

    tool: Strand
    loops: tuple[Loop, ...]
    passive: tuple[str, ...]
    hinge: Array  # (passive,), as are the rest
    lower: Array
    upper: Array
    damping: Array


@dataclass(frozen=True, kw_only=True)
class Arm:
    """The hinges and sliders that drive a tool. Arrays run from root to tip."""

    name: str  # of the tool's site or link
    joints: tuple[str, ...]
    shared: int = 0  # how many of the first joints move another arm too
    linkage: Linkage | None = None  # with one, `joints` are its motors
    first_link: str  # the link that the first joint of its own moves
    tool_link: str
    tool_offset: Array  # (7,) position and xyzw quaternion in the tool link's frame
    approach: Array  # (3,) in the tool's frame: where it points
    base_pose: Array  # (7,) in the world, of the link that the arm stands on
    reach: float  # m, about the farthest that the tool gets from the first hinge
    hinge: Array  # True for a hinge, False for a slider
    axes: Array  # (3, joints), each in the frame of the link that it moves
    lower: Array  # -inf where there is no limit
    upper: Array
    speed_limit: Array
    torque_range: Array  # (2, joints): the least and the most that the motors give
    torque_limit: Array  # the larger end of that
    damping: Array  # passive viscous friction, which the engine's bias leaves out
    gripper: Gripper | None

    @property
    def strand(self) -> Strand:
        """The joints between the base and the tool."""
        if self.linkage:
            return self.linkage.tool
        return Strand(self.joints, self.tool_link, self.tool_offset)

    @property
    def passive_joints(self) -> tuple[str, ...]:
        return self.linkage.passive if self.linkage else ()


@dataclass(frozen=True, kw_only=True)
class Robot:
    """A repaired model, ready to build. Every link and joint in it has a unique name."""

    path: Path
    files: tuple[Path, ...] = ()  # all that were read, or were sought and are missing
    world: msd.World  # its actuators are the file's own, and then the servos that were filled in
    native_actuators: tuple[str, ...]  # the file's own, or the filled-in ones if it has none
    delays: dict[str, float] = field(default_factory=dict)  # s until an actuator has its command
    arms: tuple[Arm, ...]
    home_pos: dict[str, Array]  # by joint, or by link for a free body (position, xyzw)
    home_ctrl: dict[str, float]  # by actuator: what holds each position servo at home
    visuals: tuple[Visual, ...]
    cameras: tuple[Camera, ...] = ()  # the file's own
    frames: tuple[str, ...]  # the sites and links that could be a tool
    candidates: tuple[str, ...]  # the likeliest of those: one for each limb
    floor_height: float  # of the floor, or of a table below the first tool
    floor_is_added: bool = False  # then it is the last of the world's own shapes
    repairs: tuple[str, ...]  # what was changed, or is ignored by the engine, in plain words
    sha256: str  # of the files that decide the physics

    def without_added_floor(self) -> "Robot":
        """For following a real arm, which knows nothing of a floor that its file does not have."""
        if not self.floor_is_added:
            return self
        world = self.world.deepcopy()
        world.hierarchy.geoms = list(world.hierarchy.geoms)[:-1]
        return replace(self, world=world, floor_is_added=False)
