"""What the loop tells the panels. Poses are (7,): position, then an xyzw quaternion.

Every string here may hold a user's text, so a panel shows it as text and never as markup.
"""

from dataclasses import dataclass, field
from typing import Literal

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.diagnostics.views import Reason, Views
from motrix_workbench.recording.attempts import Attempt
from motrix_workbench.recording.moment import Event, Signal
from motrix_workbench.robots.camera import Camera
from motrix_workbench.robots.visual import Visual
from motrix_workbench.settings import Tunable, Value

Mode = Literal["live", "paused", "looking_back", "reviewing", "replaying", "comparing"]
Rumble = tuple[float, float]  # of a pad's heavy motor and its light one, from 0 to 1
NO_RUMBLE: Rumble = (0.0, 0.0)


@dataclass(frozen=True)
class Plot:
    title: str
    signals: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ArmLayout:
    name: str
    suffix: str  # of this arm's terms: "" for the first, then "_2"; as in `privileged.ee_pos_2.x`
    joints: tuple[str, ...]
    hinge: Array  # True for a hinge, False for a slider
    links: tuple[str, ...]  # all that move with the arm: what a ghost draws
    lower: Array  # -inf where there is no limit
    upper: Array
    torque_limit: Array
    base_pose: Array
    reach: float
    has_gripper: bool


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What a panel builds itself from. Only signals, plots and cameras can differ later."""

    env: str
    task: str  # what it asks for, in a sentence; or ""
    robot: str
    ctrl_dt: float
    arms: tuple[ArmLayout, ...]
    links: tuple[str, ...]  # the order of all link poses
    visuals: tuple[Visual, ...]
    cameras: tuple[Camera, ...]
    chosen_cameras: tuple[str, ...]  # those that deciders get
    image_size: tuple[int, int]
    objects: tuple[str, ...]  # free bodies
    goal_radius: float | None  # None if the task has no goal
    repairs: tuple[str, ...]
    deciders: tuple[str, ...]
    controllers: tuple[str, ...]
    tunables: tuple[Tunable, ...]
    signals: tuple[Signal, ...]
    plots: tuple[Plot, ...]  # ready-made; the first two are the first view
    jog_keys: dict[str, str]  # key: what it does
    pad_help: dict[str, str]  # control: what it does
    # Why a decider, a controller, a topic or "timeline" is greyed out.
    unavailable: dict[str, str] = field(default_factory=dict)
    is_log: bool = False  # a real arm's log is shown, which nobody drives; `env` is its name


@dataclass(frozen=True, kw_only=True)
class ArmFrame:
    tool_pose: Array
    target_pose: Array
    gizmo_pose: Array  # where the gizmo belongs, unless this very tab is dragging it
    joint_pos: Array
    joint_torque: Array | None  # a log has none
    limit_nearness: Array  # for each joint: 0 far from its limits, 1 at one
    grip: float  # the measured opening, 0 to 1
    squeeze: float  # N between the fingers


@dataclass(frozen=True)
class PadFrame:
    name: str
    source: str
    axes: tuple[float, ...]  # raw, as `commands.PAD_AXES`
    buttons: frozenset[str]
    note: str  # why the pad is ignored and what to do about it, or ""
    rumble: Rumble = NO_RUMBLE


@dataclass(frozen=True, kw_only=True)
class Frame:
    """One for each tick; while paused, one for each change."""

    time: float  # s of simulated time: it runs on through resets, and goes back on a rewind
    values: Array | None  # as `Layout.signals`; None if no tick ran
    past: tuple[Array, Array] | None = None  # times and values that replace the history
    link_poses: Array  # (links, 7)
    arms: tuple[ArmFrame, ...]
    goal_pos: Array | None
    goal_quat_xyzw: Array | None = None  # if the goal is a full pose
    decider: str
    controller: str
    drive: str  # how the controller's commands reach the joints, such as "torque"
    loading: str | None  # a decider that is being prepared
    looks_ahead: bool = False  # the decider has a plan or a chunk to show
    driver: str | None  # the source whose input counts now
    takeover: bool  # a person overrides the decider; also the signal `loop.takeover`
    mode: Mode  # in all but the first two, `time` is the moment shown: the plots' cursor
    paused: bool  # time stands still, as it may in a replay too
    refused: dict[str, str]  # those of `commands.ACTIONS` that do not work now, and why
    real_time_factor: float
    episode: int
    episode_time: float
    reward: float
    episode_return: float  # without RL-only terms
    success: bool
    reason: Reason  # the answer to "why is it not moving?"
    warning: str  # a standing one, such as a decider that overruns its tick; or ""
    pad: PadFrame | None
    poses: dict[str, str]  # the named ones, as `places.read_place` takes them
    timeline: tuple[float, float]  # the times that can be scrubbed to
    recording: str | None  # the file being recorded to
    attempts: tuple[Attempt, ...]  # `Link` fills in the older ones; the last is the present one
    writing: tuple[str, ...]  # all files that are not closed yet
    views: Views  # `Link` fills in those that have not changed
    events: tuple[Event, ...] = ()
    settings: dict[str, Value] | None = None  # only when changed; read `Link.settings`
    marks: tuple[Event, ...] | None = None  # all on the timeline, when changed; read `Link.marks`

    @property
    def scrubbing(self) -> bool:
        """The past is shown, and nothing can be moved."""
        return self.mode not in ("live", "paused")
