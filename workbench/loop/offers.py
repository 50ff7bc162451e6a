"""The tasks and robots that a panel may open. None runs code that the command line did not name."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from motrix_workbench.errors import ModelError
from motrix_workbench.robots.document import read_xml
from motrix_workbench.robots.macros import has_macros

OUR_ARM = "built-in arm"
MODEL_SUFFIXES = (".xml", ".mjcf", ".urdf")
_MOST_FOLDERS = 2000
_MOST_MODELS = 500


@dataclass(frozen=True)
class Offers:
    """The names that `commands.Open` takes, and those now running."""

    envs: tuple[str, ...] = ()
    robots: tuple[str, ...] = ()
    env: str = ""
    robot: str = ""


def models_in_working_folder() -> list[str]:
    return sorted(islice(filter(is_plain_model, _files()), _MOST_MODELS))


def is_plain_model(name: str) -> bool:
    """MJCF or URDF with something that moves, and no xacro macro, which could hold Python."""
    path = Path(name)
    try:
        inside = path.resolve().is_relative_to(Path.cwd().resolve())
        return inside and _holds_model(path.absolute(), path.stat().st_mtime_ns)
    except OSError:
        return False


@lru_cache(10_000)
def _holds_model(path: Path, _saved_at: int) -> bool:
    try:
        root = read_xml(path)
    except ModelError:
        return False
    moves = root.xpath("//body/joint | /robot/joint | //include | //attach")
    return root.tag in ("mujoco", "robot") and bool(moves) and not has_macros(root)


def _files() -> Iterator[str]:
    """Nearest first, and none from hidden folders or Python environments."""
    folders = [Path()]
    for folder in islice(folders, _MOST_FOLDERS):
        _, inner, files = next(os.walk(folder), ("", [], []))
        if "pyvenv.cfg" not in files:
            inner = [name for name in inner if not name.startswith((".", "__", "node_modules"))]
            folders += [folder / name for name in inner if not (folder / name).is_symlink()]
            yield from (str(folder / f) for f in files if f.lower().endswith(MODEL_SUFFIXES))
