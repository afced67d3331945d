"""One scan, deskewed, in the tracker's frame, and what it says about any spot."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.points import norm, scaled
from trodden.motion.records import Floats, Points
from trodden.motion.scans.beams import LocalScan
from trodden.motion.se2 import SE2

# What a scan saw at a spot.
UNSEEN, EMPTY, NO_ECHO, OCCUPIED, PERSON = range(5)

WIDEST_WINDOW = 24  # beams either side
JOIN = 0.13  # m between neighbouring returns of one surface, beyond the beams' own spacing
SLANT = 1.5  # how much a slanting surface stretches that spacing


class Sweep(NamedTuple):
    """Beams in anticlockwise order, with the scanner's motion during them taken out."""

    t: float
    origin: complex  # of the middle beam
    facing: complex  # its direction
    step: float
    ranges: Floats  # inf for no echo, NaN for an unusable beam
    points: Points  # not finite where there is no return


def deskew(scan: LocalScan, t: float, scanner: SE2, velocity: complex, turn_rate: float) -> Sweep:
    """`scanner` is the pose at the scan's stamp, and `velocity` is in the tracker's frame."""
    points = np.empty(len(scan.ranges), np.complex128)
    _place_returns(scan, scanner.position, scanner.rotation, velocity, turn_rate, points)
    first, last = float(scan.delays[0]), float(scan.delays[-1])
    middle = (first + last) / 2
    facing = cmath.rect(1, scanner.heading + scan.middle + turn_rate * middle)
    step = max(scan.step + turn_rate * (last - first) / len(points), scan.step / 2)
    return Sweep(t, scanner.position + velocity * middle, facing, step, scan.ranges, points)


@kernel
def _place_returns(
    scan: LocalScan,
    position: complex,
    rotation: complex,
    velocity: complex,
    turn_rate: float,
    points: Points,
) -> None:
    for i in range(len(points)):
        turn = turn_rate * scan.delays[i]
        spin = rotation * complex(math.cos(turn), math.sin(turn)) if turn else rotation
        points[i] = (
            position
            + scaled(velocity, scan.delays[i])
            + scaled(scan.rays[i] * spin, scan.ranges[i])
        )


@kernel
def are_joined(a: complex, b: complex, spacing: float) -> bool:
    """Whether two returns are on one surface, where the beams are `spacing` apart."""
    return norm(a - b) < JOIN + SLANT * spacing


class Window(NamedTuple):
    """The beams of one scan that pass near a spot. There are none if it is out of view."""

    start: int
    stop: int
    distance: float  # to the spot


@kernel
def window_on(spot: complex, width: float, step: float, count: int) -> Window:
    """The spot is in the frame of the middle beam, and `width` is across the beams."""
    distance, beam = norm(spot), bearing(spot) / step + (count - 1) / 2
    if not -0.5 < beam < count - 0.5:
        return Window(0, 0, distance)
    half = min(width / (distance * step) + 0.5, WIDEST_WINDOW)
    return Window(max(math.ceil(beam - half), 0), min(int(beam + half) + 1, count), distance)


@kernel
def look(ranges: Floats, window: Window, depth: float) -> int:
    """What a scan saw within `depth` of a spot. A negative range is a return from a person."""
    person, hidden, silent = False, window.start == window.stop, False
    for i in range(window.start, window.stop):
        seen = ranges[np.uintp(i)]
        beyond = abs(seen) - window.distance
        if abs(beyond) <= depth:
            if seen > 0:
                return OCCUPIED
            person = True
        hidden |= beyond < 0
        silent |= not beyond < math.inf
    return PERSON if person else UNSEEN if hidden else NO_ECHO if silent else EMPTY


@kernel
def look_now(sweep: Sweep, point: complex, width: float, depth: float) -> int:
    spot = (point - sweep.origin) * sweep.facing.conjugate()
    return look(sweep.ranges, window_on(spot, width, sweep.step, len(sweep.ranges)), depth)


@kernel
def bearing(point: complex) -> float:
    """The argument of `point` to within 0.0002 rad, several times faster than atan2."""
    x, y = abs(point.real), abs(point.imag)
    ratio = min(x, y) / max(x, y, 1e-12)
    square = ratio * ratio
    angle = ratio * (0.999214 + square * (-0.321175 + square * (0.146264 - 0.038986 * square)))
    angle = math.pi / 2 - angle if y > x else angle
    return math.copysign(math.pi - angle if point.real < 0 else angle, point.imag)
