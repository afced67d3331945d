"""Finds a load that sways: the places about the robot that stay occupied wherever it goes."""

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Points, Rows
from trodden.motion.tracking.sweep import Flags, Sweep
from trodden.motion.tracking.tracks import LOAD_RANGE

CELL = 0.1  # m; a return occupies its own cell and those around it
MIDDLE = round(LOAD_RANGE / CELL) + 2  # the index of the scanner's cell
NOTCH = 0.15  # m in which the robot's travel is counted, so that jitter adds none
HAULED = 3.5  # m of travel for which a cell must stay occupied
LONGEST_SWING = 1.5  # s for which it may be empty meanwhile
PERSON_RADIUS = 0.5  # m

OCCUPANCY = np.dtype([("occupied_at", "<f8"), ("since", "<f8")])  # s, and m of the robot's travel


class Load:
    def __init__(self) -> None:
        self._cells = np.zeros((2 * MIDDLE + 1, 2 * MIDDLE + 1), OCCUPANCY)
        self._travel = 0.0
        self._notched_at: complex | None = None

    def mark(self, sweep: Sweep, tracks: Rows, riding: Flags) -> None:
        """Add the load's returns to `riding`. Those of confirmed `tracks` are just keeping pace."""
        scanner = sweep.place.position
        if self._notched_at is None:
            self._notched_at = scanner
        if (gone := abs(scanner - self._notched_at)) > NOTCH:
            self._travel, self._notched_at = self._travel + gone, scanner
        if self._travel:
            returns = sweep.ranges, sweep.points, scanner, sweep.facing
            _occupy(self._cells, *returns, sweep.t, self._travel, tracks, riding)


@kernel
def _is_on_someone(point: complex, tracks: Rows) -> bool:
    near = False
    for track in tracks:
        near |= track["confirmed"] and abs(point - track["place"]) < PERSON_RADIUS
    return near


@kernel
def _occupy(
    cells: Rows,
    ranges: Floats,
    points: Points,
    scanner: complex,
    facing: complex,
    t: float,
    travel: float,
    tracks: Rows,
    riding: Flags,
) -> None:
    previous, laden = (0, 0), False
    for i in range(len(ranges)):
        if not ranges[i] < LOAD_RANGE:
            continue
        seen = (points[i] - scanner) * facing.conjugate()
        x, y = int(seen.real / CELL + MIDDLE), int(seen.imag / CELL + MIDDLE)
        if (x, y) != previous:
            previous, laden = (x, y), False
            if not _is_on_someone(points[i], tracks):
                _refresh(cells, x, y, t, travel)
                laden = travel - cells[x, y]["since"] > HAULED
        riding[i] |= laden


@kernel
def _refresh(cells: Rows, x: int, y: int, t: float, travel: float) -> None:
    for i in range(x - 1, x + 2):
        for j in range(y - 1, y + 2):
            cell = cells[i, j]
            if abs(t - cell["occupied_at"]) > LONGEST_SWING:
                cell["since"] = travel
            cell["occupied_at"] = t
