"""Users' own code, named as `file.py:Name` or by an entry point."""

import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from motrix_workbench.errors import InputError, summary, unknown


class PluginError(InputError):
    """A user's file raised while it loaded. Its `__cause__` has the traceback."""


def source_file(spec: str) -> Path | None:
    """The file behind a name, if it has one."""
    file, _, _ = spec.rpartition(":")
    return Path(file) if file.endswith(".py") else Path(spec) if Path(spec).suffix else None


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
        return entry.load()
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
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise PluginError(f"{path} failed to load: {summary(error)}") from error
    return module


class FileWatch:
    """Tells which of some names have had their file saved."""

    def __init__(self, specs: Iterable[str], period: float = 0.25):
        self._files = {spec: file for spec in specs if (file := source_file(spec))}
        self._period, self._next_look = period, 0.0
        self._reported = self._seen = self._stamps()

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
