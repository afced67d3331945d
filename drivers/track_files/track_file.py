"""Tracks that were made elsewhere, as a file or a table of t, id, x and y."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trodden.drivers.text import TextFile
from trodden.drivers.track_files import stretches
from trodden.drivers.track_files.columns import TableOptions, TableRow
from trodden.drivers.track_files.table import is_table, read_table
from trodden.drivers.track_files.units import MIN_EVIDENCE, learning_fault, unit_fault
from trodden.motion.records import POSITION, Flags, Floats, Position
from trodden.motion.traffic.survey import spans_of
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Positions

MAX_HIDDEN = 0.5  # s for which learning runs on over rows that are not `seen`
SHORTEST_WALK = 1.5  # m, as the tracker itself requires for learning
BATCH = 20_000  # rows in a message


class TrackSet:
    """The `id` of each of `rows` is an index into `ids`."""

    frame = "map"
    drifts = False

    def __init__(
        self, name: str, rows: NDArray[TableRow], ids: list[Hashable], options: TableOptions
    ) -> None:
        self.name, self.ids, self._options = name, ids, options
        self.notes: list[str] = []
        self.progress = 0.0
        rows = stretches.one_row_per_moment(rows)
        self._rows = rows[rows["seen"]]
        self._was_hidden = np.diff(np.flatnonzero(rows["seen"])) > 1  # for each step
        if fault := unit_fault(self._rows, options):
            raise TroddenError(f"{name}: {fault}")
        if jumps := np.count_nonzero(stretches.same_id(self._rows) & stretches.is_jump(self._rows)):
            self.notes.append(f"tracks are split at {jumps:,} jumps that no person could make")

    def positions(self) -> NDArray[Position]:
        """The POSITION rows to learn from, in time order, with an id for each stretch."""
        rows = self._rows
        if not len(rows):
            return np.empty(0, POSITION)
        breaks = stretches.is_break(rows) | (self._was_hidden & (np.diff(rows["t"]) > MAX_HIDDEN))
        positions = np.zeros(len(rows), POSITION)
        for name in "txy":
            positions[name] = rows[name]
        positions["id"] = stretches.stretch_ids(rows, breaks)
        positions["last"] = np.append(breaks, True)
        positions = positions.compress(~rows["unsure"] | _has_walked(rows))
        return positions[np.lexsort((positions["id"], positions["t"]))]

    @cached_property
    def to_learn(self) -> NDArray[Position]:
        """The `positions`, less strays. Whoever has had some before may set it to the rest."""
        if len(self._rows) and (fault := learning_fault(self._rows, self._options)):
            raise TroddenError(f"{self.name}: {fault}")
        rows = self.positions()
        spans = [(start, end) for start, end in spans_of(rows["t"]) if start < end]
        return self._without_strays(rows, spans) if spans else rows

    @staticmethod
    def check_together(sets: Sequence["TrackSet"]) -> None:
        """Those with too few people to judge their units by are judged as one."""
        small = [each for each in sets if len(each.ids) < MIN_EVIDENCE and len(each._rows)]
        if len(small) < 2:
            return
        rows = np.concatenate([each._rows for each in small])
        rows["id"] += MIN_EVIDENCE * np.arange(len(small)).repeat([len(x._rows) for x in small])
        if fault := learning_fault(rows, small[0]._options):
            raise TroddenError(f"{small[0].name} and {len(small) - 1} more: {fault}")

    def messages(self) -> Iterator[Positions]:
        rows = self.to_learn
        for first in range(0, len(rows), BATCH):
            self.progress = first / len(rows)
            yield Positions(rows[first : first + BATCH])

    def stays(self) -> Floats:
        """The first and last time of each id that was ever seen."""
        ends, times = np.append(~stretches.same_id(self._rows), True), self._rows["t"]
        return np.column_stack([times[np.roll(ends, 1)], times[ends]])

    def people(self) -> list[Floats]:
        """The t, x, y of each id that was ever seen."""
        points = np.column_stack([self._rows[name] for name in "txy"])
        firsts = np.flatnonzero(~stretches.same_id(self._rows)) + 1
        return np.split(points, firsts) if len(points) else []

    def histories(self) -> Iterator[tuple[Hashable, Floats]]:
        """Each id that was ever seen, with the t, x, y of its last stretch."""
        rows = self._rows
        if unseen := len(self.ids) - len(np.unique(rows["id"])):
            self.notes.append(f"ids that were never seen are left out: {unseen:,}")
        if not len(rows):
            return
        points = np.column_stack([rows["t"], rows["x"], rows["y"]])
        starts = np.flatnonzero(np.append(True, stretches.is_break(rows)))
        for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
            if end == len(rows) or rows["id"][end] != rows["id"][start]:
                self.progress = end / len(rows)
                yield self.ids[rows["id"][start]], points[start:end]

    def _without_strays(
        self, rows: NDArray[Position], spans: list[tuple[float, float]]
    ) -> NDArray[Position]:
        starts, ends = np.array(spans).T
        watched = starts.searchsorted(rows["t"], "right") > ends.searchsorted(rows["t"])
        if strays := rows["t"][~watched].tolist():
            self.notes.append(
                f"rows stamped days away from all others, as at t = {strays[0]:.15g}, "
                f"are left out: {len(strays):,}"
            )
        return np.compress(watched, rows)


def _has_walked(rows: NDArray[TableRow]) -> Flags:
    """For each row, whether its id ever gets far from where it began."""
    _, firsts, ids = np.unique(rows["id"], return_index=True, return_inverse=True)
    points = rows["x"] + 1j * rows["y"]
    return np.asarray(np.bincount(ids, abs(points - points[firsts][ids]) > SHORTEST_WALK)[ids] > 0)


class TrackFile(TrackSet):
    def __init__(self, path: Path, options: TableOptions | None = None) -> None:
        self.path, options = path, options or TableOptions()
        notes: list[str] = []
        super().__init__(str(path), *read_table(TextFile(path, notes.append), options), options)
        self.notes += notes


def is_track_file(path: Path, options: TableOptions | None = None) -> bool:
    """Go by the name, or else by the content, so that a bad CSV is refused as a CSV."""
    if {".csv", ".tsv"} & {suffix.lower() for suffix in path.suffixes}:
        return True
    return is_table(TextFile(path, lambda _: None), options or TableOptions())
