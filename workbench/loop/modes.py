"""Which commands work in each mode: live, paused, looking back, reviewing, replaying, comparing."""

from functools import cache

from motrix_workbench.loop import commands as c
from motrix_workbench.loop.frames import Mode

_PAST: tuple[Mode, ...] = ("looking_back", "reviewing", "replaying")
_MOVING = (c.MoveGoal, c.Swivel, c.Shove, c.RunTrial, c.MoveJoint, c.Grip, c.GoTo)
_FOR_A_LOG = (c.Pause, c.Step, c.Set, c.Watch, c.SavePreset, c.AddCamera, c.Fit)
_UNASKED = (c.Pad, c.Keys, c.Facing, c.Leave)  # panels send these by themselves


def refusal(command: c.Command, mode: Mode, recording: bool) -> str:
    """Why the command does not work now, or ""."""
    if mode == "comparing":
        scrubs = isinstance(command, c.Scrub) and command.time is not None
        works = scrubs or isinstance(command, _FOR_A_LOG + _UNASKED)
        return "" if works else "this is a real arm's log, which can only be played"
    if mode in _PAST and isinstance(command, _MOVING):
        return "the past cannot be changed; go on from here first"
    match command:
        case c.Reset() | c.Record() | c.SaveTimeline() | c.EndEpisode() if mode == "replaying":
            return "this is a replay; go on from here first"
        case c.Scrub(None) if mode == "replaying":
            return "a replay has no present to return to; go on from here"
        case c.GoOn() if mode not in _PAST:
            return "scrub the timeline first, to the moment to go on from"
        case c.GoOn() if mode == "reviewing":
            return "this is a review; scrub the timeline to the moment to go on from"
        case c.EndEpisode() | c.Judge() | c.Review() if not recording:
            return "nothing is being recorded; press Record first"
        case c.Fit():
            return "a fit needs a real arm's log; open one with `compare`"
        case c.EndEpisode() if mode in _PAST:
            return "return to now first, or go on from here"
    return ""


@cache
def refused_actions(mode: Mode, recording: bool) -> dict[str, str]:
    reasons = {name: refusal(each.command, mode, recording) for name, each in c.ACTIONS.items()}
    if mode in ("live", "paused"):
        reasons["present"] = "this is the present"
    return {name: reason for name, reason in reasons.items() if reason}
