"""Random ways through a place, for people and for robots."""

import cmath
import math
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy.ndimage import distance_transform_edt, gaussian_filter1d

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Points

CELL = 0.1  # m


class Clearance(NamedTuple):
    """How far each cell is from anything solid."""

    metres: Floats
    corner: complex

    @classmethod
    def of(cls, solid: Points, around: Points, least_points: int = 1) -> Self:
        corner = complex(around.real.min() - 12, around.imag.min() - 12)
        spans = np.ptp(around.imag) + 24, np.ptp(around.real) + 24
        bins = [int(span / CELL) for span in spans]
        edges = [(0, count * CELL) for count in bins]
        counts = np.histogram2d((solid - corner).imag, (solid - corner).real, bins, edges)[0]
        counts[0, 0] = least_points
        return cls(distance_transform_edt(counts < least_points) * CELL, corner)


@kernel
def clearance_at(clearance: Clearance, point: complex) -> float:
    at = (point - clearance.corner) / CELL
    rows, columns = clearance.metres.shape
    is_inside = 0 <= at.imag < rows and 0 <= at.real < columns
    return float(clearance.metres[int(at.imag), int(at.real)]) if is_inside else 1.0


def smooth_noise(rng: Generator, t: Floats, seconds: float) -> Floats:
    """Of about unit variance, and steady for so long."""
    knots = np.arange(t[0] - seconds, t[-1] + 2 * seconds, seconds) - rng.uniform(0, seconds)
    return np.interp(t, knots, rng.normal(0, 1.2, len(knots)))


def speeds_of(rng: Generator, t: Floats, usual: float, stopping: float) -> Floats:
    """About `usual`, but at rest for roughly a share `stopping` of the time."""
    pauses = smooth_noise(rng, t, rng.uniform(2, max(15, np.ptp(t))))
    moving = (pauses >= np.quantile(pauses, stopping)).astype(float)
    eased = gaussian_filter1d(moving, 0.35 * len(t) / np.ptp(t))
    return usual * eased * np.exp(0.1 * smooth_noise(rng, t, 2.0))


def wander(
    rng: Generator,
    clearance: Clearance,
    t: Floats,
    speeds: Floats,
    start: tuple[int, complex, complex],
    robot: Points,
) -> Points:
    """A way that passes a place in a direction at one scan, all given by `start`.

    It keeps clear of the `robot` too, and is NaN beyond where it gets stuck.
    """
    scan, place, heading = start
    dt = np.gradient(t)
    turns = rng.choice([0.1, 0.3, 0.8]) * smooth_noise(rng, t, 1.5) * dt
    way, margin = np.empty(len(t), complex), rng.uniform(0.25, 0.6)
    for part, sign in ((slice(scan, None), 1), (slice(scan, None, -1), -1)):
        steps = np.column_stack([speeds * dt, turns, dt])[part].copy()
        way[part] = _steer(clearance, place, sign * heading, steps, robot[part].copy(), margin)
    return way


@kernel
def _steer(
    clearance: Clearance, at: complex, heading: complex, steps: Floats, robot: Points, margin: float
) -> Points:
    way = np.full(len(steps), complex(np.nan, np.nan))
    for k, (length, turn, dt) in enumerate(steps):
        if clearance_at(clearance, at) < 0.1 or abs(at - robot[k]) < 0.3:
            break
        way[k], best, wanted = at, -np.inf, 0.0
        for angle in np.linspace(-2.4, 2.4, 25):
            along, room, least = heading * cmath.rect(1.0, angle), 0.0, margin
            for ahead in (0.15, 0.3, 0.45, 0.6, 0.8, 1.0, 1.2, 1.5):
                point = at + along * ahead
                least = min(least, clearance_at(clearance, point), abs(point - robot[k]) - 0.25)
                room += least / margin
            if room - 1.5 * abs(angle) > best:
                best, wanted = room - 1.5 * abs(angle), angle
        is_moving = min(length / dt / 0.3, 1.0)
        heading *= cmath.rect(1.0, is_moving * (turn + wanted * min(3.5 * dt, 1.0)))
        at += heading * length * max(math.cos(wanted), 0.1)
    return way
