"""Users' own code, named as `file.py:Name` or by an entry point."""

import os
import re
import sys
import sysconfig
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from motrix_workbench.errors import InputError, summary, unknown

_NOT_USERS = ("<", sysconfig.get_path("stdlib"), f"{Path(__file__).parent}{os.sep}")
_entry_files: set[str | None] = set()  # of the entry points that were loaded
_imported: dict[Path, list[Path]] = {}  # the user's other files that each file has imported


class PluginError(InputError):
    """A user's file raised while it loaded. Its `__cause__` has the traceback."""


def source_file(spec: str) -> Path | None:
    """The file behind a name, if it has one."""
    file, _, _ = spec.rpartition(":")
    return Path(file) if file.endswith(".py") else Path(spec) if Path(spec).suffix else None


def split_options(spec: str) -> tuple[str, dict[str, str]]:
    """The name and the options of `NAME[,OPTION=VALUE]...`."""
    name, *options = re.split(r",\s*(?=\w+=)", spec)
    return name, dict(option.split("=", 1) for option in options)


def files_behind(spec: str) -> list[Path]:
    """The Python file that a name has loaded, and those of the user's that this imported."""
    names = (spec, spec.partition(":")[2])  # a bridge's name has a prefix
    files = [file for file in map(source_file, names) if file and file.is_file()]
    return [*files, *(other for file in files for other in _imported.get(file, []))]


def is_users(file: str) -> bool:
    """Whether a source file is the user's own, and not ours, Python's or a library's."""
    if file in _entry_files:
        return True
    return not file.startswith(_NOT_USERS) and f"-packages{os.sep}" not in file


def installed(kind: str) -> list[str]:
    return sorted(entry_points(group=f"motrix_workbench.{kind}s").names)


def resolve(kind: str, spec: str, built_in: Mapping[str, Any]) -> Any:
    """What `spec` names: a built-in `kind`, an object in a file, or an entry point."""
    if spec in built_in:
        return built_in[spec]
    if spec.endswith(".py"):
        raise InputError(f"name the {kind} in {spec} too, as {spec}:Name")
    file, _, name = spec.rpartition(":")
    if file.endswith(".py"):
        module = _run(Path(file))
        if not hasattr(module, name):
            defined = [
                k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__
            ]
            raise unknown(f"name in {file}", name, defined)
        return getattr(module, name)
    for entry in entry_points(group=f"motrix_workbench.{kind}s", name=spec):
        loaded = entry.load()
        if not entry.module.startswith(f"{__package__}."):
            _entry_files.add(sys.modules[entry.module].__file__)
        return loaded
    raise unknown(kind, spec, [*built_in, *installed(kind), "file.py:Name"])


def _run(path: Path) -> ModuleType:
    """From the source each time: cached bytecode would miss an edit within the same second."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    module = ModuleType(f"motrix_workbench_user_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # as for a script, its neighbours can be imported
    known = set(sys.modules)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise PluginError(f"{path} failed to load: {summary(error)}") from error
    new = [getattr(sys.modules.get(name), "__file__", None) for name in set(sys.modules) - known]
    _imported.setdefault(path, []).extend(
        Path(f) for f in new if isinstance(f, str) and is_users(f)
    )
    return module


class FileWatch:
    """Tells which of some names have had their file saved."""

    def __init__(self, specs: Iterable[str], period: float = 0.25):
        self._period, self._next_look = period, 0.0
        self._files: dict[str, Path] = {}
        self._reported = self._seen = self._stamps()
        self.add(specs)

    def add(self, specs: Iterable[str]) -> None:
        self._files = self._files | {spec: file for spec in specs if (file := source_file(spec))}
        self._reported = self._stamps() | self._reported

    def changed(self) -> list[str]:
        if time.monotonic() < self._next_look:
            return []
        self._next_look = time.monotonic() + self._period
        earlier, self._seen = self._seen, self._stamps()
        # The same twice running, so that a file is not read while it is being written.
        settled = {spec: stamp for spec, stamp in self._seen.items() if stamp == earlier.get(spec)}
        changed = [spec for spec, stamp in settled.items() if stamp != self._reported.get(spec)]
        self._reported = self._reported | settled
        return changed

    def _stamps(self) -> dict[str, tuple[int, int]]:
        stamps = {}
        for spec, file in self._files.items():
            with suppress(OSError):  # some editors save by deleting and renaming
                status = file.stat()
                stamps[spec] = status.st_mtime_ns, status.st_size
        return stamps
