"""Sorts an ensemble's paths into a few bundles, and sums up each as a Gaussian at every step."""

import math
from typing import NamedTuple

import numpy as np

from trodden.motion.forecast.calibration.scorecard import SCORED_STEPS
from trodden.motion.forecast.mixture import Mixture
from trodden.motion.jit import kernel, kernel_fastmath
from trodden.motion.points import norm, scaled, squared
from trodden.motion.records import SAMPLE_PERIOD, Floats, Ints, Points

MAX_BUNDLES = 6
COMPARED = np.r_[2:20:3, 20:SCORED_STEPS:5]  # steps, more of them early
IDLE_SPREAD = 0.1  # m/s, not worth a split
LEAST_PARTING = 0.25  # m of spread across the way
CLEAN_PARTING = 0.25  # of `_bimodality`
PARTING_WEIGHT = 2.5
ROUNDS = 3
BEARING_STEPS = 3


class Bundles(NamedTuple):
    scatter: Mixture  # weighted by who is still there; a last column is for all paths together
    bearings: Points  # the latest move of each of those
    shares: Floats  # of all who set out
    counts: Ints  # of paths


@kernel
def bundles_of(paths: Points, presence: Floats, centre: Points) -> Bundles:
    """Paths and their presence are (step, path)."""
    weights = presence[0] / presence[0].sum()
    labels = _split(_standardised(paths, presence, centre).view(np.float64), weights)
    shares, counts, count = np.zeros(MAX_BUNDLES), np.zeros(MAX_BUNDLES, np.int64), 0
    for bundle in range(MAX_BUNDLES):  # numbered afresh, as some may be empty
        for path in range(len(labels)):
            if labels[path] == bundle:
                labels[path] = count
                shares[count], counts[count] = shares[count] + weights[path], counts[count] + 1
        count += counts[count] > 0
    scatter = _moments(paths, presence, labels, count)
    bearings = scatter.means.copy()
    for step in range(BEARING_STEPS, len(paths)):
        for one in range(count + 1):
            bearings[step, one] -= scatter.means[step - BEARING_STEPS, one]
    return Bundles(scatter, bearings, shares[:count], counts[:count])


@kernel
def _moments(paths: Points, presence: Floats, labels: Ints, count: int) -> Mixture:
    size = len(paths), count + 1
    weights, variances = np.zeros(size), np.zeros(size)
    means, elongations = np.zeros(size, np.complex128), np.zeros(size, np.complex128)
    for step in range(len(paths)):
        for path in range(len(labels)):
            point, weight = paths[step, path], presence[step, path]
            one = labels[path]
            weights[step, one] += weight
            means[step, one] += scaled(point, weight)
            variances[step, one] += squared(point) * weight
            elongations[step, one] += scaled(point * point, weight)
        for bundle in range(count):
            weights[step, count] += weights[step, bundle]
            means[step, count] += means[step, bundle]
            variances[step, count] += variances[step, bundle]
            elongations[step, count] += elongations[step, bundle]
        for one in range(count + 1):
            each = 1 / weights[step, one]
            mean = means[step, one] = scaled(means[step, one], each)
            variances[step, one] = max(variances[step, one] * each - squared(mean), 0.0)
            elongations[step, one] = scaled(elongations[step, one], each) - mean * mean
            weights[step, one] /= weights[step, count]
    return Mixture(weights, means, variances, elongations)


@kernel
def _standardised(paths: Points, presence: Floats, centre: Points) -> Points:
    """As (path, compared step), so that each step counts alike however far they have spread.

    Where paths pass either side of a gap, even one as narrow as a pillar, that counts for more.
    """
    count = paths.shape[1]
    standard, across = np.empty((count, len(COMPARED)), np.complex128), np.empty(count)
    for index, step in enumerate(COMPARED):
        forward, total, spread = centre[step] - centre[step - 2], presence[step].sum(), 0.0
        turn = forward.conjugate() * (1 / norm(forward)) if squared(forward) > 0 else 1 + 0j
        for path in range(count):
            standard[path, index] = (paths[step, path] - centre[step]) * turn
            across[path] = standard[path, index].imag
            spread += squared(standard[path, index]) * presence[step, path] / total
        there, (variance, bimodality) = total / presence[0].sum(), _bimodality(across)
        scale = math.sqrt(there / (spread + (IDLE_SPREAD * SAMPLE_PERIOD * step) ** 2))
        parted = variance > LEAST_PARTING**2 and bimodality < CLEAN_PARTING
        sideways = max(PARTING_WEIGHT * there / math.sqrt(variance), scale) if parted else scale
        for path in range(count):
            standard[path, index] = complex(
                standard[path, index].real * scale, across[path] * sideways
            )
    return standard


@kernel
def _bimodality(values: Floats) -> tuple[float, float]:
    """The variance, and Pearson's kurtosis - skew² - 1: 0 for two points, 2 for a Gaussian."""
    mean, second, third, fourth = values.sum() / len(values), 1e-12, 0.0, 0.0
    for value in values:
        gap = value - mean
        square = gap * gap / len(values)
        second, third, fourth = second + square, third + square * gap, fourth + square * gap * gap
    return second, fourth / second**2 - third**2 / second**3 - 1


@kernel
def _split(paths: Floats, weights: Floats) -> Ints:
    """Divisive k-means: the most scattered bundle is split next. Each path is a row."""
    count, size = paths.shape
    centres = np.zeros((MAX_BUNDLES, size))
    labels, losses = np.zeros(count, np.int64), np.zeros(count)
    for newest in range(min(MAX_BUNDLES, count)):
        scatters, outlier, furthest = np.zeros(MAX_BUNDLES), 0, 0.0
        for path in range(count):
            scatters[labels[path]] += losses[path]
        widest = scatters.argmax()
        for path in range(count):
            if labels[path] == widest and losses[path] > furthest:
                outlier, furthest = path, losses[path]
        for axis in range(size):
            centres[newest, axis] = 0.95 * centres[widest, axis] + 0.05 * paths[outlier, axis]
        for _ in range(ROUNDS):
            _regroup(paths, weights, centres[: newest + 1], labels, losses)
    return labels


@kernel_fastmath
def _regroup(paths: Floats, weights: Floats, centres: Floats, labels: Ints, losses: Floats) -> None:
    totals, size = np.zeros(len(centres)), paths.shape[1]
    for path in range(len(paths)):
        least, nearest = np.inf, 0
        for bundle in range(len(centres)):
            distance = 0.0
            for axis in range(size):
                distance += (paths[path, axis] - centres[bundle, axis]) ** 2
            least, nearest = min(distance, least), bundle if distance < least else nearest
        labels[path], losses[path] = nearest, weights[path] * least
    for path, bundle in enumerate(labels):  # running means, of which the first path makes all
        totals[bundle] += weights[path]
        share = weights[path] / totals[bundle]
        for axis in range(size):
            centres[bundle, axis] += (paths[path, axis] - centres[bundle, axis]) * share
