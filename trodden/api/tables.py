"""Takes tracks in whatever form a notebook has them, by the rules of a track file."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.api.options import as_path, plain_number
from trodden.drivers.text import TextFile
from trodden.drivers.track_files.columns import (
    COLUMNS,
    Cells,
    RowParser,
    TableOptions,
    TableRow,
    as_number,
    locate,
    plain_name,
)
from trodden.drivers.track_files.stretches import one_row_per_moment
from trodden.drivers.track_files.table import read_table
from trodden.drivers.track_files.track_file import TrackFile, TrackSet
from trodden.motion.records import Floats
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.queries import MAX_ROWS

HISTORY = "the history"
NO_VALUE = frozenset({"None", "nan", "NaT", "<NA>"})  # how objects that mark a gap print


def open_tracks(given: object, options: TableOptions, name: str = "the table") -> TrackSet:
    if path := as_path(given):
        return TrackFile(path, options)
    parser, rows = _parse(name, *_columns_of(given, COLUMNS, name), options)
    return TrackSet(name, rows, parser.ids, options)


def detections_in(given: object, name: str) -> Floats:
    """Rows of t, x, y, sigma and score. The last two are NaN where the table gives none."""
    headings, columns = _columns_of(given, ("t", "x", "y"), name)
    named = dict(zip(map(plain_name, headings), columns, strict=True))
    named["id"] = np.arange(np.size(columns[0]) if columns else 0)
    parser, rows = _parse(name, list(named), list(named.values()), TableOptions(COLUMNS))
    rows = rows[rows["seen"]]
    stated = np.full((len(rows), 2), np.nan)
    for k, (column, most) in enumerate({"sigma": 100, "score": 1}.items()):
        if column in named:
            values = np.array([as_number(str(cell)) for cell in np.asarray(named[column])])
            if len(values) != len(named["id"]) or ((values < 0) | (values > most)).any():
                raise TroddenError(f"{name} needs a {column} from 0 to {most} in each row, or none")
            stated[:, k] = values[np.array(parser.ids, int)[rows["id"]]]
    return np.column_stack([rows["t"], rows["x"], rows["y"], stated])


def last_stretch(history: object, options: TableOptions) -> tuple[Floats, list[str]]:
    """The rows of t, x, y that one person's forecast starts from, and what to warn of."""
    rows = _sightings(history, options)
    [(_, stretch)] = TrackSet(HISTORY, rows, [0], options).histories()
    cut = f"a gap or a jump comes before t = {stretch[0, 0]:.15g}, so earlier rows are not used"
    return stretch, [cut] if len(stretch) < len(rows) else []


def whole_walk(history: object, options: TableOptions) -> Floats:
    """One person's rows of t, x, y, however unlikely."""
    rows = _sightings(history, options)[-MAX_ROWS:]
    return np.column_stack([rows["t"], rows["x"], rows["y"]])


def _sightings(history: object, options: TableOptions) -> NDArray[TableRow]:
    if path := as_path(history):
        rows, ids = read_table(TextFile(path, lambda _: None), options)
    else:
        rows, ids = _rows_in_order(history, options)
    if len(ids) > 1:
        raise TroddenError(f"{HISTORY} has {len(ids):,} ids; give one person, or use predict_each")
    if not rows["seen"].any():
        raise TroddenError(f"{HISTORY} has no sighting; give at least one row of t, x, y")
    return one_row_per_moment(rows[rows["seen"]])


def _rows_in_order(
    history: object, options: TableOptions
) -> tuple[NDArray[TableRow], list[Hashable]]:
    headings, columns = _columns_of(history, ("t", "x", "y"), HISTORY)
    is_bare = "id" not in map(plain_name, headings)
    if is_bare:
        headings, columns = [*headings, "id"], [*columns, np.zeros(np.size(columns[0]), int)]
    parser, rows = _parse(HISTORY, headings, columns, options)
    periods = np.diff(rows["t"])
    # Two scanners may see a tracked person at one moment.
    wrong = np.flatnonzero(periods <= 0 if is_bare else periods < 0)
    if len(wrong) and len(parser.ids) == 1:
        before, after = rows["t"][wrong[0] : wrong[0] + 2]
        fault = "goes backwards" if after < before else "stands still"
        cause = f"time {fault}, from {before:.15g} to {after:.15g}"
        raise parser.error(wrong[0] + 1, f"{cause}; sort the rows so that times increase")
    return rows, parser.ids


def _parse(
    name: str, headings: list[str], columns: list[Any], options: TableOptions
) -> tuple[RowParser, NDArray[TableRow]]:
    if not locate(headings, options):
        lacking = [wanted for wanted in options.wanted if wanted not in map(plain_name, headings)]
        raise TroddenError(
            f"{name} has no column {' or '.join(lacking)}, only {', '.join(headings[:20])}; "
            "rename its columns, or choose them with `columns`"
        )
    parser, count = RowParser(f"{name}, row", headings, options, False), None

    def cells(place: int) -> Cells:
        column = np.asarray(columns[place])
        if column.ndim != 1 or count not in (None, len(column)):
            raise TroddenError(
                f"the columns of {name} differ in length, at {headings[place]}; "
                "give each one value for every row"
            )
        return _cells(column, _is_zoned(columns[place]))

    parser.require_distinct_names(0)
    count = len(cells(locate(headings, options)[0].t))
    return parser, parser.parse(range(count), cells)


def _columns_of(given: Any, unnamed: Sequence[str], name: str) -> tuple[list[str], list[Any]]:
    """Headings and columns. Those of plain rows are `unnamed`, and then numbers."""
    if hasattr(type(given), "collect"):
        raise TroddenError(f"{name} is a {type(given).__name__}; give what its collect() returns")
    if isinstance(given, Iterator):  # such as zip's
        given = list(given)
    if isinstance(given, list | tuple) and given and all(isinstance(r, Mapping) for r in given):
        given = {key: [row.get(key) for row in given] for key in given[0]}
    keys = given if isinstance(given, Mapping) else getattr(given, "columns", None)
    keys = getattr(given, "column_names", keys)  # pyarrow's `columns` are the data
    if isinstance(given, np.ndarray):
        keys = given.dtype.names
    if keys is not None and list(keys) != list(range(len(keys))):  # pandas numbers unnamed ones
        return [str(key) for key in keys], [given[key] for key in keys]
    rows = given if isinstance(given, np.ndarray) else np.array(given, object)
    if rows.shape == (0,):
        rows = rows.reshape(0, len(unnamed))
    width = rows.shape[1] if rows.ndim == 2 else 0
    if width < len(unnamed) or (width > len(unnamed) and "id" not in unnamed):
        raise TroddenError(
            f"{name} is a {type(given).__name__} of shape {rows.shape}; give rows of "
            f"{', '.join(unnamed)}, a DataFrame, a dict of columns or a path"
        )
    headings = [*unnamed, *map(str, range(len(unnamed) + 1, width + 1))]
    return headings, [column.tolist() if rows.dtype == object else column for column in rows.T]


def _is_zoned(column: object) -> bool:
    """Whether it holds polars' or pyarrow's dates with a zone, which NumPy gets in UTC."""
    polars, arrow = getattr(column, "dtype", None), getattr(column, "type", None)
    return bool(getattr(polars, "time_zone", None) or getattr(arrow, "tz", None))


def _cells(column: NDArray[Any], is_zoned: bool) -> Cells:
    if column.dtype.kind in "biuf":
        return column
    if column.dtype.kind == "m":
        return np.asarray(column / np.timedelta64(1, "s"))
    if column.dtype.kind == "M":
        column = np.datetime_as_string(column, timezone="UTC" if is_zoned else "naive")
    elif column.dtype.kind == "S":
        column = column.astype(str)
    return [_text(value) for value in column.tolist()]


def _text(value: object) -> str:
    if isinstance(value, timedelta | np.timedelta64):
        value = plain_number(value)
    return "" if not isinstance(value, str) and str(value) in NO_VALUE else str(value).strip()
