"""A few Gaussians for each step: the one distribution from which a forecast is read."""

import math
from typing import NamedTuple, Self

import numpy as np

from trodden.motion.jit import kernel, kernel_fastmath
from trodden.motion.points import norm, scaled, squared
from trodden.motion.records import Floats, Ints, Points

COVERAGE = 0.9
R90_IN_SIGMAS = math.sqrt(-2 * math.log(1 - COVERAGE))
COLUMNS = ("weight", "x", "y", "xx", "xy", "yy")

MEDIAN_ROUNDS = 3
SOFTNESS = 0.64  # of a Gaussian's variance, which then pulls the median about as its points would
MAX_SPEED_RATIO = 1.5  # of a median to the fastest of its parts, so that it never leaps
HALVINGS = 10
NEGLIGIBLE = 15.0  # the logarithm of a density's fall from its peak

ERFC_REACH, ERFC_SPACING = 3.0, 1 / 32
_TABULATED = np.arange(-ERFC_REACH, ERFC_REACH + 2 * ERFC_SPACING, ERFC_SPACING)
HALF_ERFC: Floats = np.vectorize(math.erfc)(_TABULATED) / 2

# Points that share a standard Gaussian's mass evenly, on a sunflower's spiral.
_TURNS = np.arange(25)
SPIRAL: Points = np.sqrt(-2 * np.log(1 - (_TURNS + 0.5) / len(_TURNS))) * np.exp(2.4j * _TURNS)


class Mixture(NamedTuple):
    """Each array is (step, Gaussian). A covariance is kept as two moments, which turn easily."""

    weights: Floats
    means: Points
    variances: Floats  # the mean of |d|², which is xx + yy
    elongations: Points  # the mean of d², which is xx - yy + 2i xy

    @classmethod
    def of(cls, rows: Floats) -> Self:
        weights, x, y, xx, xy, yy = np.moveaxis(rows, -1, 0)
        return cls(weights.copy(), x + 1j * y, xx + yy, xx - yy + 2j * xy)

    def rows(self) -> Floats:
        """As (step, Gaussian, COLUMNS)."""
        weights, means, variances, elongations = self
        twice = variances + elongations.real, elongations.imag, variances - elongations.real
        return np.stack([weights, means.real, means.imag, *(each / 2 for each in twice)], axis=-1)

    def at(self, steps: Ints | slice) -> Self:
        weights, means, variances, elongations = self
        return type(self)(weights[steps], means[steps], variances[steps], elongations[steps])

    def median(self) -> Points:
        return median_of(self, self.weights)

    def radii(self, path: Points) -> Floats:
        return radii_of(self, path)

    def holds(self, points: Points) -> Floats:
        """1 for each step whose 90% region, its densest nine tenths, holds its point; else 0."""
        return regions_of(self, points)[0]

    def densities(self, step: int, points: Points) -> Floats:
        return _densities(self, step, points.ravel()).reshape(points.shape)

    def areas(self) -> Floats:
        return regions_of(self, np.zeros(len(self.means), complex))[2]

    def edges(self) -> Floats:
        """The density at the edge of each step's 90% region."""
        return regions_of(self, np.zeros(len(self.means), complex))[1]


def edge_of(rows: Floats) -> float:
    """The density at the edge of the 90% region of one step, given as rows of COLUMNS."""
    return float(Mixture.of(np.asarray(rows, float)[None]).edges()[0])


@kernel
def variance_along(variance: float, elongation: complex, direction: complex) -> float:
    return (variance + (elongation.conjugate() * direction * direction).real) / 2


@kernel
def stretched(mixture: Mixture, factors: Floats, spared: Floats) -> Mixture:
    """With each step's covariances multiplied, but for a round part whose variance is `spared`."""
    weights, means, variances, elongations = mixture
    variances, elongations = variances.copy(), elongations.copy()
    for step, factor in enumerate(factors):
        for one in range(weights.shape[1]):
            kept = min(spared[step], variances[step, one] - norm(elongations[step, one]))
            variances[step, one] = (variances[step, one] - kept) * factor + kept
            elongations[step, one] = scaled(elongations[step, one], factor)
    return Mixture(weights, means, variances, elongations)


@kernel
def median_of(mixture: Mixture, weights: Floats) -> Points:
    """The path of least expected error, if the Gaussians have these weights."""
    return median_path(mixture.means, weights, SOFTNESS * mixture.variances)


@kernel_fastmath
def median_path(points: Points, weights: Floats, softness: Floats) -> Points:
    """Weiszfeld's iteration, which each step starts by moving as the points near it moved."""
    steps, count = points.shape
    path, centre, pulls = np.empty(steps, np.complex128), 0j, weights[0].copy()
    xs, ys = np.zeros(count), np.zeros(count)  # apart, as are the sums, so that the loops vectorise
    for step in range(steps):
        start, east, north, total, fastest = centre, 0.0, 0.0, 1e-100, 0.0
        for one in range(count):
            own = points[step, one] - complex(xs[one], ys[one])
            xs[one], ys[one] = points[step, one].real, points[step, one].imag
            east, north = east + own.real * pulls[one], north + own.imag * pulls[one]
            total, fastest = total + pulls[one], max(fastest, squared(own))
        centre += complex(east / total, north / total)
        for _ in range(MEDIAN_ROUNDS):
            east, north, total = 0.0, 0.0, 1e-100
            for one in range(count):
                x, y = xs[one] - centre.real, ys[one] - centre.imag
                pulls[one] = pull = weights[step, one] / math.sqrt(
                    x * x + y * y + softness[step, one]
                )
                east, north, total = east + xs[one] * pull, north + ys[one] * pull, total + pull
            centre = complex(east / total, north / total)
        allowed = MAX_SPEED_RATIO * math.sqrt(fastest / (squared(centre - start) + 1e-12))
        centre = path[step] = start + scaled(centre - start, min(allowed, 1.0))
    return path


@kernel_fastmath
def radii_of(mixture: Mixture, path: Points) -> Floats:
    """Of the circles about a path that hold nine tenths of each step.

    The cube root of a Gaussian's squared distance is nearly normal (Wilson and Hilferty).
    """
    weights, means, variances, elongations = mixture
    steps, count = weights.shape
    radii, middles, scales = np.empty(steps), np.empty(count), np.empty(count)
    for step in range(steps):
        low, high = 0.0, 0.0
        for one in range(count):
            gap, variance = means[step, one] - path[step], variances[step, one]
            lean = (elongations[step, one].conjugate() * gap * gap).real
            mean = squared(gap) + variance
            scatter = variance * (variance + 2 * squared(gap)) + squared(elongations[step, one])
            share, root = (scatter + 2 * lean) / (3 * mean) ** 2, mean ** (1 / 3)
            middles[one], spread = root * (1 - share), root * math.sqrt(2 * share)
            high, scales[one] = max(high, middles[one] + spread), 1 / spread
        for _ in range(HALVINGS):
            root, within = (low + high) / 2, 0.0
            for one in range(count):
                within += weights[step, one] * _half_erfc((middles[one] - root) * scales[one])
            low, high = (root, high) if within < COVERAGE else (low, root)
        radii[step] = math.sqrt(((low + high) / 2) ** 3)
    return radii


@kernel_fastmath
def _half_erfc(z: float) -> float:
    """To within 0.0001, and several times quicker than the library's."""
    place = (min(ERFC_REACH, max(-ERFC_REACH, z)) + ERFC_REACH) * (1 / ERFC_SPACING)
    below = np.uint32(place)
    start, end = HALF_ERFC[below], HALF_ERFC[below + np.uint32(1)]
    return float(start + (end - start) * (place - below))


@kernel
def _densities(mixture: Mixture, step: int, points: Points) -> Floats:
    weights, means, variances, elongations = mixture
    densities = np.zeros(len(points))
    for one in range(weights.shape[1]):
        variance, turn = variances[step, one], elongations[step, one].conjugate()
        inverse = 1 / (variance**2 - squared(turn))
        peak = weights[step, one] * math.sqrt(inverse) / math.pi
        for index in range(len(points)):
            gap = points[index] - means[step, one]
            far = (variance * squared(gap) - (turn * gap * gap).real) * inverse
            if far < NEGLIGIBLE:
                densities[index] += peak * math.exp(-far)
    return densities


@kernel
def regions_of(mixture: Mixture, points: Points) -> tuple[Floats, Floats, Floats]:
    """For each step's region: whether it holds the point, the density at its edge, and its area."""
    weights, means, variances, elongations = mixture
    steps, count = weights.shape
    held, edges, areas = np.zeros(steps), np.zeros(steps), np.zeros(steps)
    probes = np.empty(count * len(SPIRAL) + 1, np.complex128)
    for step in range(steps):
        for one in range(count):
            variance, elongation = variances[step, one], elongations[step, one]
            root = math.sqrt(variance + math.sqrt(variance**2 - squared(elongation)))
            for turn, unit in enumerate(SPIRAL):
                gap = scaled(unit, root / 2) + scaled(unit.conjugate() * elongation, 0.5 / root)
                probes[one * len(SPIRAL) + turn] = means[step, one] + gap
        probes[-1] = points[step]
        densities = _densities(mixture, step, probes)
        low, high = -30.0, math.log(densities.max())
        for _ in range(HALVINGS):
            edges[step], mass = math.exp((low + high) / 2), 0.0
            for one in range(count):
                within = 0
                for turn in range(len(SPIRAL)):
                    within += densities[one * len(SPIRAL) + turn] >= edges[step]
                mass += weights[step, one] * within / len(SPIRAL)
            low, high = ((low + high) / 2, high) if mass > COVERAGE else (low, (low + high) / 2)
        held[step] = densities[-1] >= edges[step]
        for probe in range(len(probes) - 1):
            if densities[probe] >= edges[step]:
                areas[step] += weights[step, probe // len(SPIRAL)] / len(SPIRAL) / densities[probe]
    return held, edges, areas
