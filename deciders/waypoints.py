"""Timed waypoints from a CSV file."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from motrix_workbench import files
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.envs.spaces import QUAT, XYZ
from motrix_workbench.errors import InputError

MAX_BYTES = 64 * 2**20
_UNITS = {"time": "s", **dict.fromkeys(XYZ, "m"), **dict.fromkeys((*QUAT, "grip"), "")}
_COMMENT = re.compile(r"#(?![A-Z])")  # but #N/A and #REF! are a spreadsheet's errors
_ALIASES = {"t": "time"}
_HEADING = re.compile(r"\s*(.*?)\s*(?:[\[(](.*)[\])])?\s*", re.DOTALL)


@dataclass(frozen=True)
class Waypoints:
    time: Array  # (rows,), rising
    pos: Array
    quat_xyzw: Array | None
    grip: Array | None  # (rows, 1) openings


def read_waypoints(path: Path) -> Waypoints:
    """Columns `time, x, y, z`, and optionally `qx, qy, qz, qw` and `grip`, in any order."""
    lines = files.read_text(path, MAX_BYTES).splitlines()
    start, delimiter, columns = _find_header(path, lines)
    table, numbers = [], []
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    width = len(next(csv.reader([lines[start]], delimiter=delimiter)))
    try:
        for row in reader:
            where = f"{path}, line {start + 1 + reader.line_num}"
            if not "".join(row).strip() or _COMMENT.match(row[0]):
                continue
            if "".join(row[width:]).strip():
                raise InputError(f"{where} has more cells than the header")
            cells = dict(enumerate(row))
            table.append(
                [
                    _number(cells.get(i, ""), delimiter, f"{where}, {name}")
                    for name, i in columns.items()
                ]
            )
            numbers.append(where)
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from None
    if not table:
        raise InputError(f"{path} has no waypoints")

    values = dict(zip(columns, np.array(table).T, strict=True))

    def require(good: Array, fault: str) -> None:
        if not good.all():
            raise InputError(f"{numbers[good.argmin()]}: {fault}")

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


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, dict[str, int]]:
    """The first line that names x, y and z; a title may stand above it."""
    for number, line in enumerate(lines[:50]):
        for delimiter in ",;\t|":
            cells = next(
                csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []
            )
            parsed = [_HEADING.fullmatch(cell.lower()).groups() for cell in cells]  # type: ignore[union-attr]
            headings = [(_ALIASES.get(name, name), unit) for name, unit in parsed]
            if set(XYZ) <= {name for name, _ in headings}:
                return number, delimiter, _columns(path, headings)
    raise InputError(f"{path} has no header; it needs the columns time, x, y and z")


def _columns(path: Path, headings: list[tuple[str, str | None]]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, (name, unit) in enumerate(headings):
        if name in columns:
            raise InputError(f"{path} has the column {name} twice")
        if name in _UNITS:
            if unit and unit != _UNITS[name]:
                raise InputError(
                    f"{path}: {name} must be in {_UNITS[name] or 'no unit'}, not {unit}"
                )
            columns[name] = index
        elif name not in (
            "",
            "note",
            "comment",
        ):  # a misspelt column must not be dropped in silence
            raise InputError(
                f"{path} has the unknown column {name!r}; choose from: {', '.join(_UNITS)}, note"
            )
    needed = ["time", *(QUAT if columns.keys() & set(QUAT) else ())]
    if missing := [name for name in needed if name not in columns]:
        raise InputError(f"{path} lacks the column {', '.join(missing)}")
    return columns


def _number(cell: str, delimiter: str, where: str) -> float:
    text = cell.strip().replace("−", "-")
    try:
        value = float(text if delimiter == "," else text.replace(",", "."))
    except ValueError:
        value = np.nan
    if not np.isfinite(value):
        raise InputError(f"{where}: {cell!r} is not a number")
    return value
