"""What a person has chosen in one run, given to the run that follows it."""

from itertools import count
from pathlib import Path

from motrix_workbench import plugins
from motrix_workbench.loop import commands as c
from motrix_workbench.loop.remote import Remote
from motrix_workbench.settings import Value

_OF_A_ROBOT = ("tool.", "plant.", "faults.", "joint_weight.")  # they would be wrong on another


class Handover:
    """A setting that the next run lacks is kept for a later run that has it."""

    def __init__(self) -> None:
        self._changed: dict[tuple[str, str | None], Value] = {}  # by `_key`
        self._watches: dict[str, c.Watch] = {}
        self._cameras: dict[str, c.AddCamera] = {}
        self._poses: dict[str | None, dict[str, str]] = {}  # by robot

    def notice(self, command: c.Command) -> None:
        if isinstance(command, c.Watch):
            self._watches[command.panel] = command
        elif isinstance(command, c.AddCamera):
            self._cameras[command.camera.name] = command

    def give(self, old: Remote, new: Remote) -> None:
        assert old.latest and new.latest
        for command in (*self._watches.values(), *self._cameras.values()):
            new.send(command)
        if new.run.replay:  # it has the settings of its recording
            return
        for tunable in old.latest.layout.tunables:
            key = _key(tunable.name, old)
            self._changed[key] = old.live_settings[tunable.name]
            if self._changed[key] == tunable.default:  # then it follows the robot's file
                del self._changed[key]
        for name in new.latest.settings:
            if (key := _key(name, new)) in self._changed:
                new.send(c.Set(name, self._changed[key]))

        frame, layout = old.last_frame, new.latest.layout
        decider, controller = frame.loading or frame.decider, frame.controller
        suspect = bool(old.error or old.stuck) and any(
            map(plugins.source_file, (decider, controller))
        )
        if new.run.log:  # it has no decider, controller, poses or recording
            new.send(c.Scrub(frame.time))
            new.send(c.Pause(frame.paused))
            return
        if (frame.paused and frame.reason.cause != "diverged") or suspect:
            new.send(c.Pause(True))  # a suspect would end this run too, before it can be swapped
        if controller in layout.controllers and controller != new.latest.frame.controller:
            new.send(c.SetController(controller))
        if decider not in (*layout.unavailable, new.latest.frame.decider):
            new.send(c.SetDecider(decider))
        self._poses[old.run.robot] = frame.poses
        for name, place in self._poses.get(new.run.robot, {}).items():
            new.send(c.SavePose(name, place))
        if frame.recording:  # a file holds one robot and one task
            new.send(_sequel(Path(frame.recording)))


def _key(setting: str, remote: Remote) -> tuple[str, str | None]:
    return setting, remote.run.robot if setting.startswith(_OF_A_ROBOT) else None


def _sequel(path: Path) -> Path:
    """After demos.mcap come demos.2.mcap and demos.3.mcap."""
    stem, _, part = path.stem.rpartition(".")
    stem = stem if stem and part.isdecimal() else path.stem
    names = (path.with_stem(f"{stem}.{number}") for number in count(2))
    return next(name for name in names if not name.exists())
