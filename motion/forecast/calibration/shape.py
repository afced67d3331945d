"""The mixture's weights and widths: a first guess, times gains that the site's scores teach.

There is a Gaussian for each bundle of paths, then a wide one for surprises, then one for staying
put. At time t, with σ(t) how far one person strays from a straight line, and S the paths' scatter:

    covariance of a bundle    S + k² σ² (along_t g₁ uuᵀ + across_t g₂ vvᵀ)
    of the wide Gaussian      S + σ² (along_t g₃ uuᵀ + across_t g₄ vvᵀ), with the S of all paths
    of staying put            sway(t)² g₅ I
    odds of wide : bundles    WIDE_ODDS g₆
    odds of staying : moving  (staying / precedent + LEAST_ODDS) g₇

Here u is the direction of travel and v is across it, k = ROUTE_SHARE + SPARSE_SHARE × sparsity,
and along_t and across_t are powers of t. Each log g is linear in the FEATURES of the case.
A bundle's mean is the path plus its offset d from the centre, times |d|² / (|d|² + what σ adds).
But no mean is moved by much over a sigma, so many paths that agree are not overruled.
"""

import math
from typing import NamedTuple

import numpy as np

from trodden.motion.forecast.calibration.scorecard import KNOT_TIMES, KNOTS
from trodden.motion.forecast.mixture import R90_IN_SIGMAS, Mixture, variance_along
from trodden.motion.forecast.uncalibrated import Uncalibrated
from trodden.motion.jit import kernel
from trodden.motion.patterns.trail import STANDING, TOP_WALKING_SPEED, USUAL
from trodden.motion.points import norm, scaled, squared
from trodden.motion.records import SAMPLE_PERIOD, Floats, Points

GAINS = (
    "bundle_along",
    "bundle_across",
    "wide_along",
    "wide_across",
    "sway",
    "wide_odds",
    "stay_odds",
)
BUNDLE, WIDE, STAY, WIDE_WEIGHT, STAY_WEIGHT = 0, 2, 4, 5, 6  # where each kind's gains begin
FEATURES = "constant", "sparsity", "lingering", "halted", "speed", "swerve", "spread"
ORDINARY = 0.25  # m/s, of a swerve or of the paths' spreading
LINGERING = 0.35  # m/s, over the whole trail

# σ(t) = (POSITION_NOISE + (STRAY + SWERVE_SHARE × swerve) t^STRAY_POWER) / R90_IN_SIGMAS
POSITION_NOISE = 0.05  # m
STRAY = 0.22  # m/s
STRAY_POWER = 1.25
SWERVE_SHARE = 0.8

ROUTE_SHARE, SPARSE_SHARE = 0.25, 0.4
ALONG_POWER, ACROSS_POWER = -0.2, -0.6  # of t / TIME_SCALE, since routes hold people in
TIME_SCALE = 2.0  # s
WIDE_ODDS = 0.22
SPARSE_LEEWAY = 4.0  # sigmas more, with no support
LEAST_VARIANCE = 1e-4  # m²

# Most people who stand go on standing. Each of these gives even odds that they are on their way.
SETTING_OFF = 0.4  # m/s, over about the last second
CREEPING = 4.0  # times the trail's roughness: progress that is slow, but too even for swaying
PRECEDENT = 5.0  # m from here, times the neighbours who went there
STAYING_ODDS = 0.55
STILLEST = 0.05  # the least odds of being on one's way
UNKNOWN_STAYING = 10.0  # times as much, where only their own jitter would move them
LEAST_ODDS = 0.006  # that a walker stops
SHUFFLE, SHUFFLE_POWER = 0.1, 0.75  # sway(t) = POSITION_NOISE + SHUFFLE t^SHUFFLE_POWER

OUTLIERS = 0.05  # the density that a case needs after a second, to teach half as much as it might
STEEPEST = 3.0  # of one case's slope


class Shaped(NamedTuple):
    """A mixture, and the parts of it that the gains scale, as (step, Gaussian)."""

    mixture: Mixture
    along: Floats  # variances
    across: Floats
    axes: Points  # the square of the direction of travel


@kernel
def features_of(raw: Uncalibrated) -> Floats:
    """As (knot, 1, feature). Each is about 0 in an ordinary case, but for the first."""
    lingering = 1 / (1 + (norm(raw.velocities[-1]) / LINGERING) ** 4)
    speed = min(norm(raw.velocities[USUAL]), TOP_WALKING_SPEED)
    swerve = math.log(0.4 + raw.swerve / ORDINARY)
    person = 1.0, 2 * raw.sparsity - 0.6, lingering, raw.halted, speed - 1, swerve
    features = np.zeros((len(KNOTS), 1, len(FEATURES)))
    for knot, step in enumerate(KNOTS):
        for index, feature in enumerate(person):
            features[knot, 0, index] = feature
        if raw.support > 0:
            spread = math.sqrt(raw.bundles.scatter.variances[step, -1])
            features[knot, 0, -1] = math.log(0.2 + spread / KNOT_TIMES[knot] / ORDINARY)
    return features


@kernel
def _odds_of_staying(raw: Uncalibrated) -> float:
    recent, progress = norm(raw.velocities[1]), norm(raw.velocities[-1])
    signs = (recent / SETTING_OFF) ** 4 + (progress / STANDING) ** 4
    signs += (progress / CREEPING / raw.roughness) ** 4
    return STAYING_ODDS / (signs + STILLEST) * (1.0 if raw.support > 0 else UNKNOWN_STAYING)


@kernel
def shaped(raw: Uncalibrated, path: Points, gains: Floats) -> Shaped:
    """The mixture about `path`, which is the centre corrected. Gains are (step, gain)."""
    swerve, support, sparsity, staying = (
        raw.swerve,
        raw.support,
        raw.sparsity,
        _odds_of_staying(raw),
    )
    heading, centre, bundles, scatter = raw.heading, raw.centre, raw.bundles, raw.bundles.scatter
    size = len(path), len(bundles.shares) + 2
    weights, variances, along, across = np.zeros((4, *size))
    means, elongations, axes = np.zeros((3, *size), np.complex128)
    for step, gain in enumerate(gains):
        time = SAMPLE_PERIOD * (step + 1)
        sigma = (
            POSITION_NOISE + (STRAY + SWERVE_SHARE * swerve) * time**STRAY_POWER
        ) / R90_IN_SIGMAS
        lengthwise = sigma**2 * (time / TIME_SCALE) ** ALONG_POWER
        sideways = sigma**2 * (time / TIME_SCALE) ** ACROSS_POWER
        precedent = 1 + squared(centre[step]) * (support / PRECEDENT) ** 2
        moving = 1 / (1 + (staying / precedent + LEAST_ODDS) * gain[STAY_WEIGHT])
        bundled = 1 / (1 + WIDE_ODDS * gain[WIDE_WEIGHT])
        for one in range(size[1] - 1):
            kind, share, k = BUNDLE, bundled, ROUTE_SHARE + SPARSE_SHARE * sparsity
            if one == size[1] - 2:
                kind, share, k = WIDE, 1 - bundled, 1.0
            long, wide = k**2 * lengthwise * gain[kind], k**2 * sideways * gain[kind + 1]
            bearing = bundles.bearings[step, one] + scaled(heading, POSITION_NOISE)
            axis = scaled(bearing * bearing, 1 / (squared(bearing) + 1e-12))
            along[step, one], across[step, one], axes[step, one] = long, wide, axis
            weights[step, one] = moving * share * scatter.weights[step, one]
            variances[step, one] = scatter.variances[step, one] + long + wide + LEAST_VARIANCE
            elongations[step, one] = scatter.elongations[step, one] + scaled(axis, long - wide)
            offset = scatter.means[step, one] - centre[step] if kind == BUNDLE else 0j
            shrinkage = squared(offset) / (squared(offset) + long + wide)  # the rest is chance
            shift = path[step] - centre[step] - scaled(offset, 1 - shrinkage)
            towards = scaled(shift, 1 / (norm(shift) + 1e-9))
            room = variance_along(variances[step, one], elongations[step, one], towards)
            leeway = (1 + SPARSE_LEEWAY * sparsity) * math.sqrt(room / (squared(shift) + 1e-12))
            means[step, one] = centre[step] + offset + scaled(shift, min(leeway, 1.0))
        sway = (POSITION_NOISE + SHUFFLE * time**SHUFFLE_POWER) ** 2 * gain[STAY]
        along[step, -1] = across[step, -1] = sway
        weights[step, -1], variances[step, -1] = 1 - moving, 2 * sway + LEAST_VARIANCE
    return Shaped(Mixture(weights, means, variances, elongations), along, across, axes)


@kernel
def slopes_of(shape: Shaped, truth: Points) -> Floats:
    """Of the log-likelihood by the log of each gain, at as many knots as there is truth for.

    With r a Gaussian's responsibility for the truth, and p = Σ⁻¹(truth − mean), a variance a along
    u has the slope r a ((p·u)² − uᵀΣ⁻¹u) / 2. That of odds is a responsibility, less its weight.
    The means are held still.
    """
    (weights, means, variances, elongations), along, across, axes = shape
    slopes, count = np.zeros((len(truth), len(GAINS))), weights.shape[1]
    for knot, slope in enumerate(slopes):
        step, responsibilities = KNOTS[knot], np.empty(count)
        for one in range(count):
            gap, variance = truth[knot] - means[step, one], variances[step, one]
            elongation = elongations[step, one]
            size = variance**2 - squared(elongation)  # 4 det Σ
            pull = scaled(scaled(gap, variance) - elongation * gap.conjugate(), 1 / size)  # p / 2
            density = math.exp(-(pull * gap.conjugate()).real) / math.sqrt(size)
            responsibility = responsibilities[one] = weights[step, one] * density
            isotropic = squared(pull) - variance / size
            axial = (
                (pull * pull + scaled(elongation, 1 / size)).conjugate() * axes[step, one]
            ).real
            kind = STAY if one == count - 1 else WIDE if one == count - 2 else BUNDLE
            slope[kind] += responsibility * along[step, one] * (isotropic + axial)
            slope[kind + (kind != STAY)] += responsibility * across[step, one] * (isotropic - axial)
        total, wide = responsibilities.sum(), weights[step, -2] / (1 - weights[step, -1] + 1e-12)
        slope[WIDE_WEIGHT] = responsibilities[-2] - wide * (total - responsibilities[-1])
        slope[STAY_WEIGHT] = responsibilities[-1] - weights[step, -1] * total
        slope /= total + OUTLIERS / (KNOT_TIMES[knot] + 0.5) ** 2
    return slopes.clip(-STEEPEST, STEEPEST)
