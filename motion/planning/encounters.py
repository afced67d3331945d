"""How many tracked people a robot can expect to come close to, along each of many paths."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.mixture import Mixture
from trodden.motion.jit import kernel, kernel_fastmath
from trodden.motion.points import as_xy, norm
from trodden.motion.records import Floats, Ints, Points

LIVE_HORIZON = 20.0  # s for which tracked people are forecast
TAIL = 3.0  # sigmas, beyond which nothing counts
SQUARED_DISC = math.pi / 4  # the length of a box as wide as a disc and of its area, in diameters

# The inner loop takes many paths at once, if it has no branch and every number is a float32.
Singles = NDArray[np.float32]
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
NUDGE = np.float32(1e-12)  # m; gives a direction to no move
A1, A3, A5, A7 = np.array([1.1737, -1.4277, 1.0843, -0.3303], np.float32)


def resampled(values: NDArray[Any], times: Floats, wanted: Floats) -> NDArray[Any]:
    """Interpolate each row of `values`."""
    place = np.interp(wanted, times, np.arange(len(times)))
    before = np.minimum(place.astype(np.int64), len(times) - 2)
    return _between(np.ascontiguousarray(values), before, place - before)


def meetings(people: Iterable[Mixture], robots: Points, radius: float) -> Floats:
    """The number of people who are expected to come within `radius` by each time, as (path, time).

    Of each Gaussian, that is the share which the robot has swept up or now covers.
    """
    origin = complex(robots[0, 0])  # so that what is near is exact
    places = np.ascontiguousarray(as_xy(robots - origin).transpose(1, 2, 0), np.float32)
    gains = np.zeros(robots.shape[::-1], np.float32)
    for mixture in people:
        _add_person(mixture, origin, places, float(radius), gains)
    return np.asarray(gains.cumsum(axis=0, dtype=float).T.copy())


@kernel
def _between(values: NDArray[Any], before: Ints, onward: Floats) -> NDArray[Any]:
    wanted = np.empty((len(values), len(before)), values.dtype)
    for row in range(len(values)):
        for column in range(len(before)):
            at = np.uintp(before[column])
            start, end = values[row, at], values[row, at + np.uintp(1)]
            wanted[row, column] = start + (end - start) * onward[column]
    return wanted


@kernel
def _add_person(
    mixture: Mixture, origin: complex, places: Singles, radius: float, gains: Singles
) -> None:
    """`places` are (time, x or y, path), from the `origin`; `gains` are (time, path)."""
    weights, means, variances, elongations = mixture
    gaussian, shares = np.empty(9, np.float32), np.empty(gains.shape[1], np.float32)
    for one in range(weights.shape[1]):
        shares[:] = 0
        for time in range(len(gains)):
            earlier = max(time - 1, 0)
            before, mean = means[earlier, one] - origin, means[time, one] - origin
            variance, elongation = variances[time, one], elongations[time, one]
            reach = radius + TAIL * math.sqrt((variance + norm(elongation)) / 2)
            numbers = before.real, before.imag, mean.real, mean.imag, weights[time, one]
            spread = variance, elongation.real, elongation.imag, reach
            for index, number in enumerate((*numbers, *spread)):
                gaussian[index] = number
            _sweep(gaussian, places[earlier], places[time], radius, shares, gains[time])


@kernel_fastmath
def _sweep(
    gaussian: Singles, starts: Singles, ends: Singles, radius: float, shares: Singles, met: Singles
) -> None:
    """Take one step of one Gaussian along every path. Its `shares` are those met already.

    A step is a straight move of the Gaussian past the robot. Lengths along the move and across it
    are scaled by TAIL of the Gaussian's sigmas that way.
    """
    from_x, from_y, x, y, weight, variance, along_x, along_diagonal, reach = gaussian
    across, half = np.float32(radius), np.float32(SQUARED_DISC * radius)
    tail = np.float32(TAIL**2 / 2)
    near = np.int32(0)
    for path in range(len(shares)):
        gap_x, gap_y = x - ends[0, path], y - ends[1, path]
        near |= np.int32(
            _is_near(gap_x, gap_y, from_x - starts[0, path], from_y - starts[1, path], reach)
        )
    for path in range(len(shares) if near else 0):
        gap_x, gap_y = x - ends[0, path], y - ends[1, path]
        was_x, was_y = from_x - starts[0, path], from_y - starts[1, path]
        move_x, move_y = gap_x - was_x, gap_y - was_y
        move_x = move_x if abs(move_x) > NUDGE else NUDGE
        length = np.sqrt(move_x * move_x + move_y * move_y)
        cos, sin = move_x / length, move_y / length
        ahead, aside = gap_x * cos + gap_y * sin, gap_y * cos - gap_x * sin
        excess = along_x * (cos * cos - sin * sin) + along_diagonal * (cos + cos) * sin
        scale = ONE / np.sqrt(tail * (variance - excess))
        abreast = _below((across - aside) * scale) - _below((-across - aside) * scale)
        scale = ONE / np.sqrt(tail * (variance + excess))
        to_come = _below((-half - ahead) * scale)
        swept = abreast * (_below((length - half - ahead) * scale) - to_come)
        covered = abreast * (_below((half - ahead) * scale) - to_come)
        gain = min(max(max(swept, ZERO), covered - shares[path]), ONE - shares[path])
        gain = gain if _is_near(gap_x, gap_y, was_x, was_y, reach) else ZERO  # the box has corners
        shares[path] += gain
        met[path] += gain * weight


@kernel_fastmath
def _is_near(
    x: np.float32, y: np.float32, was_x: np.float32, was_y: np.float32, reach: np.float32
) -> bool:
    """Whether a move may have passed within `reach` of the origin."""
    receding = max(x * (x - was_x) + y * (y - was_y), ZERO)
    return bool(x * x + y * y - receding - receding < reach * reach)


@kernel_fastmath
def _below(tails: np.float32) -> np.float32:
    """The normal distribution to within 0.01, by a polynomial that is flat beyond one TAIL."""
    x = min(max(tails, -ONE), ONE)
    y = x * x
    return np.float32(HALF + x * (A1 + y * (A3 + y * (A5 + y * A7))))
