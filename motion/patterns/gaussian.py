"""Gaussians over (x, y, θ, v), where θ is circular and means nothing at rest."""

import math

from trodden.motion.jit import kernel
from trodden.motion.patterns.graph import State, StateCache
from trodden.motion.records import Floats

FLOORS = (0.5, 0.5, 0.35, 0.35)  # m, m, rad, m/s; blur each cluster, or none would ever merge
ANY_HEADING = math.pi**2 / 3  # rad²; the variance of a uniform angle
RESTING_SPEED = 0.15  # m/s; below this a heading means nothing
WALKING_SPEED = 0.45  # m/s; above this it counts in full


@kernel
def moving(speed: float) -> float:
    """How far a heading counts at this speed, from 0 to 1."""
    return min(max((speed - RESTING_SPEED) / (WALKING_SPEED - RESTING_SPEED), 0.0), 1.0)


@kernel
def wrap(angle: float) -> float:
    return angle - math.tau * math.floor(angle / math.tau + 0.5)


@kernel
def difference(a: Floats, b: Floats) -> tuple[float, float, float, float]:
    return a[0] - b[0], a[1] - b[1], wrap(a[2] - b[2]) * moving(min(a[3], b[3])), a[3] - b[3]


@kernel
def blur(raw: Floats, speed: float, covariance: Floats) -> None:
    """Add the floors. The tracker's error counts up to as much again, so it cannot part states."""
    pointing = moving(speed)
    scales = (
        FLOORS[0] / math.sqrt(max(raw[0, 0] + raw[1, 1], FLOORS[0] ** 2)),
        FLOORS[1] / math.sqrt(max(raw[0, 0] + raw[1, 1], FLOORS[1] ** 2)),
        FLOORS[2] / math.sqrt(max(raw[2, 2], FLOORS[2] ** 2)) * pointing,
        FLOORS[3] / math.sqrt(max(raw[3, 3], FLOORS[3] ** 2)),
    )
    for i in range(4):
        for j in range(4):
            covariance[i, j] = raw[i, j] * (scales[i] * scales[j])
        covariance[i, i] += FLOORS[i] * FLOORS[i]
    covariance[2, 2] += (1 - pointing) * (1 - pointing) * ANY_HEADING


@kernel
def invert(covariance: Floats, precision: Floats) -> float:
    """Gauss-Jordan elimination, which needs no pivoting here. Return the determinant."""
    for i in range(4):
        for j in range(4):
            precision[i, j] = covariance[i, j]
    determinant = 1.0
    for k in range(4):
        determinant *= precision[k, k]
        scale, precision[k, k] = 1 / precision[k, k], 1.0
        for j in range(4):
            precision[k, j] *= scale
        for i in range(4):
            if i != k:
                factor, precision[i, k] = precision[i, k], 0.0
                for j in range(4):
                    precision[i, j] -= factor * precision[k, j]
    return determinant


@kernel
def density(mean: Floats, cached: StateCache, point: Floats) -> float:
    """A state's density at a point, from its mean and its CACHE row."""
    apart, squared = difference(point, mean), 0.0
    for i in range(4):
        for j in range(4):
            squared += apart[i] * cached["precision"][i, j] * apart[j]
    return float(cached["peak"] * math.exp(-squared / 2)) if squared < math.inf else 0.0


@kernel
def divergence(
    apart: tuple[float, float, float, float],
    covariance_a: Floats,
    precision_a: Floats,
    covariance_b: Floats,
    precision_b: Floats,
) -> float:
    """KL(a‖b) + KL(b‖a), for two Gaussians whose means differ by `apart`."""
    total = 0.0
    for i in range(4):
        for j in range(4):
            spread = apart[i] * apart[j]
            total += precision_a[i, j] * (covariance_b[i, j] + spread)
            total += precision_b[i, j] * (covariance_a[i, j] + spread)
    return total / 2 - 4


@kernel
def absorb(state: State, mean: Floats, covariance: Floats, share: float) -> None:
    """Give a state the moments of a mixture that is `share` of the newcomer."""
    own = state["mean"]
    apart = difference(mean, own)
    for i in range(4):
        own[i] = own[i] + share * apart[i] if share < 1 else mean[i]
        for j in range(4):
            kept = state["covariance"][i, j] + share * (apart[i] * apart[j])
            state["covariance"][i, j] = (1 - share) * kept + share * covariance[i, j]
    own[2] = wrap(own[2])
