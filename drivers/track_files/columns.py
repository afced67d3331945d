"""Finds t, id, x and y among a table's columns, and turns their cells into seconds and metres."""

import math
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Flags, Floats, Record, layout
from trodden.runtime.errors import TroddenError

Cells: TypeAlias = list[str] | NDArray[Any]  # text, or numbers

COLUMNS = ("t", "id", "x", "y")
ANYONE = "*"  # in a column's name, where each person has columns of their own
LIMITS = {"t": 1e11, "x": 1e8, "y": 1e8}  # s and m; a Unix time in milliseconds is beyond
HIDDEN = frozenset({"0", "0.0", "0,0", "false"})  # in the column `seen`
MISSING = frozenset({"", "nan", "na", "n/a"})


class TableRow(Record):  # type: ignore[misc]
    """A row of a table, as it was read."""


ROW = layout(
    TableRow,
    [
        ("t", "<f8"),
        ("id", "<i8"),
        ("x", "<f8"),
        ("y", "<f8"),
        ("seen", "?"),
        ("unsure", "?"),  # it has a `confidence`, so it is a tracker's report, and may be no person
    ],
)


@dataclass(frozen=True)
class TableOptions:
    """How to read a table whose columns or units are not Trodden's."""

    columns: tuple[str, ...] | None = None  # of t, id, x and y: names, or numbers from 1
    t_scale: float | None = None
    xy_scale: float | None = None
    zone: tzinfo = UTC  # of dates that name none

    def __post_init__(self) -> None:
        for option, scale in ("--t-scale", self.t_scale), ("--xy-scale", self.xy_scale):
            if scale is not None and not 0 < scale < math.inf:
                raise TroddenError(f"{option} is {scale:g}; give a number above 0, such as 0.001")
        wanted = self.wanted
        if len(wanted) != len(COLUMNS) or len(set(wanted) - {"", "0"}) != len(COLUMNS):
            raise TroddenError(
                f"--columns is {','.join(wanted)!r}; give four different columns as T,ID,X,Y, "
                "by name or by number from 1"
            )
        if wanted[1] == ANYONE and any(name.count(ANYONE) != 1 for name in wanted[2:]):
            raise TroddenError("with * for ID in --columns, put one * in X and one in Y as well")

    @property
    def wanted(self) -> list[str]:
        return [plain_name(name) for name in (COLUMNS if self.columns is None else self.columns)]

    @property
    def is_by_number(self) -> bool:
        return all(map(_is_number, self.wanted))


class Places(NamedTuple):
    """Where the columns are, counted from 0."""

    t: int
    id: int | str  # text is the id itself, of the one person whom x and y are for
    x: int
    y: int


def plain_name(heading: str) -> str:
    return re.sub(r"[(\[][ms][)\]]$", "", heading.strip().lower()).rstrip()


def locate(headings: Sequence[str], options: TableOptions) -> list[Places]:
    """Nothing if a column is lacking. Several if each person has columns of their own."""
    names = [plain_name(heading) for heading in headings]
    places = {name: place for place, name in enumerate(names)}
    places |= {n: int(n) - 1 for n in options.wanted if _is_number(n) and int(n) <= len(names)}
    t, person, x, y = options.wanted
    if person != ANYONE:
        found = [places[name] for name in (t, person, x, y) if name in places]
        return [Places(*found)] if len(set(found)) == len(COLUMNS) else []
    pattern = re.compile("(.+)".join(map(re.escape, x.split(ANYONE))))
    return [
        Places(places[t], headings[place].strip()[match.start(1) : match.end(1)], place, places[y_])
        for place, name in enumerate(names)
        if t in places
        and (match := pattern.fullmatch(name))
        and (y_ := y.replace(ANYONE, match[1])) in places
    ]


class RowParser:
    """Makes ROW rows, whose `id` is an index into `ids`. Errors begin with `where` and a number."""

    def __init__(
        self, where: str, headings: Sequence[str], options: TableOptions, decimal_commas: bool
    ) -> None:
        self._where, self._options, self._decimal_commas = where, options, decimal_commas
        self._names = [plain_name(heading) for heading in headings]
        self._places = locate(headings, options)
        self._codes: dict[Hashable, int] = {}
        self._dated: bool | None = None

    @property
    def ids(self) -> list[Hashable]:
        return list(self._codes)

    def error(self, number: int, text: str) -> TroddenError:
        return TroddenError(f"{self._where} {number}: {text}")

    def require_distinct_names(self, number: int) -> None:
        for name in (*self._options.wanted, "seen"):
            if not _is_number(name) and self._names.count(name) > 1:
                raise self.error(number, f"two columns are called {name}; rename one")

    def parse(self, numbers: Sequence[int], column: Callable[[int], Cells]) -> NDArray[TableRow]:
        """`column` gives the cells at a place, of the rows that have these `numbers`."""
        rows = np.zeros(len(numbers), ROW)
        rows["t"] = self._times(column(self._places[0].t), numbers)
        rows["seen"] = _seen(column(self._names.index("seen"))) if "seen" in self._names else True
        rows["unsure"] = "confidence" in self._names
        return np.concatenate([self._place(rows, numbers, column, at) for at in self._places])

    def _place(
        self,
        rows: NDArray[TableRow],
        numbers: Sequence[int],
        column: Callable[[int], Cells],
        at: Places,
    ) -> NDArray[TableRow]:
        x, y = column(at.x), column(at.y)
        kept = np.ones(len(rows), bool)
        if self._options.columns:  # motion capture writes a row for someone whom it has lost
            kept = ~(_missing(x) & _missing(y))
        for name, cells in ("x", x), ("y", y):
            rows[name] = self._numbers(cells) * (self._options.xy_scale or 1)
            self._require_in_range(name, np.where(kept, rows[name], 0), cells, numbers)
        ids = [at.id] * len(rows) if isinstance(at.id, str) else _ids(column(at.id))
        if "" in ids:
            raise self.error(numbers[ids.index("")], "id is empty; fill it in or remove the row")
        rows["id"] = [self._codes.setdefault(name, len(self._codes)) for name in ids]
        return rows[kept]

    def _times(self, cells: Cells, numbers: Sequence[int]) -> Floats:
        if self._dated is None:
            self._dated = isinstance(cells, list) and bool(np.isnan(self._numbers(cells[:1])).any())
        if self._dated:
            times = np.fromiter(map(self._date, cells, numbers), np.float64, len(cells))
        else:
            times = self._numbers(cells) * (self._options.t_scale or 1)
        self._require_in_range("t", times, cells, numbers)
        if self._dated and self._options.t_scale not in (None, 1):
            raise self.error(numbers[0], "t is a date, which cannot be scaled; leave out --t-scale")
        return times

    def _numbers(self, cells: Cells) -> Floats:
        if not isinstance(cells, list):
            return cells.astype(np.float64)
        plain = [cell.replace(",", ".") for cell in cells] if self._decimal_commas else cells
        return np.fromiter(map(as_number, plain), np.float64, len(plain))

    def _date(self, cell: str, number: int) -> float:
        moment = as_date(cell)
        if moment is None or moment.tzinfo:
            return moment.timestamp() if moment else math.nan
        earlier, later = (moment.replace(tzinfo=self._options.zone, fold=fold) for fold in (0, 1))
        if earlier.utcoffset() != later.utcoffset():
            raise self.error(
                number,
                f"t is {moment}, which is ambiguous since the clocks change in that hour; "
                "give the dates their zone, as in 2024-10-27T02:30:00+01:00",
            )
        return earlier.timestamp()

    def _require_in_range(
        self, name: str, values: Floats, cells: Cells, numbers: Sequence[int]
    ) -> None:
        for bad in np.flatnonzero(~(np.abs(values) < LIMITS[name]))[:1]:
            cell = str(cells[bad])
            if cell and plain_name(cell) in self._names:
                complaint = "the header comes again; keep joined files apart, as ids may clash"
                raise self.error(numbers[bad], complaint)
            raise self.error(numbers[bad], _complaint(name, cell, values[bad]))


def as_number(cell: str) -> float:
    try:
        return float(cell.replace("−", "-"))
    except ValueError:
        return math.nan


def as_date(cell: str) -> datetime | None:
    try:
        return datetime.fromisoformat(cell)
    except ValueError:
        return None


def _is_number(name: str) -> bool:
    return re.fullmatch("[1-9][0-9]{0,5}", name) is not None


def _missing(cells: Cells) -> Flags:
    if isinstance(cells, list):
        return np.array([cell.lower() in MISSING for cell in cells], bool)
    return np.asarray(np.isnan(cells))


def _seen(cells: Cells) -> Flags:
    if isinstance(cells, list):
        return np.array([cell.lower() not in HIDDEN for cell in cells], bool)
    return np.asarray(cells != 0)


def _ids(cells: Cells) -> Sequence[Hashable]:
    if isinstance(cells, list):
        return cells
    return ["" if math.isnan(number) else number for number in cells.tolist()]


def _complaint(name: str, cell: str, value: float) -> str:
    if not cell:
        return f"{name} is empty; fill it in or remove the row"
    shown = f"{name} is {cell[:40]!r}"
    if math.isfinite(value):
        if name == "t":
            return f"{shown}, as if in milliseconds or finer; make it seconds with --t-scale"
        return f"{shown}, which is too far away; make it metres with --xy-scale"
    if name == "t":
        return f"{shown}; give seconds throughout, or dates like 2024-03-01T09:30:00.5Z throughout"
    hint = ", with a decimal point if commas separate the columns" if "," in cell else ""
    return f"{shown}; give a plain number of metres{hint}"
