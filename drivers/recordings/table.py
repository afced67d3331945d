"""Reads the columns of a track file, however a person or a spreadsheet saved it."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, tzinfo
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.drivers.recordings.text import TextFile
from trodden.motion.records import Floats, Record, layout
from trodden.runtime.errors import TroddenError

COLUMNS = ("t", "id", "x", "y")
SEPARATORS = ",;\t| "
MAX_TITLE_LINES = 100
MAX_ROWS = 20_000_000
BATCH = 2_000  # rows held as text at once
LIMITS = {"t": 1e11, "x": 1e8, "y": 1e8}  # s and m; a Unix time in milliseconds is beyond
HIDDEN = frozenset({"0", "0.0", "0,0", "false"})  # in the column `seen`


class Row(Record):  # type: ignore[misc]
    """A line of a track file, as it was read."""


ROW = layout(Row, [("t", "<f8"), ("id", "<i8"), ("x", "<f8"), ("y", "<f8"), ("seen", "?")])


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def find_header(lines: Iterable[str]) -> Header | None:
    """Take lines up to the first that names every column. That line gives the separator."""
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES), 1):
        text = line[: csv.field_size_limit()].lstrip("#")
        for separator in SEPARATORS:
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            names = [re.sub(r"\s*[(\[][ms][)\]]$", "", cell.strip().lower()) for cell in cells]
            if set(COLUMNS) <= set(names):
                return Header(number, separator, names)
    return None


class Table:
    """`rows` is a ROW for each row of the file, whose `id` is an index into `ids`."""

    def __init__(self, text: TextFile, zone: tzinfo) -> None:
        self._path, self._zone = text.path, zone
        self._codes: dict[str, int] = {}
        self._dated: bool | None = None
        lines = iter(text)
        self._header = self._checked(find_header(lines))
        self._places = {name: place for place, name in enumerate(self._header.names)}
        records, parts = self._records(lines), [np.empty(0, ROW)]
        while batch := list(islice(records, BATCH)):
            parts.append(self._convert(*zip(*batch, strict=True)))
            if batch[-1][0] > MAX_ROWS:
                raise self._error(MAX_ROWS, "the file is too long; split it")
        self.rows: NDArray[Row] = np.concatenate(parts)
        self.ids = list(self._codes)

    def _checked(self, header: Header | None) -> Header:
        if header is None:
            raise TroddenError(
                f"{self._path}: none of lines 1 to {MAX_TITLE_LINES} is a header that names "
                "t, id, x and y; add one, and save the file as CSV in UTF-8"
            )
        for name in (*COLUMNS, "seen"):
            if header.names.count(name) > 1:
                raise self._error(header.line, f"two columns are called {name}; rename one")
        return header

    def _records(self, lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that is not empty, as wide as the header, with its line number."""
        line, width = self._header.line, len(self._header.names)
        # Unless it is strict, the reader lets a stray quotation mark swallow the rows after it.
        reader = csv.reader(
            lines, delimiter=self._header.separator, skipinitialspace=True, strict=True
        )
        try:
            for cells in reader:
                start, line = line + 1, self._header.line + reader.line_num
                if not "".join(cells).strip():
                    continue
                if len(cells) == width:
                    yield start, cells
                elif not cells[0].startswith("# "):
                    yield start, self._fitted(start, cells)
        except csv.Error as error:
            raise self._error(line + 1, f"{error}; check its quotation marks") from None

    def _fitted(self, line: int, cells: list[str]) -> list[str]:
        width = len(self._header.names)
        if "".join(cells[width:]).strip():
            raise self._error(
                line,
                f"{len(cells)} values under {width} headings; quote text that holds the "
                "separator, and use decimal commas only with another separator",
            )
        return (cells + [""] * width)[:width]

    def _convert(self, lines: Sequence[int], records: Sequence[list[str]]) -> NDArray[Row]:
        def column(name: str) -> list[str]:
            place = self._places[name]
            return [cells[place].strip() for cells in records]

        rows, ids = np.empty(len(lines), ROW), column("id")
        for name in LIMITS:
            rows[name] = self._numbers(name, column(name), lines)
        if "" in ids:
            raise self._error(lines[ids.index("")], "id is empty; fill it in or remove the row")
        rows["id"] = [self._codes.setdefault(name, len(self._codes)) for name in ids]
        rows["seen"] = True
        if "seen" in self._places:
            rows["seen"] = [cell.lower() not in HIDDEN for cell in column("seen")]
        return rows

    def _numbers(self, name: str, cells: list[str], lines: Sequence[int]) -> Floats:
        plain = cells if self._header.separator == "," else [x.replace(",", ".") for x in cells]
        if name == "t" and self._dated is None:
            self._dated = math.isnan(_number(plain[0]))
        parse = self._date if name == "t" and self._dated else _number
        values = np.fromiter(map(parse, plain), np.float64, len(plain))
        for bad in np.flatnonzero(~(np.abs(values) < LIMITS[name]))[:1]:
            raise self._error(lines[bad], _complaint(name, cells[bad], values[bad]))
        return values

    def _date(self, cell: str) -> float:
        try:
            moment = datetime.fromisoformat(cell)
            return moment.replace(tzinfo=moment.tzinfo or self._zone).timestamp()
        except ValueError:
            return math.nan

    def _error(self, line: int, text: str) -> TroddenError:
        return TroddenError(f"{self._path}, line {line}: {text}")


def _number(cell: str) -> float:
    try:
        return float(cell.replace("−", "-"))
    except ValueError:
        return math.nan


def _complaint(name: str, cell: str, value: float) -> str:
    if not cell:
        return f"{name} is empty; fill it in or remove the row"
    if cell.lower() == name:
        return "the header comes again; keep joined files apart, as their ids may clash"
    shown = f"{name} is {cell[:40]!r}"
    if math.isfinite(value):
        if name == "t":
            return f"{shown}, which must be milliseconds or finer; convert it to seconds"
        return f"{shown}, which is too far away; give metres"
    if name == "t":
        return f"{shown}; give seconds throughout, or dates like 2024-03-01T09:30:00.5Z throughout"
    hint = ", with a decimal point if commas separate the columns" if "," in cell else ""
    return f"{shown}; give a plain number of metres{hint}"
