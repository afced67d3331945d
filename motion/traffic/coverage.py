"""The ground and time that track files have covered, so that several are learnt as one would be.

A file does not say when its sensor was watching. A long one shows it well enough, by its first and
last rows. A part of a log, such as one person's walk, shows it only along with the other parts.
"""

from collections.abc import Mapping, Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Flags, Floats, Points, Position
from trodden.motion.tables import Columns, Sheet, Table, Tables, find, only
from trodden.motion.tiles import CENTRE, Bounds, bounds_of, is_outside, is_within
from trodden.motion.traffic.hours import EARLIEST_DATE
from trodden.motion.traffic.survey import LONGEST_QUIET, Span, rectangles, spans_of, watched_cells
from trodden.motion.traffic.timeline import joined

FEW = 5  # people, whose walks show little of the ground that was watched
LONGEST_ALONE, LONGEST_TOGETHER = 900.0, 60.0  # s of one visit; a longer one is a recording
HEADWAYS = 5.0  # mean times between arrivals; chance leaves a longer gap once in 150
CLOCK_START = 60.0  # s; a file that begins before this has a clock of its own
MOST_ROWS = 10_000

_SIDES = ("left", "bottom", "right", "top")
COVERAGE = Table(
    "coverage",
    {"origin": int, "part": int},
    dict.fromkeys(["first", "last", *_SIDES, "longest_gap"], float) | {"people": int},
)


class NewTracks(NamedTuple):
    """What a track file adds to a model."""

    rows: NDArray[Position]  # in time order
    resumed: NDArray[Position]  # those of them at which a walk that was learnt before goes on
    stays: Floats  # the first and last time of each person in the whole file
    continues: Set[int]  # the origins that had some of its rows


class Claim(NamedTuple):
    cells: Points
    spans: list[Span]


class Coverage:
    """A row for each rectangle and span of a track file, with those of the files it continues."""

    def __init__(self, tables: Tables) -> None:
        self._rows = COVERAGE.read(tables)

    def sheet(self) -> Sheet:
        return COVERAGE.sheet(**self._rows)

    def add(
        self, origin: int, tracks: NewTracks, known: Points, alongside: Set[int]
    ) -> tuple[Claim, list[Claim]]:
        """All that the file has watched, and the parts of that which were not yet counted.

        `known` are the cells that have traffic, in order. The origins `alongside` came in the same
        `learn`.
        """
        rows, fresh = self._rows, spans_of(tracks.rows["t"])
        is_same_log = self._is_same_log(tracks)
        log = only(rows, is_same_log)
        spans = joined(np.vstack([fresh, _spans(log)]), LONGEST_QUIET).tolist()
        whole = Claim(
            watched_cells(tracks.rows, _within_any(known, log)),
            [(start, end) for start, end in spans if start < end],
        )
        shares_clock = np.isin(rows["origin"], list(alongside)) & (rows["first"] >= EARLIEST_DATE)
        is_meanwhile = (rows["last"] >= spans[0][0]) & (rows["first"] <= spans[-1][1])
        counted = only(rows, (is_same_log | shares_clock) & is_meanwhile)
        is_known = find(known, whole.cells)[1]
        parts = _less(Claim(whole.cells[is_known], whole.spans), counted, [])
        # Ground that was forgotten has lost its passes, so only the new rows' time is claimed anew.
        parts += _less(Claim(whole.cells[~is_known], whole.spans), counted, fresh)
        self._record(origin, whole, tracks.stays)
        return whole, parts

    def merge(self, other: "Coverage", origins: Mapping[int, int]) -> None:
        theirs = only(other._rows, np.isin(other._rows["origin"], list(origins)))
        theirs["origin"] = np.array([origins[n] for n in theirs["origin"].tolist()], np.int64)
        self._append(only(theirs, ~np.isin(theirs["origin"], self._rows["origin"])))

    def move(self, shift: complex, turn: complex) -> None:
        left, bottom, right, top = (self._rows[side] for side in _SIDES)
        corners = np.array([x + 1j * y for x in (left, right) for y in (bottom, top)])
        x, y = (moved := corners * turn + shift).real, moved.imag
        sides = x.min(axis=0), y.min(axis=0), x.max(axis=0), y.max(axis=0)
        self._rows = self._rows | dict(zip(_SIDES, sides, strict=True))

    def forget(self, bounds: Bounds) -> None:
        """Drop the rectangles that have no cell left."""
        rows = self._rows
        first, last = rows["left"] + 1j * rows["bottom"], rows["right"] + 1j * rows["top"] - 1 - 1j
        self._rows = only(rows, is_outside(first, bounds) | is_outside(last, bounds))

    def forget_before(self, t: float) -> None:
        rows = only(self._rows, self._rows["last"] > t)
        self._rows = rows | {"first": np.maximum(rows["first"], t)}

    def _is_same_log(self, tracks: NewTracks) -> Flags:
        """The rows of files that share rows with this one, or adjoin it in time and place."""
        rows, (start, end) = self._rows, tracks.rows["t"][[0, -1]]
        gaps = np.maximum(rows["first"] - end, start - rows["last"])  # below 0 if they overlap
        longest_gaps = np.minimum(rows["longest_gap"], _longest_gap(tracks.stays))
        are_few = np.maximum(rows["people"], len(tracks.stays)) <= FEW
        bounds = bounds_of(tracks.rows["x"] + 1j * tracks.rows["y"], 0.5)
        adjoins = np.where(
            are_few, gaps <= longest_gaps, (abs(gaps) <= longest_gaps) & _is_alike(rows, bounds)
        )
        adjoins &= start >= CLOCK_START
        return np.asarray(adjoins | np.isin(rows["origin"], list(tracks.continues)))

    def _record(self, origin: int, whole: Claim, stays: Floats) -> None:
        parts = [(*span, *bounds) for bounds in rectangles(whole.cells) for span in whole.spans]
        columns = dict(zip(["first", "last", *_SIDES], np.reshape(parts, (-1, 6)).T, strict=True))
        sheet = COVERAGE.sheet(
            origin=origin,
            part=np.arange(len(parts)),
            longest_gap=_longest_gap(stays),
            people=len(stays),
            **columns,
        )
        self._append(sheet.columns)

    def _append(self, new: Columns) -> None:
        self._rows = {name: np.append(self._rows[name], new[name])[-MOST_ROWS:] for name in new}


def _longest_gap(stays: Floats) -> float:
    """How long a sensor that gave these people may have watched with nobody coming."""
    arrivals, departures = stays.T
    longest_visit = LONGEST_ALONE if len(stays) == 1 else LONGEST_TOGETHER
    if arrivals.max() <= departures.min() and np.ptp(stays) <= longest_visit:
        return LONGEST_QUIET  # one visit says nothing of that
    return min(HEADWAYS * float(np.ptp(arrivals)) / max(len(stays) - 1, 1), LONGEST_QUIET)


def _is_alike(rows: Columns, bounds: Bounds) -> Flags:
    """Whether each rectangle's intersection with this one is at least half of their union."""
    low, high = np.split(np.array([rows[side] for side in _SIDES]), 2)
    own_low, own_high = np.reshape(bounds, (2, 2, 1))
    shared = (np.minimum(high, own_high) - np.maximum(low, own_low)).clip(0).prod(axis=0)
    union = (high - low).prod(axis=0) + (own_high - own_low).prod() - shared
    return np.asarray(shared >= union / 2)


def _spans(rows: Columns) -> Floats:
    return np.column_stack([rows["first"], rows["last"]])


def _by_rectangle(rows: Columns) -> list[tuple[Floats, Floats]]:
    """Each distinct rectangle, with its spans."""
    sides = np.column_stack([rows[side] for side in _SIDES])
    distinct, which = np.unique(sides, axis=0, return_inverse=True)
    return [(bounds, joined(_spans(rows)[which == n], 0.0)) for n, bounds in enumerate(distinct)]


def _within_any(cells: Points, rows: Columns) -> Points:
    inside = np.zeros(len(cells), bool)
    for bounds, _ in _by_rectangle(rows):
        inside |= is_within(cells + CENTRE, bounds)
    return np.asarray(cells[inside])


def _less(claim: Claim, counted: Columns, kept: list[Span]) -> list[Claim]:
    """The parts of a claim that lie outside what is `counted`, or within the spans `kept`."""
    parts = [claim]
    for bounds, spans in _by_rectangle(counted):
        taken, split = _without(spans.tolist(), kept), []
        for part in parts:
            inside, rest = is_within(part.cells + CENTRE, bounds), _without(part.spans, taken)
            if rest == part.spans:
                split.append(part)
            else:
                split += [Claim(part.cells[~inside], part.spans), Claim(part.cells[inside], rest)]
        parts = [part for part in split if len(part.cells) and part.spans]
    return [part for part in parts if len(part.cells)]


def _without(spans: list[Span], taken: list[Span]) -> list[Span]:
    for low, high in taken:
        sides = [
            side
            for start, end in spans
            for side in ((start, min(end, low)), (max(start, high), end))
        ]
        spans = [(start, end) for start, end in sides if start < end]
    return spans
