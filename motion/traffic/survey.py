"""Which ground a track file has watched, and when."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Floats, Points, Position
from trodden.motion.tiles import CENTRE, Bounds, bounds_of, cells_holding, floor
from trodden.motion.traffic.hours import DAY

Span: TypeAlias = tuple[float, float]  # start and end

LONGEST_QUIET = 4 * DAY  # a long weekend; nobody watched a longer gap between rows
APART = 100.0  # m; nobody watched an empty strip this wide
LARGEST_AREA = 60_000  # m² of rectangles that one file may claim
STRIDE = 0.5  # m between the points at which a step is followed
BATCH = 20_000  # steps
NO_CELLS: Points = np.zeros(0, complex)


def spans_of(times: Floats) -> list[Span]:
    """The spans that sorted times cover. That of a lone moment has no length."""
    runs = np.split(times, np.flatnonzero(np.diff(times) > LONGEST_QUIET) + 1)
    return [(float(run[0]), float(run[-1])) for run in runs if len(run)]


def watched_cells(rows: NDArray[Position], earlier: Points = NO_CELLS) -> Points:
    """The rectangle around each group of positions; or, where that is vast, only what was walked.

    So a stray row far away, or the paths across a campus, claim little ground. The cells that
    `earlier` parts of the same log have watched count as positions too.
    """
    groups = sorted(_groups(np.union1d(floor(rows["x"] + 1j * rows["y"]), earlier)), key=_area)
    affordable = np.cumsum([_area(group) for group in groups]) <= LARGEST_AREA
    cells = [cells_holding(bounds_of(group)).ravel() for group in groups[: affordable.sum()]]
    if not affordable.all():
        cells += [earlier, *_walked(rows)]
    return np.unique(np.concatenate(cells))


def rectangles(cells: Points) -> list[Bounds]:
    """One around each group of cells."""
    return [bounds_of(group + CENTRE, 0.5) for group in _groups(cells)]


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
