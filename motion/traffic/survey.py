"""Which ground a track file has watched, and when."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Floats, Points, Position
from trodden.motion.tiles import bounds_of, cells_holding, floor
from trodden.motion.traffic.hours import DAY

Span: TypeAlias = tuple[float, float]  # start and end

LONGEST_QUIET = 4 * DAY  # a long weekend; nobody watched a longer gap between rows
EARLIEST_UNIX_TIME = 1e8  # s; smaller times count from a start of the file's own
APART = 100.0  # m; nobody watched an empty strip this wide
LARGEST_AREA = 60_000  # m² of rectangles that one file may claim
STRIDE = 0.5  # m between the points at which a step is followed
BATCH = 20_000  # steps


class Coverage:
    """What the files of one lot have watched, so that time which they share counts once."""

    def __init__(self) -> None:
        self._claims: list[tuple[Points, list[Span]]] = []

    def claim(self, cells: Points, spans: list[Span]) -> Iterator[tuple[float, float, Points]]:
        """The start, end and cells of each part that no earlier file on the same clock had."""
        parts = [(cells, spans)]
        for theirs, taken in self._claims:
            if _without(spans, taken) != spans:
                parts = [piece for part in parts for piece in _less(*part, theirs, taken)]
        self._claims.append((cells, [span for span in spans if span[0] >= EARLIEST_UNIX_TIME]))
        return ((start, end, cells) for cells, spans in parts for start, end in spans)


def watched_spans(times: Floats) -> list[Span]:
    """The spans that sorted times cover. A lone moment is none."""
    runs = np.split(times, np.flatnonzero(np.diff(times) > LONGEST_QUIET) + 1)
    return [(float(run[0]), float(run[-1])) for run in runs if len(run) and run[0] < run[-1]]


def watched_cells(rows: NDArray[Position]) -> Points:
    """The rectangle around each group of positions; or, where that is vast, only what was walked.

    So a stray row far away, or the paths across a campus, claim little ground.
    """
    groups = sorted(_groups(np.unique(floor(rows["x"] + 1j * rows["y"]))), key=_area)
    affordable = np.cumsum([_area(group) for group in groups]) <= LARGEST_AREA
    cells = [cells_holding(bounds_of(group)).ravel() for group in groups[: affordable.sum()]]
    return np.unique(np.concatenate(cells if affordable.all() else [*cells, *_walked(rows)]))


def _groups(cells: Points) -> Iterator[Points]:
    waiting = [cells]
    while waiting:
        group = waiting.pop()
        for along in group.real, group.imag:
            order = np.argsort(along)
            gaps = np.flatnonzero(np.diff(along[order]) > APART)
            if len(gaps):
                waiting += np.split(group[order], gaps + 1)
                break
        else:
            yield group


def _area(cells: Points) -> float:
    return float((np.ptp(cells.real) + 1) * (np.ptp(cells.imag) + 1))


def _walked(rows: NDArray[Position]) -> Iterator[Points]:
    """Every cell that a step crosses, and a few that it only comes near."""
    rows = rows[np.argsort(rows["id"], kind="stable")]
    points = rows["x"] + 1j * rows["y"]
    steps = np.where(rows["last"], 0, np.roll(points, -1) - points)
    corners = STRIDE / 2 * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
    for first in range(0, len(rows), BATCH):
        start, step = points[first : first + BATCH], steps[first : first + BATCH]
        counts = (abs(step) // STRIDE).astype(np.int64) + 1
        which = np.repeat(np.arange(len(step)), counts)
        shares = (np.arange(len(which)) - (np.cumsum(counts) - counts)[which]) / counts[which]
        yield np.unique(floor((start[which] + shares * step[which])[:, None] + corners))


def _less(
    cells: Points, spans: list[Span], theirs: Points, taken: list[Span]
) -> list[tuple[Points, list[Span]]]:
    shared = np.isin(cells, theirs)
    pieces = (cells[~shared], spans), (cells[shared], _without(spans, taken))
    return [(cells, spans) for cells, spans in pieces if len(cells) and spans]


def _without(spans: list[Span], taken: list[Span]) -> list[Span]:
    for low, high in taken:
        sides = [
            side
            for start, end in spans
            for side in ((start, min(end, low)), (max(start, high), end))
        ]
        spans = [(start, end) for start, end in sides if start < end]
    return spans
