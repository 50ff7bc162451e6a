"""What a run is made of, as plain data: it can be saved, changed, and sent to another process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from motrix_workbench.log_hints import LogHints
from motrix_workbench.robots.sources import split_mount

if TYPE_CHECKING:
    from motrix_workbench.robots.camera import Camera

IMAGE_SIZE = (224, 224)


@dataclass(frozen=True, kw_only=True)
class EnvDescription:
    """Enough to build an env's task and robot again. `make` documents the fields.

    A recording's header holds all of them, so a new one needs a default for older files.
    """

    env: str | type = "reach"  # in a replay, "" is the env that the recording names
    robot: str | None = None  # None is our own arm
    ee: Sequence[str] = ()
    packages: Mapping[str, str] = field(default_factory=dict)
    xacro: Mapping[str, str] = field(default_factory=dict)
    mount: str | None = None
    scene: str | None = None
    fingers: Sequence[str] = ()
    cameras: Sequence[str] = ()
    added_cameras: Sequence["Camera"] = ()  # a user's own, which `cameras` may name
    image_size: Sequence[int] = IMAGE_SIZE
    seed: int = 0
    episode: int | None = None  # the first env's index, which with the seed decides its episodes
    ctrl_dt: float = 0.02
    sim_dt: float = 0.002

    def portable(self) -> dict[str, Any]:
        """These fields, with paths that hold in any working folder."""
        values = {entry.name: getattr(self, entry.name) for entry in fields(EnvDescription)}
        return values | {
            "robot": self.robot and _absolute(self.robot),
            "mount": self.mount and _absolute_mount(self.mount),
            "scene": self.scene and _absolute(self.scene),
            "packages": {name: str(Path(at).absolute()) for name, at in self.packages.items()},
        }


@dataclass(frozen=True, kw_only=True)
class RunDescription(EnvDescription):
    """An env, and what is done with it. A command-line flag fills the field of its name."""

    controller: Sequence[str] = ()  # the first starts, and all can be switched to
    decider: Sequence[str] = ()  # likewise
    device: Sequence[str] = ()  # each as NAME[,OPTION=VALUE]...
    config: Sequence[Path] = ()  # presets; a later one wins
    settings: Mapping[str, float | bool | str] = field(default_factory=dict)  # over the presets
    tool_offset: Sequence[float] | None = None
    record: Path | None = None
    overwrite: bool = False
    replay: Path | None = None
    mirror: str | None = None  # a live arm, as NAME[,OPTION=VALUE]...
    log: Path | None = None  # a real arm's, to compare with
    log_hints: LogHints = field(default_factory=LogHints)
    check_jacobian: str | None = None
    follows: bool = False  # it takes its settings, decider and controller from the run before it

    # These fit no other robot.
    ROBOT_FIELDS: ClassVar = ("ee", "xacro", "mount", "fingers", "tool_offset", "check_jacobian")

    def with_robot(self, robot: str | None) -> "RunDescription":
        if robot == self.robot:
            return self
        blank = RunDescription()
        added = [camera for camera in self.added_cameras if not (camera.link or camera.target)]
        certain = {"front", "wrist", *(camera.name for camera in added)}
        return replace(
            self,
            robot=robot,
            cameras=[name for name in self.cameras if name in certain],
            added_cameras=added,
            **{k: getattr(blank, k) for k in self.ROBOT_FIELDS},
        )


def _absolute_mount(mount: str) -> str:
    file, frame = split_mount(mount)
    return f"{_absolute(file)}:{frame}" if frame else _absolute(file)


def _absolute(model: str) -> str:
    """A Menagerie name stays as it is."""
    path = Path(model).expanduser()
    return str(path.absolute()) if path.is_file() else model
