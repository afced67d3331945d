"""One scan, laid out on the map.

Throughout this package a point is a complex number, x + iy, so that a turn is a product.
"""

import cmath
import math
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Floats, Points

Flags: TypeAlias = NDArray[np.bool_]
Outline: TypeAlias = tuple[tuple[float, float], ...]

MOST_BEAMS = 4096  # a finer scan is thinned
NEAREST = 0.05  # m; a shorter range is a fault, or the scanner's own window


class Place(NamedTuple):
    """A pose; equally, the motion that takes the origin to it."""

    position: complex = 0j
    heading: float = 0.0

    def carry(self, point: complex) -> complex:
        return self.position + point * cmath.rect(1, self.heading)

    def compose(self, inner: "Place") -> "Place":
        return Place(self.carry(inner.position), self.heading + inner.heading)


class Sweep(NamedTuple):
    """Beams in anticlockwise order. Headings and points are in the map frame."""

    t: float
    place: Place  # of the scanner
    facing: complex  # the direction of the middle beam
    step: float
    ranges: Floats  # inf for no echo, NaN for an unusable beam
    points: Points  # not finite where there is no return

    @property
    def first_heading(self) -> float:
        return cmath.phase(self.facing) - self.step * (len(self.ranges) - 1) / 2


class Optics:
    """Makes sweeps from the raw ranges of a scanner at `mount` on a robot shaped like `body`."""

    def __init__(self, mount: Place, body: Outline, max_range: float) -> None:
        self._mount, self._body, self._max_range = mount, body, max_range

    def sweep(self, t: float, robot: Place, first: float, step: float, ranges: Floats) -> Sweep:
        stride = -(-len(ranges) // MOST_BEAMS)
        step, ranges = step * stride, ranges[::stride]
        if step < 0:
            first, step, ranges = first + step * (len(ranges) - 1), -step, ranges[::-1]
        rays, nearest = _beams(first, step, len(ranges), self._mount, self._body)
        ranges = np.where(ranges > nearest, ranges, math.nan)
        ranges[ranges > self._max_range] = math.inf
        place = robot.compose(self._mount)
        with np.errstate(invalid="ignore"):
            points = place.position + ranges * (rays * cmath.rect(1, place.heading))
        middle = place.heading + first + step * (len(ranges) - 1) / 2
        return Sweep(t, place, cmath.rect(1, middle), step, ranges, points)


@lru_cache(maxsize=8)
def _beams(
    first: float, step: float, count: int, mount: Place, body: Outline
) -> tuple[Points, Floats]:
    """Each beam's direction, and the range at which it is finally clear of the robot."""
    rays = np.exp(1j * (first + step * np.arange(count)))
    nearest = np.full(count, NEAREST)
    corners = [(complex(*c) - mount.position) * cmath.rect(1, -mount.heading) for c in body]
    for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
        a, b = start / rays, end / rays  # as seen along each beam
        crosses = (a.imag > 0) != (b.imag > 0)
        a, b = a[crosses], b[crosses]
        leaves = a.real + (b.real - a.real) * a.imag / (a.imag - b.imag)
        nearest[crosses] = np.maximum(nearest[crosses], leaves + NEAREST)
    return rays, nearest
