"""One cloud, levelled and straightened, as what stands on the ground and as a virtual scan."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.network import Singles
from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Ints
from trodden.motion.scans.sweep import bearing
from trodden.motion.se2 import SE2

NEAREST, FURTHEST = 0.25, 40.0  # m; what is nearer is the robot, or a driver's code for no echo
CELL, LAYERS = 0.05, 48  # m, in the plan and in height; and cells up to 2.4 m
SIDE = 840  # cells of the plan, about the sensor
CLEARANCE = 0.15  # m; what is lower is ground
BEAMS = 720  # of the virtual scan; the first looks backwards
UPPER_BODY = (0.9, 2.0)  # m; what is lower hides nobody
ELEVATIONS = 128
SECTORS, RING = 90, 0.5  # of the ground, and m
STEEPEST, STEP, LONGEST_RISE = 0.15, 0.04, 1.5  # of a ramp; and m up, and along, between returns


class Relief(NamedTuple):
    """In a level frame beneath the sensor."""

    columns: NDArray[np.int64]  # by x and y: a bit for each layer that holds a return
    taken: Ints  # flat indices of the columns that hold any
    furthest: Singles  # by pair of beams and `elevation`: the furthest return, or 0
    ranges: Singles  # of the virtual scan; inf where only ground is seen, NaN where nothing is
    height: float  # of the sensor


class ReliefMaker:
    """Each relief is good until the next is made, as they share their memory."""

    def __init__(self) -> None:
        self._columns, self._taken = np.zeros((SIDE, SIDE), np.int64), np.zeros(0, np.int64)

    def make(
        self, points: Singles, delays: Singles, axes: Floats, height: float, twist: SE2
    ) -> Relief:
        """The sensor moves by `twist` in a second. `delays` may be empty."""
        self._columns.reshape(-1)[self._taken] = 0
        level = _level(points, delays, axes, twist.position, twist.heading)
        self._taken, furthest, ranges = _stack(level, _ground(level, height), self._columns)
        return Relief(self._columns, self._taken, furthest, ranges, height)


@kernel
def beam_of(place: complex) -> int:
    return int((bearing(place) / math.tau + 0.5) * BEAMS + 0.5) % BEAMS


@kernel
def elevation(distance: float, rise: float) -> int:
    """It grows with the angle, by about one for each degree, and is quicker to find."""
    return int((rise / (distance + abs(rise)) + 1) * (ELEVATIONS - 1) / 2)


@kernel
def _level(
    points: Singles, delays: Singles, axes: Floats, velocity: complex, turn_rate: float
) -> Singles:
    """Rows of x, y, z, range and beam, for the points that are valid."""
    level, count = np.empty((len(points), 5), np.float32), 0
    for i in range(len(points)):
        a, b, c = points[i, 0], points[i, 1], points[i, 2]
        x = axes[0, 0] * a + axes[0, 1] * b + axes[0, 2] * c
        y = axes[1, 0] * a + axes[1, 1] * b + axes[1, 2] * c
        z = axes[2, 0] * a + axes[2, 1] * b + axes[2, 2] * c
        if not (x * x + y * y > NEAREST**2 and abs(z) < FURTHEST):
            continue
        if len(delays):
            turn = turn_rate * delays[i]
            cos, sin = 1 - turn * turn / 2, turn - turn * turn * turn / 6
            x, y = cos * x - sin * y, sin * x + cos * y
            x, y = x + velocity.real * delays[i], y + velocity.imag * delays[i]
        distance = math.sqrt(x * x + y * y)
        if 0 < distance < FURTHEST:
            level[count, 0], level[count, 1], level[count, 2] = x, y, z
            level[count, 3], level[count, 4] = distance, beam_of(complex(x, y))
            count += 1
    return level[:count]


@kernel
def _patch(level: Singles, i: int) -> tuple[int, int]:
    return int(level[i, 4]) * SECTORS // BEAMS, int(level[i, 3] / RING)


@kernel
def _ground(level: Singles, height: float) -> Floats:
    """Its z in each patch. From the floor beneath the sensor it follows what is flat and gentle."""
    shape = SECTORS, int(FURTHEST / RING) + 1
    low, high = np.full(shape, np.inf), np.full(shape, -np.inf)
    for i in range(len(level)):
        patch, z = _patch(level, i), level[i, 2]
        if z + height < UPPER_BODY[1]:
            low[patch], high[patch] = min(low[patch], z), max(high[patch], z)
    for sector in range(SECTORS):
        ground, run = -height, 0.0
        for ring in range(shape[1]):
            run, z = min(run + RING, LONGEST_RISE), low[sector, ring]
            if high[sector, ring] - z < CLEARANCE and abs(z - ground) < STEP + STEEPEST * run:
                ground, run = z, 0.0
            low[sector, ring] = ground
    return low


@kernel
def _stack(
    level: Singles, ground: Floats, columns: NDArray[np.int64]
) -> tuple[Ints, Singles, Singles]:
    """Fills in `columns`. A beam ends at what would hide a body, or else at anything lower."""
    taken, count = np.empty(len(level), np.int64), 0
    furthest = np.zeros((BEAMS // 2, ELEVATIONS), np.float32)
    nearest = np.full((2, BEAMS), np.nan, np.float32)  # of the lower things, and of the upper
    for i in range(len(level)):
        distance, beam = level[i, 3], int(level[i, 4])
        height = level[i, 2] - ground[_patch(level, i)]
        ray = beam // 2, elevation(distance, level[i, 2])
        furthest[ray] = max(furthest[ray], distance)
        is_obstacle = CLEARANCE < height < UPPER_BODY[1]
        band, end = int(is_obstacle and height > UPPER_BODY[0]), distance if is_obstacle else np.inf
        if not nearest[band, beam] < end:
            nearest[band, beam] = end
        x, y = int(level[i, 0] / CELL + SIDE / 2), int(level[i, 1] / CELL + SIDE / 2)
        if CLEARANCE < height < LAYERS * CELL and 0 <= x < SIDE and 0 <= y < SIDE:
            taken[count] = x * SIDE + y
            count += columns[x, y] == 0
            columns[x, y] |= 1 << int(height / CELL)
    ranges = np.empty(BEAMS, np.float32)
    for beam in range(BEAMS):
        upper = _bridged(nearest[1], beam)
        ranges[beam] = upper if upper < np.inf else _bridged(nearest[0], beam)
    return taken[:count], furthest, ranges


@kernel
def _bridged(ranges: Singles, beam: int) -> float:
    """A sparse cloud leaves the odd beam out, even on a wall."""
    if ranges[beam] < np.inf:
        return float(ranges[beam])
    for width in (1, 2):
        before, after = ranges[beam - width], ranges[(beam + width) % BEAMS]
        if before < np.inf and after < np.inf:
            return float((before + after) / 2 if abs(before - after) < 0.3 else max(before, after))
    return float(ranges[beam])
