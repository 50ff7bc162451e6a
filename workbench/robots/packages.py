"""Where the files that a URDF names are."""

import os
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from motrix_workbench.errors import InputError, ModelError

_NEARBY = 3  # folders above a URDF in which its meshes may be, whatever its package is called


class Packages:
    """Finds ROS packages: those given, then those around the URDF, then those that ROS knows."""

    def __init__(self, urdf: Path, given: Mapping[str, Path | str]) -> None:
        self.urdf = urdf
        self.given = {name: Path(folder).expanduser().absolute() for name, folder in given.items()}
        for name, folder in self.given.items():
            if not folder.is_dir():
                raise InputError(f"the folder of package {name!r} does not exist: {folder}")
        self.folders = cache(lambda name: list(dict.fromkeys(self._folders(name))))

    def places(self, reference: str) -> list[Path]:
        """Where a file may be, the likeliest place first."""
        scheme, _, rest = reference.strip().replace("\\", "/").rpartition("://")
        nearby = self.urdf.parents[:_NEARBY]
        name, folders = "", list(nearby[:1])
        if scheme in ("package", "model"):
            name, _, rest = rest.lstrip("/").partition("/")
            folders = self.folders(name)
        places = [folder / file for file in (rest, unquote(rest)) for folder in folders]
        if name not in self.given:
            # A robot's folder is often copied out of its package: match the end of the path.
            parts = rest.strip("/").split("/")
            ends = (Path(*parts[start:]) for start in range(max(len(parts) - 1, 1)))
            places += [folder / end for end in ends for folder in nearby]
        return list(dict.fromkeys(places))

    def folder(self, name: str) -> Path:
        if not self.folders(name):
            raise ModelError(f"cannot find the package {name!r}; give --package {name}=DIR")
        return self.folders(name)[0]

    def _folders(self, name: str) -> Iterator[Path]:
        if name in self.given:
            yield self.given[name]
            return
        for parent in (*self.urdf.parents, *self.urdf.resolve().parents):
            if parent.name == name or _declares(parent, name):
                yield parent
            if (parent / name).is_dir():
                yield parent / name
        for root in _search_path("ROS_PACKAGE_PATH"):
            # A workspace holds packages, or repositories of them.
            nested = [root, root / name, *sorted(root.glob("*/")), *sorted(root.glob("*/*/"))]
            yield from (f for f in nested if (f.name == name and f.is_dir()) or _declares(f, name))
        shares = (prefix / "share" / name for prefix in _search_path("AMENT_PREFIX_PATH"))
        yield from filter(Path.is_dir, shares)


def _declares(folder: Path, name: str) -> bool:
    manifest = folder / "package.xml"
    return os.access(manifest, os.R_OK) and f"<name>{name}</name>".encode() in manifest.read_bytes()


def _search_path(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]
