"""Timed waypoints from a CSV file."""

import difflib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.spaces import QUAT, XYZ
from motrix_workbench.errors import InputError
from motrix_workbench.tables import Heading, Table

MAX_BYTES = 64 * 2**20
_UNITS = {"time": "s", **dict.fromkeys(XYZ, "m"), **dict.fromkeys((*QUAT, "grip"), "")}
_ALIASES = {"t": "time", "gripper": "grip"}


@dataclass(frozen=True)
class Waypoints:
    time: Array  # (rows,), rising
    pos: Array
    quat_xyzw: Array | None
    grip: Array | None  # (rows, 1) openings


def read_waypoints(path: Path) -> Waypoints:
    """Columns `time, x, y, z`, and optionally `qx, qy, qz, qw` and `grip`, in any order."""
    table = Table(path, MAX_BYTES, lambda headings: len(_UNITS.keys() & set(map(_name, headings))))
    if not table.headings:
        raise InputError(f"{path} has no header; it needs the columns time, x, y and z")
    columns = _columns(path, table.headings)
    rows, lines = table.read(list(columns.values()))
    if not len(rows):
        raise InputError(f"{path} has no waypoints")
    values = dict(zip(columns, rows.T, strict=True))

    def require(good: Array, fault: str) -> None:
        if not good.all():
            raise InputError(f"{path}, line {lines[good.argmin()]}: {fault}")

    require(np.diff(values["time"], prepend=-1e-12) > 0, "times must rise, from 0 or later")
    quat = grip = None
    if "qw" in values:
        quat = np.stack([values[name] for name in QUAT], axis=1)
        length = np.linalg.norm(quat, axis=1)
        require(np.abs(length - 1) < 0.05, "the quaternion's length is not 1")
        quat = quat / length[:, None]
    if "grip" in values:
        grip = values["grip"][:, None]
        require((values["grip"] >= 0) & (values["grip"] <= 1), "grip must be from 0 to 1")
    pos = np.stack([values[name] for name in XYZ], axis=1)
    require(np.abs(pos).max(axis=1) < 50, "positions must be in metres")
    return Waypoints(values["time"], pos, quat, grip)


def _name(heading: Heading) -> str:
    name = heading.name.lower()
    return _ALIASES.get(name, name)


def _columns(path: Path, headings: list[Heading]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, heading in enumerate(headings):
        name, unit = _name(heading), heading.unit
        if name in columns:
            raise InputError(f"{path} has the column {name} twice")
        if name in _UNITS:
            if unit and unit != _UNITS[name]:
                raise InputError(
                    f"{path}: {name} must be in {_UNITS[name] or 'no unit'}, not {unit}"
                )
            columns[name] = index
    others = [name for name in map(_name, headings) if name and name not in _UNITS]
    needed = ["time", *XYZ, *(QUAT if columns.keys() & set(QUAT) else ())]
    if missing := [name for name in needed if name not in columns]:
        unused = f"; it has {', '.join(map(repr, others[:10]))}" if others else ""
        raise InputError(f"{path} lacks the column {', '.join(missing)}{unused}")
    # Ignored, a slip such as "grp" would leave the gripper open, and nothing would say why.
    if "grip" not in columns and (slips := difflib.get_close_matches("grip", others, 1, 0.85)):
        raise InputError(f"{path} has the unknown column {slips[0]!r}; did you mean grip?")
    return columns
