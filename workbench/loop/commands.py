"""Everything that a panel can ask of the loop. The loop validates each value again.

`source` names a device in words for people, such as "tab 2" or "terminal". `arm` is an index.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from motrix_workbench.errors import InputError
from motrix_workbench.robots.camera import Camera

Vector = tuple[float, ...]
Topic = Literal[
    "jacobian", "check", "null_space", "belief", "contacts", "gaps", "reachability", "plan"
]


@dataclass(frozen=True)
class Command:
    pass


@dataclass(frozen=True)
class Pause(Command):
    paused: bool | None = None  # None toggles


@dataclass(frozen=True)
class Step(Command):
    """Pause, and run one tick."""


@dataclass(frozen=True)
class Reset(Command):
    pass


@dataclass(frozen=True)
class Set(Command):
    name: str  # of one of `Layout.tunables`
    value: float | bool | str


@dataclass(frozen=True)
class AddCamera(Command):
    camera: Camera  # it replaces any of its name


@dataclass(frozen=True)
class SavePreset(Command):
    """Write the settings, pad bindings and cameras to a new TOML file; an event says where."""


@dataclass(frozen=True)
class SetController(Command):
    name: str | None = None  # one of `Layout.controllers`; None takes the next


@dataclass(frozen=True)
class SetDecider(Command):
    name: str | None = None  # one of `Layout.deciders`; None takes the next


@dataclass(frozen=True)
class Open(Command):
    """Start another task or robot. The run goes on until that is ready, and stays if it fails."""

    env: str | None = None  # one of `Link.offers.envs`; None keeps it
    robot: str | None = None  # likewise


@dataclass(frozen=True)
class Restart(Command):
    """Start the same run in a new process, with the same settings."""


@dataclass(frozen=True)
class Watch(Command):
    """Replace the views that this panel looks at. Nothing unwatched is computed."""

    panel: str
    topics: frozenset[Topic]


@dataclass(frozen=True)
class MoveGoal(Command):
    pos: Vector


@dataclass(frozen=True)
class Swivel(Command):
    """Move through the null space; `amount` is the slider's value, from -1.5 to 1.5 rad."""

    amount: float
    arm: int = 0


@dataclass(frozen=True)
class Shove(Command):
    """Push the tool, or one of `Layout.objects`, for a moment with the `shove.force` setting."""

    body: str | None = None  # None is the tool


@dataclass(frozen=True)
class RunTrial(Command):
    """Run a tuning motion from the saved state. The first trial saves the present one."""

    kind: Literal["step", "circle"]


@dataclass(frozen=True)
class SaveTrialStart(Command):
    pass


@dataclass(frozen=True)
class Scrub(Command):
    """Pause and show a moment of the timeline. None, or resuming, returns to the present."""

    time: float | None


@dataclass(frozen=True)
class GoOn(Command):
    """Continue from the moment shown, under the decider and controller now chosen."""


@dataclass(frozen=True)
class Fit(Command):
    """Fit the robot's file to the open log, and write the result as a new file."""

    payload: bool = False


@dataclass(frozen=True)
class SaveTimeline(Command):
    pass


@dataclass(frozen=True)
class Record(Command):
    on: bool | None = None  # None toggles


@dataclass(frozen=True)
class EndEpisode(Command):
    """Mark the episode in the recording, and start the next."""

    outcome: Literal["success", "discard"]


@dataclass(frozen=True)
class NextArm(Command):
    """Have the keys and the pad drive the next arm."""


@dataclass(frozen=True)
class NextFrame(Command):
    """Have the keys and the pad move along the next set of axes."""


@dataclass(frozen=True)
class SavePose(Command):
    name: str
    place: str | None = None  # as `places.read_place` takes it; None is where the driven arm is


@dataclass(frozen=True)
class ForgetPose(Command):
    name: str


@dataclass(frozen=True)
class Judge(Command):
    """Change the verdict of an earlier attempt in the recording."""

    number: int  # of one of `Frame.attempts`
    outcome: Literal["success", "discard"]


@dataclass(frozen=True)
class Review(Command):
    """Play an earlier attempt of the recording, and then return to the present."""

    number: int


@dataclass(frozen=True)
class Input(Command):
    """A person's doing. One source drives at a time: the first, until it lets go."""

    source: str


@dataclass(frozen=True)
class Drag(Input):
    """Where the gizmo is. The last message of a drag has `held` false."""

    pos: Vector
    quat_xyzw: Vector
    held: bool
    arm: int = 0


@dataclass(frozen=True)
class Keys(Input):
    """The jog keys now down, in lower case. Stale after 0.2 s, so repeat it while any is down."""

    down: frozenset[str]


@dataclass(frozen=True)
class Nudge(Input):
    """One press or repeat of a jog key, from a terminal, which reports no release."""

    key: str


@dataclass(frozen=True)
class Pad(Input):
    """A gamepad's raw state. Stale after 0.2 s, so repeat it while the pad is connected."""

    axes: Vector  # as PAD_AXES: sticks from -1 to 1 with right and down positive, triggers 0 to 1
    buttons: frozenset[str]  # those of PAD_BUTTONS that are down
    name: str = "gamepad"


@dataclass(frozen=True)
class Grip(Input):
    opening: float  # 0 closed, 1 open
    arm: int = 0


@dataclass(frozen=True)
class MoveJoint(Input):
    """Send one joint to a position. This switches to the `joint` controller."""

    joint: int
    position: float
    arm: int = 0


@dataclass(frozen=True)
class GoTo(Input):
    """Send an arm to a place, under teleop. Joint values switch to the `joint` controller."""

    place: str  # `HOME`, one of `Frame.poses`, or as `places.read_place` takes it


@dataclass(frozen=True)
class Facing(Input):
    """Which way the source's camera looks, for jogging in its view."""

    yaw: float  # rad about z, from x


@dataclass(frozen=True)
class Leave(Input):
    """The source has gone, as a closed tab has: whatever it asked for stops."""


HOME = "home"
KEY_LEVEL = 0.5  # a key is worth half a stick
NUDGE_SECONDS = 0.08  # of motion for each press in a terminal; key repeat is faster than this
PAD_AXES = ("left_x", "left_y", "right_x", "right_y", "lt", "rt")
PAD_BUTTONS = (
    *("a", "b", "x", "y", "lb", "rb", "back", "start", "left_stick", "right_stick"),
    *("up", "down", "left", "right"),
)


_LENGTHS = {"pos": 3, "quat_xyzw": 4, "axes": len(PAD_AXES)}


def validate(command: Command, arms: int) -> None:
    """Values from a page can be anything."""
    kind = type(command).__name__
    for name, value in vars(command).items():
        if name in _LENGTHS and len(value) != _LENGTHS[name]:
            raise InputError(f"{kind}: {name} must have {_LENGTHS[name]} numbers")
        if isinstance(value, float | tuple) and not (np.abs(value) < 1e9).all():
            raise InputError(f"{kind}: {name} is {value}")
        if name == "quat_xyzw" and math.hypot(*value) < 1e-6:
            raise InputError(f"{kind}: the quaternion is zero")
        if name == "arm" and value not in range(arms):
            raise InputError(f"{kind}: there is no arm {value}")


@dataclass(frozen=True)
class Action:
    """A command that needs no argument: a button, a hotkey and a palette entry in each panel."""

    label: str
    hint: str
    command: Command
    key: str | None = None  # none of these is a jog key


ACTIONS = {
    "pause": Action("Pause", "Pause or resume", Pause(), "space"),
    "step": Action("Step", "Run one tick", Step(), "n"),
    "reset": Action("Reset", "Start a new episode", Reset(), "r"),
    "decider": Action("Next decider", "Hand over to the next decider", SetDecider(), "m"),
    "controller": Action("Next controller", "Swap the control law", SetController(), "o"),
    "next_arm": Action("Next arm", "Drive the next arm", NextArm(), "j"),
    "frame": Action("Jog frame", "Move along the world's, tool's or view's axes", NextFrame(), "f"),
    "shove": Action("Shove the tool", "Push the tool for a moment", Shove()),
    "step_trial": Action("Step response", "Run a step from the saved state", RunTrial("step")),
    "circle_trial": Action("Circle", "Run a circle from the saved state", RunTrial("circle")),
    "trial_start": Action("Start trials here", "Save this state for trials", SaveTrialStart()),
    "preset": Action("Save preset", "Save settings and bindings for --config", SavePreset()),
    "go_on": Action("Go on from here", "Continue from the moment shown", GoOn(), "b"),
    "present": Action("Back to now", "Leave the timeline", Scrub(None)),
    "save": Action("Save the last minute", "Write the timeline as a recording", SaveTimeline()),
    "record": Action("Record", "Start or stop a recording", Record(), "i"),
    "success": Action("Mark success", "Keep this episode and reset", EndEpisode("success"), "y"),
    "discard": Action("Discard", "Discard this episode and reset", EndEpisode("discard"), "u"),
}
