"""A scan's raw ranges, cleaned and put in order, in the scanner's own frame."""

import math
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Points
from trodden.motion.se2 import SE2

Outline: TypeAlias = tuple[tuple[float, float], ...]

MOST_BEAMS = 4096  # a finer scan is thinned
NEAREST = 0.05  # m; a shorter range is a fault, or the scanner's own window


class RawScan(NamedTuple):
    """As a scanner gives it."""

    t: float
    first: float  # rad
    step: float  # rad, of either sign
    ranges: Floats
    beam_period: float = 0.0  # s
    first_delay: float = 0.0  # s from `t` to the first beam
    mount: SE2 = SE2()
    people: Floats | None = None  # found in its cloud: rows of x, y, sigma and log-odds

    def reversed_in_time(self) -> "RawScan":
        last_delay = self.first_delay + self.beam_period * (len(self.ranges) - 1)
        return self._replace(beam_period=-self.beam_period, first_delay=last_delay)


class LocalScan(NamedTuple):
    """Beams in anticlockwise order."""

    middle: float  # rad; the direction of the middle beam
    step: float
    ranges: Floats  # inf for no echo, NaN for an unusable beam
    rays: Points  # the direction of each beam
    delays: Floats  # s from the stamp to each beam


def clean(scan: RawScan, body: Outline, max_range: float) -> LocalScan:
    """`body` is the robot's outline in its own frame. Beams that end inside it are unusable."""
    stride = -(-len(scan.ranges) // MOST_BEAMS)
    way, step = stride if scan.step > 0 else -stride, abs(scan.step) * stride
    timing = scan.first_delay, scan.beam_period
    first, last, rays, delays = _geometry(scan.first, scan.step, len(scan.ranges), way, *timing)
    nearest = _clear_of_body(first, step, len(rays), scan.mount, body)
    ranges = np.empty(len(rays))
    _limit(scan.ranges, way, nearest, float(max_range), ranges)
    return LocalScan((first + last) / 2, step, ranges, rays, delays)


def clear_of_body(people: Floats, mount: SE2, body: Outline) -> Floats:
    """The rows of x, y and more that are not on the robot itself."""
    if not body:
        return people
    nearest = _clear_of_body(0.0, math.radians(1), 360, mount, body)
    places = people[:, 0] + 1j * people[:, 1]
    return people.compress(abs(places) > nearest[np.angle(places, deg=True).astype(int)], axis=0)


@kernel
def _limit(raw: Floats, way: int, nearest: Floats, furthest: float, ranges: Floats) -> None:
    for i, distance in enumerate(raw[::way]):
        usable = distance > nearest[i]
        ranges[i] = math.nan if not usable else math.inf if distance > furthest else distance


@lru_cache(maxsize=16)
def _geometry(
    first: float, step: float, count: int, stride: int, first_delay: float, beam_period: float
) -> tuple[float, float, Points, Floats]:
    """The first and last angle, and each beam's direction and delay."""
    beams = np.arange(count, dtype=np.float64)[::stride]
    angles = first + step * beams
    return (
        float(angles[0]),
        float(angles[-1]),
        np.exp(1j * angles),
        first_delay + beam_period * beams,
    )


@lru_cache(maxsize=16)
def _clear_of_body(first: float, step: float, count: int, mount: SE2, body: Outline) -> Floats:
    """The range at which each beam has finally left the robot."""
    rays, nearest = np.exp(1j * (first + step * np.arange(count))), np.full(count, NEAREST)
    corners = [mount.inverse().apply(complex(*corner)) for corner in body]
    for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
        a, b = start / rays, end / rays  # as seen along each beam
        crosses = (a.imag > 0) != (b.imag > 0)
        a, b = a[crosses], b[crosses]
        leaves = a.real + (b.real - a.real) * a.imag / (a.imag - b.imag)
        nearest[crosses] = np.maximum(nearest[crosses], leaves + NEAREST)
    return nearest
