"""Timed waypoints from a CSV file."""

import csv
import difflib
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
_ALIASES = {"t": "time", "gripper": "grip"}
_HEADING = re.compile(r"\s*(.*?)\s*(?:[\[(](.*)[\])])?\s*", re.DOTALL)

Heading = tuple[str, str | None]  # a name, and its unit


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
    """The first line that names the most of our columns; a title may stand above it."""
    readings = [
        (number, delimiter, _headings(line, delimiter))
        for number, line in enumerate(lines[:50])
        for delimiter in ",;\t|"
    ]

    def known(reading: tuple[int, str, list[Heading]]) -> int:
        return len(_UNITS.keys() & {name for name, _unit in reading[2]})

    if not any(map(known, readings)):
        raise InputError(f"{path} has no header; it needs the columns time, x, y and z")
    number, delimiter, headings = max(readings, key=known)
    return number, delimiter, _columns(path, headings)


def _headings(line: str, delimiter: str) -> list[Heading]:
    cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
    parsed = [_HEADING.fullmatch(cell.lower()).groups() for cell in cells]  # type: ignore[union-attr]
    return [(_ALIASES.get(name, name), unit) for name, unit in parsed]


def _columns(path: Path, headings: list[Heading]) -> dict[str, int]:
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
    others = [name for name, _unit in headings if name and name not in _UNITS]
    needed = ["time", *XYZ, *(QUAT if columns.keys() & set(QUAT) else ())]
    if missing := [name for name in needed if name not in columns]:
        unused = f"; it has {', '.join(map(repr, others[:10]))}" if others else ""
        raise InputError(f"{path} lacks the column {', '.join(missing)}{unused}")
    # Ignored, a slip such as "grp" would leave the gripper open, and nothing would say why.
    if "grip" not in columns and (slips := difflib.get_close_matches("grip", others, 1, 0.85)):
        raise InputError(f"{path} has the unknown column {slips[0]!r}; did you mean grip?")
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
