"""Reads the logs of real arms. Each format gives `Channel`s, which are assembled into a `Log`."""

from pathlib import Path

from motrix_workbench.diagnostics.log import Log
from motrix_workbench.errors import InputError
from motrix_workbench.log_hints import LogHints
from motrix_workbench.recording.logs.assembly import assemble
from motrix_workbench.recording.logs.csv_log import read_csv
from motrix_workbench.recording.logs.joints import joints_of
from motrix_workbench.recording.logs.names import Names
from motrix_workbench.robots.robot import Robot


def read_log(path: Path, robot: Robot, hints: LogHints | None = None) -> Log:
    """The log at `path`, in the joint names and units of that robot."""
    hints, joints = hints or LogHints(), joints_of(robot)
    try:
        contents = read_csv(path, Names(joints, hints), hints)
        return assemble(path.name, contents, joints, hints)
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}: {error}") from None
