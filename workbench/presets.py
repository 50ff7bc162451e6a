"""Settings, the controller, pad bindings, named poses and cameras in a TOML file."""

import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from motrix_workbench import files
from motrix_workbench.errors import InputError, unknown
from motrix_workbench.robots.camera import Camera
from motrix_workbench.settings import Settings, Value

VERSION = 1
_RETIRED = {"mpc.budget"}  # settings that release 0.1.0 saved, and that no longer exist


@dataclass(frozen=True)
class Preset:
    """Its names and values are checked by whoever takes them."""

    path: Path
    settings: dict[str, Value]
    pad: dict[str, str]
    controller: str | None
    cameras: tuple[Camera, ...]
    poses: dict[str, str]


def load(path: Path) -> Preset:
    try:
        document = tomllib.loads(files.read_text(path, 2**20))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    if (version := document.pop("version", VERSION)) != VERSION:
        raise InputError(f"{path} has version {version!r}; this workbench reads version {VERSION}")
    pad = document.pop("pad", {})
    if not isinstance(pad, dict):
        raise InputError(f"{path}: pad must be a table of bindings")
    controller = document.pop("controller", None)
    if not isinstance(controller, str | None):
        raise InputError(f'{path}: controller must be a name, such as "osc"')
    poses = document.pop("poses", {})
    if not isinstance(poses, dict) or not all(isinstance(place, str) for place in poses.values()):
        raise InputError(f'{path}: poses must be a table of places, such as up = "0.4 0 0.5"')
    cameras = _cameras(path, document.pop("cameras", {}))
    settings = {name: value for name, value in _flatten(document) if name not in _RETIRED}
    return Preset(path, settings, pad, controller, cameras, poses)


def _cameras(path: Path, tables: Any) -> tuple[Camera, ...]:
    try:
        named = msgspec.convert(tables, dict[str, dict[str, Any]]).items()
        for key in (key for _, table in named for key in table):
            if key not in Camera.__dataclass_fields__:
                raise unknown("key", key, Camera.__dataclass_fields__)
        return tuple(msgspec.convert(table | {"name": name}, Camera) for name, table in named)
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(f"{path}: in cameras: {error}") from None


def save(
    settings: Settings,
    pad: dict[str, str],
    controller: str,
    poses: dict[str, str],
    cameras: Iterable[Camera] = (),
) -> Path:
    """Faults and changes to the plant are left out: nobody wants them at the next start."""
    import tomli_w

    document: dict[str, Any] = {"version": VERSION, "controller": controller}
    for name, value in settings.values().items():
        *tables, key = name.split(".")
        if tables[0] not in ("faults", "plant"):
            table = document
            for part in tables:
                table = table.setdefault(part, {})
            table[key] = value
    for camera in cameras:
        given = {key: value for key, value in vars(camera).items() if value is not None}
        document.setdefault("cameras", {})[given.pop("name")] = given
    path = files.unused_name("preset", ".toml")
    with files.create(path) as file:
        tomli_w.dump(document | {"pad": pad, "poses": poses}, file)
    return path


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
