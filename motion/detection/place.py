"""What earlier visits say about the floor under a segment, and whether they can be believed."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.network import Singles
from trodden.motion.detection.segments import STATIC, Segment
from trodden.motion.jit import kernel
from trodden.motion.records import Floats
from trodden.motion.scans.sweep import Sweep

CellCounts: TypeAlias = NDArray[np.uint8]  # of each cell, as (FREE or FULL, row, column)

CELL = 0.1  # m
FREE, FULL = range(2)
RINGS = 4  # of cells, counting the one in the middle
NEARBY = 1.5  # m to either side of a segment, over which the fit is judged again
PLACE_INPUTS = 3 * RINGS + 4


class Place(NamedTuple):
    """An occupancy grid, as seen from the tracker's frame."""

    counts: CellCounts
    shift: complex  # with `turn`, takes a point to metres from the grid's corner
    turn: complex


UNKNOWN_PLACE = Place(np.zeros((2, 0, 0), np.uint8), 0j, 1 + 0j)


@kernel
def _shares(place: Place, point: complex, right: int, up: int) -> tuple[float, float]:
    """How surely a cell near `point` is free, and full. Both are 0 if it was never seen."""
    at = place.shift + point * place.turn
    row, column = math.floor(at.imag / CELL) + up, math.floor(at.real / CELL) + right
    if not (0 <= row < place.counts.shape[1] and 0 <= column < place.counts.shape[2]):
        return 0.0, 0.0
    free, full = float(place.counts[FREE, row, column]), float(place.counts[FULL, row, column])
    return free / (free + full + 1), full / (free + full + 1)


@kernel
def fit_of(place: Place, sweep: Sweep, foreground: Floats) -> Floats:
    """Running totals, by beam, of the background's returns: all, on full cells, and on free."""
    totals = np.zeros((len(foreground) + 1, 3))
    for i in range(len(foreground) if place.counts.size else 0):
        counts, least_free, most_full = foreground[i] < STATIC, 1.0, 0.0
        for near in range(9 * counts):
            free, full = _shares(place, sweep.points[i], near % 3 - 1, near // 3 - 1)
            least_free, most_full = min(least_free, free), max(most_full, full)
        weight = sweep.ranges[i] * sweep.step if counts else 0.0  # m of wall
        totals[i + 1, 0] = totals[i, 0] + weight
        totals[i + 1, 1] = totals[i, 1] + weight * (most_full > 0.2)
        totals[i + 1, 2] = totals[i, 2] + weight * (least_free > 0.4 and most_full <= 0.2)
    return totals


@kernel
def describe_place(
    place: Place, fit: Floats, sweep: Sweep, segment: Segment, inputs: Singles
) -> None:
    """Fill in zeroed `inputs`, and the segment's `open`.

    For each ring of cells they are the most full, the least free and the mean free. Then come the
    shares of the background that bear the grid out and that contradict it: in all, and nearby.
    """
    if not place.counts.size:
        return
    inputs[RINGS : 2 * RINGS] = 1.0
    for right in range(1 - RINGS, RINGS):
        for up in range(1 - RINGS, RINGS):
            free, full = _shares(place, segment["face"], right, up)
            ring = max(abs(right), abs(up))
            inputs[ring] = max(inputs[ring], full)
            inputs[RINGS + ring] = min(inputs[RINGS + ring], free)
            inputs[2 * RINGS + ring] += free / max(8 * ring, 1)
    segment["open"] = inputs[RINGS + 1] - inputs[1]
    half = int(math.atan(NEARBY / segment["range"]) / sweep.step)
    nearby = max(segment["first"] - half, 0), min(segment["last"] + half, len(fit) - 1)
    for k, (start, stop) in enumerate(((0, len(fit) - 1), nearby)):
        walls = fit[stop, 0] - fit[start, 0] + 0.3  # so that a few returns prove little
        inputs[3 * RINGS + 2 * k] = (fit[stop, 1] - fit[start, 1]) / walls
        inputs[3 * RINGS + 2 * k + 1] = math.sqrt((fit[stop, 2] - fit[start, 2]) / walls)
