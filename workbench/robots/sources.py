"""Finding a robot's file, and those of its hand and scene. This imports no engine."""

import re
from importlib import import_module
from pathlib import Path

from motrix_workbench import assets
from motrix_workbench.errors import InputError, missing_extra
from motrix_workbench.robots.document import MESH_SUFFIXES, read_xml
from motrix_workbench.robots.macros import has_macros


def locate(source: str | Path) -> Path:
    """A file's absolute path. A bare word that is no file names a model of MuJoCo Menagerie."""
    path = Path(source).expanduser()
    if path.is_file() or not re.fullmatch(r"\w+", str(source)):
        return path.absolute()
    return _from_menagerie(str(source))


def locate_scene(source: str | Path) -> Path:
    """`shelf` is our own scene, unless a file has that name."""
    path = Path(source).expanduser()
    return assets.SHELF if str(source) == "shelf" and not path.is_file() else path.absolute()


def split_mount(mount: str | Path) -> tuple[str, str | None]:
    """The file and the frame of `FILE[:FRAME]`. Either may have colons of its own."""
    text = str(mount)
    cuts = [len(text), *(colon.start() for colon in re.finditer(":", text))]
    found = [cut for cut in cuts if Path(text[:cut]).expanduser().is_file()]
    cut = found[0] if found else max(cuts[1:], default=0)
    if cut <= 1 and not found:  # no colon, or a drive letter's
        return text, None
    return text[:cut], text[cut + 1 :] or None


def runs_code(source: str | Path) -> bool:
    """Whether opening it would expand xacro macros, which can hold Python."""
    path = locate(source)
    return path.suffix.lower() not in MESH_SUFFIXES and has_macros(read_xml(path))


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
