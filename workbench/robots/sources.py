"""Finding a robot's file, and reading any format as MJCF."""

import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from motrix_workbench.errors import InputError, ModelError, missing_extra
from motrix_workbench.robots.document import Element, read_xml
from motrix_workbench.robots.macros import expand_macros, has_macros
from motrix_workbench.robots.packages import Packages
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.urdf import urdf_to_mjcf


def locate(source: str | Path) -> Path:
    """A file's absolute path. A bare word that is no file names a model of MuJoCo Menagerie."""
    path = Path(source).expanduser()
    if path.is_file() or not re.fullmatch(r"\w+", str(source)):
        return path.absolute()
    return _from_menagerie(str(source))


def runs_code(source: str | Path) -> bool:
    """Whether opening it would expand xacro macros, which can hold Python."""
    return has_macros(read_xml(locate(source)))


def read_as_mjcf(
    path: Path, packages: Mapping[str, Path], repairs: Repairs
) -> tuple[Element, bool]:
    """The document, and whether the file is a URDF. The root element decides that."""
    root = read_xml(path)
    if root.tag in ("mujoco", "mujocoinclude"):
        root.tag = "mujoco"
        return root, False
    if root.tag != "robot":
        raise ModelError(f"its root element is <{root.tag!s}>; MJCF has <mujoco> and URDF <robot>")
    finder = Packages(path, packages)
    return urdf_to_mjcf(expand_macros(finder) if has_macros(root) else root, finder, repairs), True


def _from_menagerie(word: str) -> Path:
    try:
        menagerie = import_module("mujoco_menagerie")
    except ImportError:
        what = f"there is no file {word!r}, and opening MuJoCo Menagerie's models by name"
        raise missing_extra(what, "menagerie") from None
    names, key = menagerie.names(), word.lower()
    matches = (
        [name for name in names if name == key]
        or [name for name in names if name.replace("_", "").endswith(key.replace("_", ""))]
        or [name for name in names if key in name]
    )
    if len(matches) != 1:
        raise InputError(
            f"{word!r} is neither a file nor one model of MuJoCo Menagerie; "
            f"choose from: {', '.join(matches or names)}"
        )
    try:
        return Path(menagerie.get(matches[0]).xml())
    except (menagerie.MenagerieError, OSError) as error:
        raise InputError(
            f"cannot fetch {matches[0]} ({' '.join(str(error).split())}). Go online once, or set "
            "MENAGERIE_ROOT to a copy of MuJoCo Menagerie, or give the path of the model's file"
        ) from None
