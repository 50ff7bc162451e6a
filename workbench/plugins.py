"""Users' own code, named as `file.py:Name` or by an entry point."""

import sys
import traceback
from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from motrix_workbench.errors import InputError, unknown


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
        summary = traceback.format_exception_only(error)[-1].strip()
        raise PluginError(f"{path} failed to load: {summary}") from error
    return module
