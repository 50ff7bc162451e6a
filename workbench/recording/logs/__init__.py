"""Reads the logs of real arms. Each format gives `Channel`s, which are assembled into a `Log`."""

from pathlib import Path

from motrix_workbench.diagnostics.log import Log
from motrix_workbench.errors import InputError, missing_extra
from motrix_workbench.log_hints import LogHints
from motrix_workbench.recording.logs.assembly import assemble
from motrix_workbench.recording.logs.channels import Contents
from motrix_workbench.recording.logs.csv_log import read_csv
from motrix_workbench.recording.logs.joints import joints_of
from motrix_workbench.recording.logs.names import Names
from motrix_workbench.recording.logs.recording_log import read_recording
from motrix_workbench.robots.robot import Robot

_ROS_PROFILE = b"\x04\x00\x00\x00ros2"  # as an MCAP file's header names it


def read_log(path: Path, robot: Robot, hints: LogHints | None = None) -> Log:
    """The log at `path`, in the joint names and units of that robot."""
    hints, joints = hints or LogHints(), joints_of(robot)
    names = Names(joints, hints)
    try:
        contents = _read(path, names, hints)
        contents.notes += names.notes()
        return assemble(path.resolve().name, contents, joints, hints)
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}: {error}") from None


def _read(path: Path, names: Names, hints: LogHints) -> Contents:
    if not path.exists():
        raise InputError("no such file or folder")
    if path.name == "metadata.yaml":
        path = path.parent
    suffix = path.suffix.lower()
    try:
        if (path / "meta" / "info.json").is_file():
            from motrix_workbench.recording.logs.dataset_log import read_dataset

            return read_dataset(path, names, hints)
        if (path / "metadata.yaml").is_file() or suffix in (".bag", ".db3") or _is_ros_mcap(path):
            from motrix_workbench.recording.logs.bag_log import read_bag

            return read_bag(path, names, hints)
    except ModuleNotFoundError:
        raise missing_extra("a bag or a dataset", "logs") from None
    if path.is_dir():
        raise InputError(
            "this folder has neither the metadata.yaml of a ROS 2 bag, "
            "nor the meta/info.json of a LeRobot dataset"
        )
    return read_recording(path, names) if suffix == ".mcap" else read_csv(path, names, hints)


def _is_ros_mcap(path: Path) -> bool:
    if path.suffix.lower() != ".mcap" or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return _ROS_PROFILE in file.read(32)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None
