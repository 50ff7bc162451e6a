"""Loaded models, kept on disk by the content of all that they were made from."""

import hashlib
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import GetSetDescriptorType
from typing import Any, TypeVar

from platformdirs import user_cache_path

from motrix_workbench.controllers import rotations
from motrix_workbench.engine import msd
from motrix_workbench.robots.document import MAX_MESH_BYTES
from motrix_workbench.robots.tree import bounds, span

T = TypeVar("T")
FOLDER = user_cache_path("motrix-workbench") / "robots"
_MOST_ENTRIES = 200


def cached(words: object, files: Iterable[Path], make: Callable[[], T]) -> T:
    """What `make` gave when the words and the files were last the same, or else gives now."""
    key = hashlib.sha256(ascii([_code(), words, *map(_content, files)]).encode()).hexdigest()
    entry = FOLDER / key
    with suppress(Exception):  # a damaged entry can fail in any way
        result = pickle.loads(entry.read_bytes())
        entry.touch()
        return result
    result = make()
    with suppress(OSError):  # a full or read-only disk only costs time
        _write(entry, result)
    return result


def _write(entry: Path, result: object) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.NamedTemporaryFile(dir=entry.parent, delete=False) as file:
        _Pickler(file).dump(result)
    Path(file.name).replace(entry)
    for old in sorted(entry.parent.iterdir(), key=os.path.getmtime)[:-_MOST_ENTRIES]:
        old.unlink()


def _content(file: Path) -> tuple[str, str | None]:
    try:
        if not file.is_file() or file.stat().st_size > MAX_MESH_BYTES:
            return str(file), None
        with file.open("rb") as stream:
            return str(file), hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return str(file), None


@cache
def _code() -> list[object]:
    sources = [*sorted(Path(__file__).parent.glob("*.py")), Path(rotations.__file__)]
    # A library's date tells its releases apart, and is much quicker to ask for than its version.
    libraries = filter(None, map(find_spec, ("motrixsim", "mujoco", "numpy")))
    dates = [Path(str(library.origin)).stat().st_mtime_ns for library in libraries]
    return [*dates, *map(_content, sources)]


class _Pickler(pickle.Pickler):
    """The engine's descriptions cannot pickle themselves, but all their fields can be read."""

    def reducer_override(self, thing: Any) -> Any:
        kind = type(thing)
        if kind.__module__ != "motrixsim.msd":
            return NotImplemented
        if kind is msd.Range:
            return span, bounds(thing)
        if hasattr(thing, "variant"):
            return _variant, (kind.__name__, thing.variant, thing.value)
        fields = [name for name, x in vars(kind).items() if isinstance(x, GetSetDescriptorType)]
        if not fields:
            return _member, (kind.__name__, str(thing).rpartition(".")[2])
        return _record, (kind.__name__, {name: getattr(thing, name) for name in fields})


@cache
def _kinds() -> dict[str, Any]:
    world = msd.World()
    unexported = (msd.Joint().friction_damping, world.tendon_set, world.visual.ssgi)
    return vars(msd) | {type(thing).__name__: type(thing) for thing in unexported}


def _variant(kind: str, variant: str, value: Any) -> object:
    make = getattr(_kinds()[kind], variant)
    if isinstance(value, dict):
        return make(**value)
    return make() if value is None else make(value)


def _member(kind: str, name: str) -> object:
    return getattr(_kinds()[kind], name)


def _record(kind: str, fields: dict[str, Any]) -> object:
    thing = _kinds()[kind]()
    for name, value in fields.items():
        if not name.endswith("_count"):  # a mesh's counts follow from its arrays
            setattr(thing, name, value)
    return thing
