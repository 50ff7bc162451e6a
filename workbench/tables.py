"""Columns of numbers from a CSV file, as people and spreadsheets save it."""

import csv
import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from motrix_workbench import files
from motrix_workbench.controllers.arrays import Array
from motrix_workbench.errors import InputError

_COMMENT = re.compile(r"#(?![A-Z])")  # but #N/A and #REF! are a spreadsheet's errors
_HEADING = re.compile(r"[\s#%]*(.*?)\s*(?:[\[(]([^\[(]*[^\d\[(][^\[(]*)[\])])?\s*", re.DOTALL)
_BLANKS = {"", "-", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"}
_TITLE_LINES = 50
_LONGEST_LINE = 2**17
_ROWS_AT_ONCE = 4096


class Heading(NamedTuple):
    name: str
    unit: str | None  # from `name [unit]` or `name (unit)`, in lower case


class Table:
    """Its header is the first line with the best `score`, so a title may stand above it.

    `headings` is empty if no line scores.
    """

    def __init__(self, path: Path, max_bytes: int, score: Callable[[list[Heading]], float]):
        self.path, self._max_bytes = path, max_bytes
        with self._open() as file:
            lines = [file.readline(_LONGEST_LINE) for _ in range(_TITLE_LINES)]
            readings = [
                (number, delimiter, _headings(line, delimiter))
                for number, line in enumerate(lines)
                for delimiter in ",;\t|"
            ]
        self._header, self._delimiter, headings = max(readings, key=lambda each: score(each[2]))
        self.headings = headings if score(headings) else []

    def read(
        self, columns: Sequence[int], *, blanks: bool = False, dates: int | None = None
    ) -> tuple[Array, Array]:
        """Those columns, (rows, columns), and the number of each row's line.

        Args:
            blanks: An empty cell, or one such as N/A, is NaN instead of an error.
            dates: A column that may hold ISO dates, which become seconds since 1970.
        """
        values: list[Array] = [np.empty((0, len(columns)))]
        lines: list[Array] = [np.empty(0, int)]
        with self._open() as file:
            rows = self._rows(file, columns, blanks)
            while chunk := list(itertools.islice(rows, _ROWS_AT_ONCE)):
                numbers, cells = zip(*chunk, strict=True)
                values.append(self._numbers(cells, numbers, columns, blanks, dates))
                lines.append(np.array(numbers))
        return np.concatenate(values), np.concatenate(lines)

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        try:
            with files.open_text(self.path, self._max_bytes) as file:
                yield file
        except csv.Error as error:
            raise InputError(f"{self.path}: {error}") from None

    def _rows(
        self, file: TextIO, columns: Sequence[int], blanks: bool
    ) -> Iterator[tuple[int, list[str]]]:
        for _ in range(self._header):
            file.readline(_LONGEST_LINE)
        reader = csv.reader(file, delimiter=self._delimiter, skipinitialspace=True)
        width, needed = len(next(reader)), max(columns) + 1
        for row in reader:
            line = self._header + reader.line_num
            if not any(row) or _COMMENT.match(row[0]):
                continue
            if "".join(row[width:]).strip():
                raise InputError(f"{self.path}, line {line} has more cells than the header")
            if len(row) < needed:
                if blanks and row[-1]:  # a logger was stopped, perhaps within a number
                    row.pop()
                row += [""] * (needed - len(row))
            yield line, [row[column] for column in columns]

    def _numbers(
        self,
        cells: Sequence[list[str]],
        lines: Sequence[int],
        columns: Sequence[int],
        blanks: bool,
        dates: int | None,
    ) -> Array:
        try:
            values = np.array(cells, float)
        except ValueError:
            values = np.full((len(cells), len(columns)), np.nan)
        for row, place in np.argwhere(~np.isfinite(values)).tolist():
            cell, column = cells[row][place], columns[place]
            value = _number(cell, self._delimiter)
            if column == dates and math.isnan(value):
                value = _date(cell)
            if not (math.isfinite(value) or (blanks and cell.strip().lower() in _BLANKS)):
                where = f"{self.path}, line {lines[row]}, {self.headings[column].name}"
                raise InputError(f"{where}: {cell!r} is not a number")
            values[row, place] = value
        return values


def _headings(line: str, delimiter: str) -> list[Heading]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    parts = [_HEADING.fullmatch(cell[:200]).groups() for cell in cells]  # type: ignore[union-attr]
    return [Heading(name, unit and unit.strip().lower()) for name, unit in parts]


def _number(cell: str, delimiter: str) -> float:
    text = cell.replace("−", "-")
    try:
        return float(text if delimiter == "," else text.replace(",", "."))
    except ValueError:
        return math.nan


def _date(cell: str) -> float:
    try:
        moment = datetime.fromisoformat(cell.strip())
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
