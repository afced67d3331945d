"""The local map that scans are matched to: features that have lately stayed put.

A landmark keeps the place at which it was first seen, so a scanner at rest never drifts.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.odometry.features import Feature
from trodden.motion.points import norm, squared
from trodden.motion.records import Flags, Record, layout
from trodden.motion.scans.sweep import EMPTY, NO_ECHO, OCCUPIED, Sweep, look_now

CELL = 0.2  # m; each holds one landmark at most
SIDE = 512  # cells, after which the grid wraps round; a power of two
CAPACITY = 8192
TOLERANCE = 0.12  # m within which a return shows that a landmark is still there
PROVEN = 0.6  # s of being seen, after which a landmark has its full weight
FORGOTTEN = 8.0  # m that the robot may travel without seeing it


class Landmark(Record):  # type: ignore[misc]
    """A feature in the tracker's frame."""


LANDMARK = layout(
    Landmark,
    [
        ("point", "<c16"),
        ("normal", "<c16"),
        ("weight", "<f8"),  # from 0 to 1
        ("mileage", "<f8"),  # the robot's, when it was last seen
        ("seen", "<i8"),  # what the latest scan saw there
    ],
    align=True,
)


class LandmarkIndex(NamedTuple):
    rows: NDArray[Landmark]
    cells: NDArray[np.int16]  # the row in each cell, or -1


class LandmarkMap:
    def __init__(self) -> None:
        self._rows = np.zeros(CAPACITY, LANDMARK)
        self.index = LandmarkIndex(self._rows[:0], np.full((SIDE, SIDE), -1, np.int16))

    def compare(self, sweep: Sweep, reach: float) -> tuple[float, float]:
        """The weight of landmarks that a sweep shows, and of those that it shows to be gone."""
        return _compare(self.index.rows, sweep, reach)

    def update(self, features: NDArray[Feature], static: Flags, dt: float, mileage: float) -> None:
        """After `compare`. `features` are in the tracker's frame, and `static` is by beam."""
        cells, gain = self.index.cells, min(dt / PROVEN, 0.5)
        count = _age(self.index, gain, mileage)
        count = _add(LandmarkIndex(self._rows, cells), count, features, static, gain, mileage)
        self.index = LandmarkIndex(self._rows[:count], cells)


@kernel
def _wrapped(cell: int) -> np.uintp:
    """As `% SIDE`, which with the check for a negative index would cost more than the look-up."""
    return np.uintp(cell & (SIDE - 1))


@kernel
def _cell(point: complex) -> tuple[int, int]:
    return math.floor(point.real / CELL) % SIDE, math.floor(point.imag / CELL) % SIDE


@kernel
def nearest(index: LandmarkIndex, point: complex, normal: complex, rings: int) -> int:
    """The landmark that a feature could be, within so many cells, or -1."""
    x, y = _cell(point)
    best, least = -1, ((rings + 0.5) * CELL) ** 2
    for reach in (1, rings):
        for column in range(x - reach, x + reach + 1):
            for row in range(y - reach, y + reach + 1):
                found = int(index.cells[_wrapped(column), _wrapped(row)])
                if found >= 0:
                    landmark = index.rows[found]
                    gap = squared(landmark["point"] - point)
                    alike = normal == 0 or (landmark["normal"] * normal.conjugate()).real > 0.7
                    if alike and gap < least:
                        best, least = found, gap
        if rings == 1 or least < CELL**2:  # the outer rings have nothing nearer
            break
    return best


@kernel
def _compare(rows: NDArray[Landmark], sweep: Sweep, reach: float) -> tuple[float, float]:
    present = gone = 0.0
    for landmark in rows:
        distance = norm(landmark["point"] - sweep.origin)
        is_post = landmark["normal"] == 0  # its centre lies behind its returns
        width = max(TOLERANCE / 2, distance * sweep.step / 2)
        seen = look_now(sweep, landmark["point"], width, TOLERANCE * (1 + is_post))
        landmark["seen"] = EMPTY if seen == NO_ECHO and distance < reach else seen
        present += landmark["weight"] * (landmark["seen"] == OCCUPIED)
        gone += landmark["weight"] * (landmark["seen"] == EMPTY)
    return present, gone


@kernel
def _age(index: LandmarkIndex, gain: float, mileage: float) -> int:
    """Weigh the landmarks by what was seen, and drop the worthless. Returns how many remain."""
    count = 0
    for i in range(len(index.rows)):
        landmark = index.rows[i]
        if landmark["seen"] == OCCUPIED:
            landmark["weight"], landmark["mileage"] = min(landmark["weight"] + gain, 1.0), mileage
        landmark["weight"] -= gain * (landmark["seen"] == EMPTY)
        kept = landmark["weight"] > 1e-3 and mileage - landmark["mileage"] < FORGOTTEN
        index.cells[_cell(landmark["point"])] = count if kept else -1
        if kept:
            index.rows[count] = landmark
            count += 1
    return count


@kernel
def _add(
    index: LandmarkIndex,
    count: int,
    features: NDArray[Feature],
    static: Flags,
    gain: float,
    mileage: float,
) -> int:
    for feature in features:
        point, normal = feature["point"], feature["normal"]
        wanted = feature["weight"] > 0 and static[feature["beam"]]
        if count == CAPACITY or not wanted or index.cells[_cell(point)] >= 0:
            continue
        twin = nearest(index, point, normal, 1)
        if twin < 0 or norm(index.rows[twin]["point"] - point) > CELL:
            landmark = index.rows[count]
            landmark["point"], landmark["normal"] = point, normal
            landmark["weight"], landmark["mileage"] = gain, mileage
            index.cells[_cell(point)] = count
            count += 1
    return count
