"""How many tracked people a robot can expect to come close to, along each of many paths."""

import math

import numpy as np

from trodden.motion.forecast.mixture import Mixture, variance_along
from trodden.motion.jit import kernel
from trodden.motion.points import norm, scaled, squared
from trodden.motion.records import Floats, Points

LIVE_HORIZON = 20.0  # s for which tracked people are forecast
TAIL = 3.0  # sigmas, beyond which nothing counts
SQUARED_DISC = math.pi / 4  # the length of a box as wide as a disc and of its area, in diameters


@kernel
def add_meetings(mixture: Mixture, robots: Points, radius: float, met: Floats) -> None:
    """Add the chance that one person has come within `radius` by each time, as (path, time).

    Of each Gaussian, that is the share which the robot has swept up or now covers.
    """
    weights, means, variances, elongations = mixture
    for one in range(weights.shape[1]):
        longest = (variances[:, one] + np.abs(elongations[:, one])) / 2
        reaches = (radius + TAIL * np.sqrt(longest)) ** 2
        for path in range(len(robots)):
            share, chance, before = 0.0, 0.0, means[0, one] - robots[path, 0]
            for time in range(len(means)):
                gap = means[time, one] - robots[path, time]
                move, before = gap - before, gap
                closest = squared(gap) + 2 * min(-(gap * move.conjugate()).real, 0.0)
                if closest < reaches[time] and share < 1:
                    shape = variances[time, one], elongations[time, one]
                    swept, covered = _shares(gap, move, shape, radius)
                    gain = min(max(share + swept, covered), 1.0) - share
                    share, chance = share + gain, chance + gain * weights[time, one]
                met[path, time] += chance


@kernel
def _shares(
    gap: complex, move: complex, shape: tuple[float, complex], radius: float
) -> tuple[float, float]:
    """Of a Gaussian that a `move` has brought to `gap` from the robot: what came in, and is in."""
    length = norm(move)
    axis = scaled(move, 1 / length) if length > 0 else 1 + 0j
    place, lengthwise = gap * axis.conjugate(), variance_along(shape[0], shape[1], axis)
    scale = 1 / math.sqrt(shape[0] - lengthwise)
    abreast = _below((radius - place.imag) * scale) - _below((-radius - place.imag) * scale)
    scale, half = 1 / math.sqrt(lengthwise), SQUARED_DISC * radius
    to_come = _below((-half - place.real) * scale)
    swept = _below((length - half - place.real) * scale) - to_come
    return abreast * swept, abreast * (_below((half - place.real) * scale) - to_come)


@kernel
def _below(sigmas: float) -> float:
    """The normal distribution to within 0.01, by a polynomial that is flat beyond TAIL."""
    x = min(max(sigmas / TAIL, -1.0), 1.0)
    y = x * x
    return 0.5 + x * (1.1737 + y * (-1.4277 + y * (1.0843 - y * 0.3303)))
