"""Track files: puts the rows in order, and cuts each id into stretches that one person walked."""

from collections.abc import Iterator
from datetime import UTC, tzinfo
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trodden.drivers.recordings.table import Row, Table, find_header
from trodden.drivers.recordings.text import TextFile
from trodden.motion.records import POSITION, Floats, Ints, Position
from trodden.motion.traffic.survey import surveyed_areas
from trodden.motion.traffic.tiles import cells_holding
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Positions, Survey

MAX_SPEED = 6.0  # m/s; a fast run
MAX_NOISE = 1.0  # m that a position may be out, on top of that
MAX_GAP = 5.0  # s between two rows of one stretch
MAX_HIDDEN = 0.5  # s for which a stretch runs on over rows that are not `seen`
PLAINLY = 0.75  # the share of impossible steps at which the units must be wrong
MIN_EVIDENCE = 3  # impossible steps
BATCH = 20_000  # rows in a message


def is_track_file(path: Path) -> bool:
    """Go by the name, or else by the header, so that a bad CSV is refused as a CSV."""
    if {".csv", ".tsv"} & {suffix.lower() for suffix in path.suffixes}:
        return True
    return find_header(TextFile(path, lambda _: None)) is not None


class TrackFile:
    """A CSV of `t,id,x,y`. Dates that name no time zone are taken to be in `zone`."""

    frame = "map"
    drifts = False

    def __init__(self, path: Path, zone: tzinfo = UTC) -> None:
        self.path = path
        self.notes: list[str] = []
        self.progress = 0.0
        table = Table(TextFile(path, self.notes.append), zone)
        self.ids = table.ids  # as written, in order of first appearance
        self._rows = _one_row_per_moment(table.rows)
        self._require_metres_and_seconds()
        jumps = np.count_nonzero(_same_id(self._rows) & _is_jump(self._rows))
        if jumps:
            self.notes.append(f"tracks are split at {jumps:,} jumps that no person could make")

    def positions(self) -> NDArray[Position]:
        """The POSITION rows to learn from, in time order, with an id for each stretch."""
        seen = np.flatnonzero(self._rows["seen"])
        rows = self._rows[seen]
        if not len(rows):
            return np.empty(0, POSITION)
        hidden = (np.diff(seen) > 1) & (np.diff(rows["t"]) > MAX_HIDDEN)
        breaks = _breaks(rows) | hidden
        positions = np.zeros(len(rows), POSITION)
        for name in "txy":
            positions[name] = rows[name]
        positions["id"] = _stretch_ids(rows, breaks)
        positions["last"] = np.append(breaks, True)
        return positions[np.lexsort((positions["id"], positions["t"]))]

    def messages(self) -> Iterator[Survey | Positions]:
        rows = self.positions()
        if not len(rows):
            return
        for bounds in surveyed_areas(rows["x"], rows["y"]):
            yield Survey(float(rows["t"][0]), float(rows["t"][-1]), cells_holding(bounds).ravel())
        for start in range(0, len(rows), BATCH):
            self.progress = start / len(rows)
            yield Positions(rows[start : start + BATCH])

    def histories(self) -> Iterator[tuple[str, Floats]]:
        """Each id, with the t, x, y of its last stretch."""
        rows = self._rows
        if not len(rows):
            return
        points = np.column_stack([rows["t"], rows["x"], rows["y"]])
        starts = np.flatnonzero(np.append(True, _breaks(rows)))
        for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
            if end == len(rows) or rows["id"][end] != rows["id"][start]:
                self.progress = end / len(rows)
                yield self.ids[rows["id"][start]], points[start:end]

    def _require_metres_and_seconds(self) -> None:
        steps = _same_id(self._rows)
        periods, lengths = np.diff(self._rows["t"])[steps], _step_lengths(self._rows)[steps]
        if _plainly(periods > MAX_GAP):
            raise TroddenError(
                f"{self.path}: an id's rows are typically {np.median(periods):g} apart in t, "
                f"as if in milliseconds; give seconds, with rows at most {MAX_GAP:g} s apart"
            )
        if _plainly(_is_jump(self._rows)[steps][lengths > 0]):
            raise TroddenError(
                f"{self.path}: people typically move {np.median(lengths[lengths > 0]):g} in "
                f"{np.median(periods):g} s, as if in millimetres or centimetres; give metres, "
                "and each person an id of their own"
            )


def _one_row_per_moment(rows: NDArray[Row]) -> NDArray[Row]:
    """Sort by id and time. Rows of one moment that agree to within noise become their mean."""
    if not len(rows):
        return rows
    rows = rows[np.lexsort((~rows["seen"], rows["y"], rows["x"], rows["t"], rows["id"]))]
    same_moment = _same_id(rows) & (np.diff(rows["t"]) == 0)
    rows = rows[np.append(True, ~(same_moment & (_step_lengths(rows) == 0)))]
    same_moment = _same_id(rows) & (np.diff(rows["t"]) == 0) & ~_is_jump(rows)
    starts = np.flatnonzero(np.append(True, ~same_moment))
    merged: NDArray[Row] = rows[starts]
    counts = np.diff(starts, append=len(rows))
    for name in "xy":
        merged[name] = np.add.reduceat(rows[name], starts) / counts
    return merged


def _same_id(rows: NDArray[Row]) -> NDArray[np.bool_]:
    return np.asarray(np.diff(rows["id"]) == 0)


def _step_lengths(rows: NDArray[Row]) -> Floats:
    return np.asarray(np.hypot(np.diff(rows["x"]), np.diff(rows["y"])))


def _is_jump(rows: NDArray[Row]) -> NDArray[np.bool_]:
    return np.asarray(_step_lengths(rows) > MAX_NOISE + MAX_SPEED * np.diff(rows["t"]))


def _breaks(rows: NDArray[Row]) -> NDArray[np.bool_]:
    """For each row but the last: whether the next starts a new stretch."""
    return np.asarray(~_same_id(rows) | _is_jump(rows) | (np.diff(rows["t"]) > MAX_GAP))


def _stretch_ids(rows: NDArray[Row], breaks: NDArray[np.bool_]) -> Ints:
    """Number stretches by their ends, so that neither ids nor row order can affect a model."""
    first, last = rows[np.append(True, breaks)], rows[np.append(breaks, True)]
    order = np.lexsort([ends[name] for ends in (last, first) for name in "yxt"])
    return np.asarray(np.argsort(order)[np.cumsum(np.append(0, breaks))] + 1)


def _plainly(impossible: NDArray[np.bool_]) -> bool:
    return bool(np.count_nonzero(impossible) >= max(MIN_EVIDENCE, PLAINLY * len(impossible)))
