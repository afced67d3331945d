"""Finds the floor in a sensor's clouds, whichever way up the sensor is.

Walls and ceilings are planes too. The floor is the one that has nothing beneath it, and on which
things stand. Where none is in view, it is taken to lie at the lowest returns.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trodden.motion.clouds.planes import Plane, large_planes
from trodden.motion.detection.network import Singles
from trodden.motion.jit import kernel
from trodden.motion.records import Floats

SEARCH_POINTS, FOLLOW_POINTS = 12_000, 3_000  # of a cloud, that are looked at
SEARCH_EVERY = (12, 100)  # clouds, before and after it is sure which way is up
CELL, SIDE = 0.2, 160  # m, and cells of the plan about the sensor
ANKLE, KNEE, HEAD = 0.12, 0.5, 2.1  # m above the floor
WIDEST_THING = 2.5  # m; anything wider may be a wall, which touches floor and ceiling alike
ENOUGH_FLOOR = 1.5  # m² of bare floor, that leave no doubt of a plane
SOMEONE = 0.5  # m of things that stand, which may be a person
EXACT = 2e-4  # m
SAME_WAY = math.cos(math.radians(20))
UPRIGHT = math.cos(math.radians(55))

# What counts for a plane, as rough log-odds.
AS_STATED, AS_USUAL, SIDEWAYS = 5.0, 2.2, -1.5  # by its direction; upside down is 0
SEEN, THINGS_STAND, PEOPLE = 2.0, 4.0, 5.0  # at most
BENEATH, HEIGHT = -30.0, -0.2  # for all of the points, and for each metre up to the sensor
INCUMBENT = (1.0, 6.0)  # for the way up that is in use, before and after it is sure


class StatedMount(NamedTuple):
    """What tf says of the sensor."""

    up: tuple[float, float, float]  # in its own frame
    height: float  # m


class FloorFinder:
    """For one sensor. `shows_people` says whether a cloud, levelled so, has someone in it."""

    def __init__(self, shows_people: Callable[[Singles, Floats, float], bool]) -> None:
        self._shows_people = shows_people
        self._floor: Plane | None = None
        self._is_seen = self._is_sure = self._is_optical = False
        self._clouds = 0
        self.has_turned_over = False  # at the latest cloud

    def find(self, points: Singles, stated: StatedMount | None) -> tuple[Floats, float]:
        """Rows of forward, left and up in the sensor's frame, and the sensor's height."""
        before = self._floor
        if self._clouds % SEARCH_EVERY[self._is_sure] == 0 or self._clouds in (2, 5):
            self._search(points, stated)
        if not self._floor:
            return np.eye(3), 0.0
        self.has_turned_over = bool(before and before.up @ self._floor.up < SAME_WAY)
        self._clouds += 1
        if self._is_seen:
            self._floor = _refined(self._floor, _sample(points, FOLLOW_POINTS))
        return _axes(self._floor.up, self._is_optical), self._floor.height

    def is_exact(self, points: Singles) -> bool:
        """Whether the floor's points have no noise, as a simulator's may not."""
        if not self._floor:
            return False
        heights = _levelled(_sample(points, SEARCH_POINTS), self._floor)[:, 2]
        heights = heights[abs(heights) < ANKLE / 2]
        return bool(len(heights) and np.median(abs(heights - np.median(heights))) < EXACT)

    def _search(self, cloud: Singles, stated: StatedMount | None) -> None:
        if len(points := _sample(cloud, SEARCH_POINTS)) < 100:
            return
        if not self._floor:  # a camera sees only what lies along its z
            self._is_optical = bool(np.mean(points[:, 2] > 0.4 * abs(points[:, 0])) > 0.999)
        usual = np.array([0.0, -1.0, 0.0] if self._is_optical else [0.0, 0.0, 1.0])
        # A tf that gives no tilt and no height is often a mere placeholder.
        stated = stated if stated and (stated.height > 0.05 or stated.up[2] < 0.999) else None
        expected = np.array(stated.up) if stated else usual
        floors = [*([self._floor] if self._floor else []), *_candidates(points, expected, stated)]
        areas, beneath, standing = np.array([_judge(_levelled(points, x)) for x in floors]).T
        ups, heights = np.array([x.up for x in floors]), np.array([x.height for x in floors])
        merits = SEEN * np.minimum(areas / ENOUGH_FLOOR, 1) + BENEATH * beneath + HEIGHT * heights
        alike, prior = ups @ expected, AS_STATED if stated else AS_USUAL
        merits += np.where(alike > UPRIGHT, prior + alike - 1, SIDEWAYS * (alike > -UPRIGHT))
        merits += THINGS_STAND * np.tanh(standing / THINGS_STAND)
        # In a bare room only a person tells the floor from the ceiling.
        rival = int(np.argmax(merits - prior * (alike > UPRIGHT)))
        axes = _axes(ups[rival], self._is_optical)
        has_people = not self._is_sure and standing[rival] > SOMEONE
        if has_people := has_people and self._shows_people(cloud, axes, float(heights[rival])):
            merits += PEOPLE * (ups @ ups[rival] > SAME_WAY)
        if self._floor:
            merits += INCUMBENT[self._is_sure] * (ups @ self._floor.up > SAME_WAY)
            merits[0] += (1 + SEEN * self._is_seen) / 2
        best = int(np.argmax(merits))
        self._is_seen = (self._is_seen and not best) or areas[best] > ENOUGH_FLOOR / 3
        self._is_sure |= bool(has_people or stated or standing[best] > THINGS_STAND)
        self._floor = floors[best]


def _candidates(points: Floats, expected: Floats, stated: StatedMount | None) -> list[Plane]:
    """The planes in view; and one that is not, at the lowest returns and parallel to a ceiling."""
    planes = large_planes(points)
    ceilings = [-plane.up for plane in planes if -plane.up @ expected > UPRIGHT]
    up = expected if stated or not ceilings else max(ceilings, key=expected.dot)
    depth = max(-float(np.quantile(points @ up, 0.001)), stated.height if stated else 0.0)
    return [*planes, Plane(up, depth)]


def _sample(points: Singles, most: int) -> Floats:
    """The stride is odd, so as not to keep to a few of a lidar's rings."""
    some = points[:: len(points) // most | 1].astype(np.float64)
    squares = np.einsum("ij,ij->i", some, some)
    return np.asarray(some[(squares > 0.25**2) & (squares < (SIDE * CELL) ** 2)])


def _axes(up: Floats, is_optical: bool) -> Floats:
    """Forward is a lidar's x or a camera's z, unless that points at the floor or the sky."""
    x, y, z = np.eye(3)
    ahead, top = (z, -y) if is_optical else (x, z)
    forward = ahead - (ahead @ up) * up
    if forward @ forward < 0.02:
        forward = top - (top @ up) * up
    (a, b, c), (d, e, f) = up, forward / math.sqrt(forward @ forward)
    return np.array([(d, e, f), (b * f - c * e, c * d - a * f, a * e - b * d), up])


def _levelled(points: Floats, floor: Plane) -> Floats:
    levelled = points @ _axes(floor.up, False).T
    levelled[:, 2] += floor.height
    return np.asarray(levelled)


def _refined(floor: Plane, points: Floats) -> Plane:
    """Follows a robot that rocks, or a head that nods."""
    forward, left, up = _axes(floor.up, False)
    slope_x, slope_y, rise = _misfit(_levelled(points, floor))
    up = up - slope_x * forward - slope_y * left
    return Plane(up / math.sqrt(up @ up), floor.height - rise)


@kernel
def _cell(point: Floats) -> int:
    """Of the plan; the last is for all that lies outside."""
    x, y = point[0] / CELL + SIDE / 2, point[1] / CELL + SIDE / 2
    return int(x) * SIDE + int(y) if 1 <= x < SIDE - 1 and 1 <= y < SIDE - 1 else SIDE * SIDE


@kernel
def _misfit(points: Floats) -> tuple[float, float, float]:
    """The floor as z = a x + b y + c, by robust least squares over the cells that are bare."""
    is_taken = np.zeros(SIDE * SIDE + 1, np.bool_)
    for point in points:
        is_taken[_cell(point)] |= 2 * ANKLE < point[2] < HEAD
    a = b = c = 0.0
    for tolerance in (0.03, 0.015, 0.006):  # m for each metre of range, and for three more
        xx = yy = 2.0  # a prior for no change, where few points or one line of them decide
        n, xy, sx, sy, xz, yz, sz = 2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for point in points:
            x, y, z = point[0], point[1], point[2]
            distance = math.sqrt(x * x + y * y) + 3
            error = (z - a * x - b * y - c) / (tolerance * distance)
            if abs(error) < 1 and not is_taken[_cell(point)]:
                w = (4 * (1 - error * error) / distance) ** 2
                xx, xy, yy, n = xx + w * x * x, xy + w * x * y, yy + w * y * y, n + w
                sx, sy, sz = sx + w * x, sy + w * y, sz + w * z
                xz, yz = xz + w * x * z, yz + w * y * z
        xx, xy, yy = xx - sx * sx / n, xy - sx * sy / n, yy - sy * sy / n
        xz, yz, det = xz - sx * sz / n, yz - sy * sz / n, xx * yy - xy * xy
        a, b = (xz * yy - yz * xy) / det, (yz * xx - xz * xy) / det
        c = (sz - a * sx - b * sy) / n
    return a, b, c


@kernel
def _judge(points: Floats) -> tuple[float, float, float]:
    """Of the plane z = 0: its bare area, the share of points beneath, and how much stands on it."""
    low, high = np.full(SIDE * SIDE + 1, np.inf), np.zeros(SIDE * SIDE + 1)
    on_plane, beneath = np.zeros(SIDE * SIDE + 1, np.bool_), 0
    for point in points:
        cell, z = _cell(point), point[2]
        beneath += z < -2 * ANKLE
        on_plane[cell] |= abs(z) < ANKLE / 2
        if ANKLE < z < HEAD + KNEE / 2:
            low[cell], high[cell] = min(low[cell], z), max(high[cell], z)
    area = standing = 0.0
    for cell in range(SIDE * SIDE):
        if on_plane[cell]:
            is_bare = high[cell] + high[cell - 1] + high[cell + 1] == 0
            area += CELL * CELL * (is_bare and high[cell - SIDE] + high[cell + SIDE] == 0)
    for cell in range(SIDE * SIDE):
        if high[cell] > 0:
            width, bottom, top = _take_thing(low, high, cell)
            if width < WIDEST_THING and top - bottom > KNEE / 2:
                standing += (top - bottom) * ((bottom < KNEE and top < HEAD) - (bottom > KNEE) / 2)
    return area, beneath / len(points), standing


@kernel
def _take_thing(low: Floats, high: Floats, first: int) -> tuple[float, float, float]:
    """Clears the cells joined to `first`. Returns their reach from it, their bottom and top."""
    width, bottom, top = 0, low[first], high[first]
    cells, high[first] = [first], 0.0
    while cells:
        cell = cells.pop()
        width = max(width, abs(cell // SIDE - first // SIDE), abs(cell % SIDE - first % SIDE))
        for middle in (cell - SIDE, cell, cell + SIDE):
            for other in range(middle - 1, middle + 2):
                if high[other] > 0:
                    bottom, top, high[other] = min(bottom, low[other]), max(top, high[other]), 0.0
                    cells.append(other)
    return width * CELL, bottom, top
