"""Keeps someone who stands where they are, until there is good reason to move them.

Most people who stand go on standing, so a path part of the way to where a few of them went is
worse than none. Each reason is given as odds, and a path is followed as far as they favour it.
"""

import numpy as np

from trodden.motion.forecast.trail import STANDING, lengths_of
from trodden.motion.records import Floats, Points

# The speeds that the jitter of someone standing seldom feigns, as shares of its roughness.
FEIGNED_SPEED = 1.5
FEIGNED_PROGRESS = 0.25  # over the whole trail
MIN_JITTER = 1e-6  # m/s
MAX_JITTER = 1.0  # m/s; anything rougher is real movement

# Each of these gives even odds that someone standing is on their way.
SETTING_OFF = 0.4  # m/s, over about the last second
CREEPING = 4.0  # times the trail's roughness: progress that is slow, but too even for swaying
PRECEDENT = 5.0  # m from here, times the neighbours who went there


def carried_on(velocities: Points, smoothing: int, roughness: float) -> complex:
    """As much of a person's own velocity as neither jitter nor swaying would explain."""
    velocity, progress = complex(velocities[smoothing]), abs(complex(velocities[-1]))
    speed = max(abs(velocity) / FEIGNED_SPEED, progress / FEIGNED_PROGRESS)
    real = (speed / _jitter(roughness)) ** 4
    velocity *= real / (1 + real)
    if progress >= STANDING:
        return velocity
    odds = _odds_of_moving(velocities, roughness)
    return velocity * (odds / (1 + odds))


def share_walked(path: Points, support: float, velocities: Points, roughness: float) -> Floats:
    """How much to believe, at each step, of a path that so many neighbours vouch for."""
    if abs(velocities[-1]) >= STANDING:
        return np.ones(len(path))
    odds = _odds_of_moving(velocities, roughness) + (lengths_of(path) * (support / PRECEDENT)) ** 2
    return np.asarray(odds / (1 + odds))


def _odds_of_moving(velocities: Points, roughness: float) -> float:
    _, recent, *_, progress = lengths_of(velocities).tolist()
    return float((recent / SETTING_OFF) ** 4 + (progress / CREEPING / _jitter(roughness)) ** 4)


def _jitter(roughness: float) -> float:
    return min(max(roughness, MIN_JITTER), MAX_JITTER)
