"""The tasks and robots that a panel may open. None runs code that the command line did not name."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from motrix_workbench.errors import ModelError
from motrix_workbench.robots.document import Element, read_xml
from motrix_workbench.robots.macros import has_macros

OUR_ARM = "built-in arm"
_SUFFIXES = (".xml", ".mjcf", ".urdf")
_MOST_FOLDERS = 2000
_MOST_FILES = 2000


@dataclass(frozen=True)
class Offers:
    """The names that `commands.Open` takes, and those now running."""

    envs: tuple[str, ...] = ()
    robots: tuple[str, ...] = ()
    env: str = ""
    robot: str = ""


def models_in_working_folder(but: str | None) -> list[str]:
    """`but` is a model that is offered already, perhaps by another path."""
    known = but and Path(but).expanduser().resolve()
    models = []
    for path in islice(_files(), _MOST_FILES):
        with suppress(OSError):
            if _is_model(path.absolute(), path.stat().st_mtime_ns) and path.resolve() != known:
                models.append(str(path))
    return sorted(models)


def read_plain(path: Path) -> Element:
    """Refuses a file that leads out of the working folder, or that could run code."""
    if not path.resolve().is_relative_to(Path.cwd().resolve()):
        raise ModelError(f"{path} is outside the working folder; name it with --robot")
    if has_macros(root := read_xml(path)):
        raise ModelError(f"{path} has xacro macros, which are code; name it with --robot")
    return root


@lru_cache(_MOST_FILES)
def _is_model(path: Path, _saved_at: int) -> bool:
    """MJCF or URDF in which something may move."""
    try:
        root = read_plain(path)
    except ModelError:
        return False
    moves = root.xpath("//body/joint | /robot/joint | //include | //attach")
    return root.tag in ("mujoco", "robot") and bool(moves)


def _files() -> Iterator[Path]:
    """Nearest first, and none from hidden folders or Python environments."""
    folders = [Path()]
    for folder in islice(folders, _MOST_FOLDERS):
        _, inner, files = next(os.walk(folder), ("", [], []))
        if "pyvenv.cfg" not in files:
            inner = [name for name in inner if not name.startswith((".", "__", "node_modules"))]
            folders += [folder / name for name in inner if not (folder / name).is_symlink()]
            yield from (folder / f for f in files if f.lower().endswith(_SUFFIXES))
