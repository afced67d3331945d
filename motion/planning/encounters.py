"""How many tracked people a robot can expect to come close to, along each of many paths."""

import math

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.mixture import Mixture
from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Points

LIVE_HORIZON = 20.0  # s for which tracked people are forecast
TAIL = 3.0  # sigmas, beyond which nothing counts
SQUARED_DISC = math.pi / 4  # the length of a box as wide as a disc and of its area, in diameters

# The inner loop takes many paths at once, if it has no branch and every number is a float32.
Singles = NDArray[np.float32]
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
NUDGE = np.float32(1e-12)  # m; gives a direction to no move
A1, A3, A5, A7 = np.array([1.1737, -1.4277, 1.0843, -0.3303], np.float32)


@kernel
def add_meetings(mixture: Mixture, robots: Points, radius: float, met: Floats) -> None:
    """Add the chance that one person has come within `radius` by each time, as (path, time).

    Of each Gaussian, that is the share which the robot has swept up or now covers.
    """
    weights, means, variances, elongations = mixture
    (paths, times), origin = robots.shape, means[0, 0]  # so that what is near is exact
    places = np.empty((times, 2, paths), np.float32)
    for time in range(times):
        for path in range(paths):
            place = robots[path, time] - origin
            places[time, 0, path], places[time, 1, path] = place.real, place.imag
    gains = np.zeros((times, paths), np.float32)
    for one in range(weights.shape[1]):
        shares = np.zeros(paths, np.float32)
        for time in range(times):
            earlier = max(time - 1, 0)
            before, mean = means[earlier, one] - origin, means[time, one] - origin
            variance, elongation = variances[time, one], elongations[time, one]
            reach = radius + TAIL * math.sqrt((variance + abs(elongation)) / 2)
            numbers = before.real, before.imag, mean.real, mean.imag, weights[time, one]
            spread = variance, elongation.real, elongation.imag, reach
            gaussian = np.array((*numbers, *spread)).astype(np.float32)
            _sweep(gaussian, places[earlier], places[time], radius, shares, gains[time])
    for path in range(paths):
        chance = 0.0
        for time in range(times):
            chance += gains[time, path]
            met[path, time] += chance


@kernel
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
    for path in range(len(shares)):
        gap_x, gap_y = x - ends[0, path], y - ends[1, path]
        move_x = gap_x - (from_x - starts[0, path]) + NUDGE
        move_y = gap_y - (from_y - starts[1, path])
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
        closest = gap_x * gap_x + gap_y * gap_y - max(ahead + ahead, ZERO) * length  # squared
        gain = gain if closest < reach * reach else ZERO  # as the box has corners
        shares[path] += gain
        met[path] += gain * weight


@kernel
def _below(tails: np.float32) -> np.float32:
    """The normal distribution to within 0.01, by a polynomial that is flat beyond one TAIL."""
    x = min(max(tails, -ONE), ONE)
    y = x * x
    return np.float32(HALF + x * (A1 + y * (A3 + y * (A5 + y * A7))))
