"""The flags that several commands share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tyro.conf import UseAppendAction, arg

from motrix_workbench.description import IMAGE_SIZE, RunDescription
from motrix_workbench.errors import InputError
from motrix_workbench.panels.assignments import setting_value

if TYPE_CHECKING:
    from motrix_workbench.robots.camera import Camera

Tools = Annotated[list[str], UseAppendAction, arg(metavar="NAME")]
Packages = Annotated[list[str], UseAppendAction, arg(name="package", metavar="NAME=DIR")]
Arguments = Annotated[list[str], UseAppendAction, arg(metavar="NAME=VALUE")]
Assignments = Annotated[list[str], UseAppendAction, arg(name="set", metavar="NAME=VALUE")]
Fingers = Annotated[list[str], UseAppendAction, arg(name="finger", metavar="JOINT")]
Mount = Annotated[str | None, arg(metavar="FILE[:FRAME]")]
SceneFile = Annotated[str | None, arg(metavar="FILE")]
Names = Annotated[list[str], UseAppendAction, arg(metavar="NAME")]
Cameras = Annotated[list[str], UseAppendAction, arg(name="camera", metavar="NAME")]
Presets = Annotated[list[Path], UseAppendAction, arg(metavar="FILE")]
SIZE = arg(metavar="HEIGHT WIDTH")
_FLAGS = {"packages": "package", "fingers": "finger", "cameras": "camera", "settings": "set"}


def preset_cameras(paths: list[Path]) -> list["Camera"]:
    if not paths:
        return []  # and numpy is not loaded before the loop's process has been started
    from motrix_workbench import presets

    return [camera for path in paths for camera in presets.load(path).cameras]


def pairs(words: list[str], usage: str) -> dict[str, str]:
    """From the NAME=VALUE words of a repeated flag."""
    if bad := [word for word in words if "=" not in word]:
        raise InputError(f"{usage}, not {bad[0]!r}")
    return dict(word.split("=", 1) for word in words)


@dataclass(kw_only=True)
class RunOptions:
    env: Annotated[str | None, arg(metavar="NAME")] = None
    """reach (the default), push, lift, sandbox (with --robot), file.py:Name or motrixlab:NAME."""
    robot: Annotated[str | None, arg(metavar="FILE")] = None
    """An MJCF, URDF or xacro file, or a Menagerie name. The default is our own arm."""
    ee: Tools = field(default_factory=list)
    """The tool's site or link. Repeat it for several arms."""
    packages: Packages = field(default_factory=list)
    """Where a URDF's package:// is."""
    xacro: Arguments = field(default_factory=list)
    """An argument of a xacro file. May repeat."""
    mount: Mount = None
    """A gripper or tool to put on the flange, or on that site or link."""
    scene: SceneFile = None
    """A model file or a bare mesh to stand around the robot, or shelf for our own."""
    fingers: Fingers = field(default_factory=list)
    """A joint of a gripper that was not found. May repeat."""
    tool_offset: Annotated[tuple[float, float, float] | None, arg(metavar="X Y Z")] = None
    """Moves the tool point, in metres along the tool's own axes."""
    cameras: Cameras = field(default_factory=list)
    """front, wrist, or one of the file's or a preset's. Deciders get it, and the page shows it."""
    image_size: Annotated[tuple[int, int], SIZE] = IMAGE_SIZE
    """Of the cameras' pictures, in pixels."""
    controller: Names = field(default_factory=list)
    """ik (the default), osc, joint, native or file.py:Name."""
    decider: Names = field(default_factory=list)
    """teleop, policy, mpc, hold, FILE.onnx, FILE.mcap, FILE.csv or file.py:Name."""
    seed: int = 0
    episode: Annotated[int | None, arg(metavar="NUMBER")] = None
    """Start at this one of bench's episodes, counted from 0. The viewer opens it paused."""
    settings: Assignments = field(default_factory=list)
    """A setting, which wins over the presets. May repeat."""
    config: Presets = field(default_factory=list)
    """A preset of settings, pad bindings and cameras. If repeated, a later one wins."""

    def describe(self, **more: Any) -> RunDescription:
        """`more` has fields that other flags fill."""
        assigned = pairs(self.settings, "--set takes NAME=VALUE")
        converted: dict[str, Any] = {
            "env": self.env or ("sandbox" if self.robot else "reach"),
            "packages": pairs(self.packages, "--package takes NAME=DIR"),
            "xacro": pairs(self.xacro, "--xacro takes NAME=VALUE"),
            "settings": {name: setting_value(text) for name, text in assigned.items()},
            "added_cameras": preset_cameras(self.config),
        }
        return RunDescription(**vars(self) | converted | more)

    def command_line(self) -> list[str]:
        """The words that open the viewer with these options."""
        words, defaults = ["motrix-workbench"], vars(RunOptions())
        for name, value in vars(self).items():
            flag = f"--{_FLAGS.get(name, name).replace('_', '-')}"
            if value != defaults[name]:
                for item in value if isinstance(value, list) else [value]:
                    words += [flag, *map(str, item if isinstance(item, tuple) else [item])]
        return words


@dataclass(kw_only=True)
class DeviceOptions:
    device: Names = field(default_factory=list)
    """spacemouse, lerobot:TYPE,port=PORT,id=ID or file.py:Name. May repeat; ,arm=2 binds it."""
    mirror: Annotated[str | None, arg(metavar="SOURCE")] = None
    """Show a live arm as a ghost: lerobot:TYPE,port=PORT,id=ID or file.py:Name. It is only read."""


@dataclass(kw_only=True)
class RecordOptions:
    record: Annotated[Path | None, arg(metavar="FILE")] = None
    """Record to this MCAP file."""
    overwrite: bool = False
    """Let --record replace a file."""


@dataclass(kw_only=True)
class PanelOptions:
    host: str = "127.0.0.1"
    """Any host but loopback needs the token in the printed address."""
    port: int = 8080
    """If it is busy, the next free one is taken."""
    no_browser: bool = False
    """Do not open the page in a browser."""
    no_terminal: bool = False
    """Print plain log lines in place of the terminal UI."""
    check_jacobian: Annotated[str | None, arg(metavar="file.py:function")] = None
    """Check this function of the joint positions, in place of the Jacobian in use."""
