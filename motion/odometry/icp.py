"""Robust point-to-line ICP, which also finds how fast the robot turned during the sweep.

The guess acts as a prior, so it holds in any direction that the landmarks leave free.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.odometry.features import Feature
from trodden.motion.odometry.landmarks import CELL, LandmarkIndex, nearest
from trodden.motion.points import norm
from trodden.motion.records import Floats

SIGMA = 0.05  # m; the residual of a good match, and the last scale of the robust kernel
PRIOR = (0.3, 0.3, 1.0, 0.05)  # features' worth of trust in x, y, heading and turn rate


class PoseTwist(NamedTuple):
    """The robot during one sweep, in the tracker's frame."""

    position: complex  # at the stamp
    heading: float
    velocity: complex
    turn_rate: float


class Alignment(NamedTuple):
    pose_twist: PoseTwist
    score: float  # the weight of the features that lie on landmarks
    constraint: float  # the same, counting only what holds the least certain direction


@kernel
def place(feature: Feature, at: PoseTwist) -> tuple[complex, complex]:
    """A feature's point and normal in the tracker's frame."""
    heading = at.heading + at.turn_rate * feature["delay"]
    spin = complex(math.cos(heading), math.sin(heading))
    point = at.position + at.velocity * feature["delay"] + spin * feature["point"]
    return point, spin * feature["normal"]


@kernel
def align(
    features: NDArray[Feature],
    index: LandmarkIndex,
    guess: PoseTwist,
    iterations: int,
    stiffness: float,
) -> Alignment:
    """The kernel narrows at each iteration but the last two, so more of them reach further.

    `stiffness` is added to the prior of the turn rate.
    """
    at, system = guess, np.empty((4, 5))
    for remaining in range(iterations - 1, -1, -1):
        _linearise(features, index, at, SIGMA * 1.6 ** max(remaining - 1, 0), system)
        shift = guess.position - at.position
        pull = shift.real, shift.imag, guess.heading - at.heading, guess.turn_rate - at.turn_rate
        for i in range(4):
            prior = PRIOR[i] + stiffness * (i == 3)
            system[i, i] += prior
            system[i, 4] += prior * pull[i]
        x, y, turn, faster = _solve(system)
        at = PoseTwist(
            at.position + complex(x, y), at.heading + turn, at.velocity, at.turn_rate + faster
        )
    score = _linearise(features, index, at, SIGMA, system)
    xx, xy, yy = system[0, 0], system[0, 1], system[1, 1]
    return Alignment(at, score, (xx + yy) / 2 - math.hypot((xx - yy) / 2, xy))


@kernel
def _linearise(
    features: NDArray[Feature], index: LandmarkIndex, at: PoseTwist, scale: float, system: Floats
) -> float:
    """Fill in the normal equations, with their right-hand side last. Returns the score."""
    for i in range(4):
        for j in range(5):
            system[i, j] = 0.0
    score, rings = 0.0, 1 + int(min(scale / (CELL / 2), 2.0))
    for feature in features:
        point, normal = place(feature, at)
        found = nearest(index, point, normal, rings) if feature["weight"] else -1
        if found < 0:
            continue
        landmark = index.rows[found]
        gap, normal = landmark["point"] - point, landmark["normal"]
        residual = abs((gap * normal.conjugate()).real if normal != 0 else norm(gap)) / scale
        weight = feature["weight"] * math.sqrt(landmark["weight"])
        weight /= (1 + residual * residual / 2) ** 2
        score += weight
        for k in range(1 if normal != 0 else 2):  # a post is held in both directions
            axis = normal if normal != 0 else complex(1 - k, k)
            lever = ((point - at.position).conjugate() * axis).imag
            error = (gap * axis.conjugate()).real
            row = axis.real, axis.imag, lever, lever * feature["delay"], error
            for i in range(4):
                for j in range(5):
                    system[i, j] += weight * row[i] * row[j]
    return score


@kernel
def _solve(system: Floats) -> tuple[float, float, float, float]:
    """Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting."""
    for k in range(4):
        for i in range(4):
            factor = system[i, k] / system[k, k] if i != k else 0.0
            for j in range(k, 5):
                system[i, j] -= factor * system[k, j]
    s = system
    return s[0, 4] / s[0, 0], s[1, 4] / s[1, 1], s[2, 4] / s[2, 2], s[3, 4] / s[3, 3]
