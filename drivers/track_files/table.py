"""Splits a track file into cells, however a person or a spreadsheet saved it."""

import csv
import math
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.drivers.formats import MCAP, ROS1, SQLITE, format_of, is_model
from trodden.drivers.text import TextFile
from trodden.drivers.track_files.columns import (
    ROW,
    Places,
    RowParser,
    TableOptions,
    TableRow,
    as_date,
    as_number,
    locate,
)
from trodden.runtime.errors import TroddenError

SEPARATORS = ",;\t| "
MAX_TITLE_LINES = 100
MAX_ROWS = 20_000_000
BATCH = 2_000  # rows held as text at once
SHOWN = 130  # characters of a line, in an error
NUMERIC = re.compile(r'\s*"?[-+]?\.?\d')  # how a row of data usually begins
JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
TRAJNET = re.compile(r'\s*\{\s*"(scene|track)"')


class Header(NamedTuple):
    line: int  # the last one above the rows
    separator: str
    names: list[str]  # empty text, if the file has no header


def read_table(text: TextFile, options: TableOptions) -> tuple[NDArray[TableRow], list[Hashable]]:
    """A ROW for each row of the file, and the ids that they refer to."""
    _require_text(text.path)
    lines = iter(text)
    top = _top_of(text.path, lines)
    header = _find_header(top, options)
    if header is None:
        raise TroddenError(f"{text.path}: {_no_header(top, options)}")
    parser = RowParser(f"{text.path}, line", header.names, options, header.separator != ",")
    parser.require_distinct_names(header.line)
    records = _records(chain(top[header.line :], lines), header, parser)
    parts, count = [np.empty(0, ROW)], 0
    while batch := list(islice(records, BATCH)):
        parts.append(_parse(parser, *zip(*batch, strict=True)))
        count += len(parts[-1])
        if max(count, batch[-1][0]) > MAX_ROWS:
            raise parser.error(batch[-1][0], f"the file has over {MAX_ROWS:,} rows; split it")
    return np.concatenate(parts), parser.ids


def is_table(text: TextFile, options: TableOptions) -> bool:
    """Whether it has the header, or mostly numbers where a CARMEN log has a message's name."""
    top = _top_of(text.path, text)
    numeric = [bool(NUMERIC.match(line)) for line in top if line.strip() and line[0] != "#"]
    if 2 * sum(numeric) > len(numeric):
        return True
    return _find_header(top, options) is not None


def _top_of(path: Path, lines: Iterable[str]) -> list[str]:
    top = list(islice(lines, MAX_TITLE_LINES))
    if TRAJNET.match(start := "".join(top)):
        raise TroddenError(
            f"{path} holds tracks as TrajNet++'s ndjson; make a CSV of it with "
            "`jq -r '.track // empty | [.f, .p, .x, .y] | @csv'`, and learn that with "
            "--columns 1,2,3,4 and --t-scale, the seconds to a frame"
        )
    if JSON.match(start) and _find_header(top, TableOptions()) is None:
        raise TroddenError(f"{path} is JSON; if it holds tracks, make a CSV of t, id, x and y")
    return top


def _require_text(path: Path) -> None:
    if path.is_dir() or format_of(path) in (ROS1, MCAP, SQLITE):
        if path.is_file() and is_model(path):
            raise TroddenError(f"{path} is a model; give a track file, of t, id, x and y")
        raise TroddenError(f"{path} is no track file; make one from a bag with `trodden track`")


def _find_header(top: list[str], options: TableOptions) -> Header | None:
    """The first line that names every column, or has values in them all, gives the separator."""
    for (index, line), separator in product(enumerate(top), SEPARATORS):
        cells = _split(line if options.is_by_number else line.lstrip("#"), separator)
        if not (places := locate(cells, options)):
            continue
        if not options.is_by_number:
            return Header(index + 1, separator, cells)
        if _count_values(cells, places[0]) == 3:
            return _header_above(top[:index], separator, places[0], len(cells))
    return None


def _header_above(lines: list[str], separator: str, places: Places, width: int) -> Header:
    """A row with one bad value is still a row, so that it is reported and not taken for a title."""
    while lines and _count_values(_split(lines[-1], separator), places) == 2:
        lines = lines[:-1]
    above = _split(lines[-1].lstrip("#"), separator) if lines else []
    return Header(len(lines), separator, above if len(above) == width else [""] * width)


def _split(line: str, separator: str) -> list[str]:
    text = line[: csv.field_size_limit()]
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])


def _count_values(cells: list[str], places: Places) -> int:
    """How many of t, x and y are numbers or dates."""
    found = [cells[place].strip() for place in (places.t, places.x, places.y) if place < len(cells)]
    return sum(math.isfinite(as_number(c.replace(",", "."))) or bool(as_date(c)) for c in found)


def _no_header(top: list[str], options: TableOptions) -> str:
    first = [" ".join(line.split())[:SHOWN] for line in top if line.strip()][:2]
    shown = first[:1] if first and NUMERIC.match(first[0]) else first
    start = f"it begins {' then '.join(map(repr, shown))}" if shown else "it is empty"
    t, person, x, y = options.columns or options.wanted
    lack = "has values in columns" if options.is_by_number else "is a header that names"
    return (
        f"{start}, and none of lines 1 to {MAX_TITLE_LINES} {lack} {t}, {person}, {x} and {y}; "
        "for a CSV in UTF-8, give --columns T,ID,X,Y by name or number, and --t-scale and "
        "--xy-scale unless it is in seconds and metres"
    )


def _records(
    lines: Iterable[str], header: Header, parser: RowParser
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not empty, as wide as the header, with its line number."""
    line, width = header.line, len(header.names)
    # Unless it is strict, the reader lets a stray quotation mark swallow the rows after it.
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            start, line = line + 1, header.line + reader.line_num
            if not "".join(cells).strip():
                continue
            if len(cells) == width:
                yield start, cells
            elif cells[0].startswith("# "):
                continue
            elif "".join(cells[width:]).strip():
                raise parser.error(
                    start,
                    f"{len(cells)} values in {width} columns; quote text that holds the "
                    "separator, and use decimal commas only with another separator",
                )
            else:
                yield start, (cells + [""] * width)[:width]
    except csv.Error as error:
        raise parser.error(line + 1, f"{error}; check its quotation marks") from None


def _parse(
    parser: RowParser, lines: Sequence[int], records: Sequence[list[str]]
) -> NDArray[TableRow]:
    return parser.parse(lines, lambda place: [cells[place].strip() for cells in records])
