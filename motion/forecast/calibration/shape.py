"""The mixture's weights and widths: a first guess, times gains that the site's scores teach.

There is a Gaussian for each bundle of walks, then a wide one for surprises, then one for staying
put. The gains are log-linear in a few traits of the case, and are fitted by maximum likelihood.
"""

import math
from typing import NamedTuple

import numpy as np

from trodden.motion.forecast.bundles import Bundles
from trodden.motion.forecast.calibration.correction import gates_of
from trodden.motion.forecast.calibration.scorecard import KNOT_TIMES, KNOTS
from trodden.motion.forecast.mixture import R90_IN_SIGMAS, Mixture
from trodden.motion.forecast.uncalibrated import Uncalibrated
from trodden.motion.jit import kernel
from trodden.motion.patterns.trail import QUICK, STANDING, TOP_WALKING_SPEED, USUAL
from trodden.motion.points import scaled, squared
from trodden.motion.records import SAMPLE_PERIOD, Floats, Points

BUNDLE, WIDE, STAY = range(3)  # the kinds of Gaussian
# The gains. The first three have one for a bundle, and the next for the wide Gaussian.
ALONG, ACROSS, SCATTER, SWAY, WIDE_WEIGHT, STAY_WEIGHT, GAINS = 0, 2, 4, 6, 7, 8, 9
TRAITS = 7
SPREAD = 6  # among the traits
ORDINARY = 0.25  # m/s, of a swerve or of the walks' spreading

# The radius that holds nine in ten about a straight line.
POSITION_NOISE = 0.05  # m
STRAY = 0.22  # m/s
STRAY_POWER = 1.25  # of time
SWERVE_SHARE = 0.8  # of the change in velocity along the trail
ROUGHNESS_SHARE = 0.3

# The Gaussians, as shares of that.
ROUTE_SHARE = 0.25
SPARSE_SHARE = 0.4  # more, with no support
ALONG_POWER, ACROSS_POWER = -0.2, -0.6  # of time, since routes hold people in
TIME_SCALE = 2.0  # s
STRAIGHTENING = 2.0  # m/s faster, for each factor of e less variance across
WIDE_ODDS = 0.22
LEEWAY = 1.0  # of a Gaussian's size, the most that it is moved: walks that agree are not overruled
LEAST_VARIANCE = 1e-4  # m²

# Most people who stand go on standing. Each of these gives even odds that they are on their way.
SETTING_OFF = 0.4  # m/s, over about the last second
CREEPING = 4.0  # times the trail's roughness: progress that is slow, but too even for swaying
PRECEDENT = 5.0  # m from here, times the neighbours who went there
STAYING_ODDS = 0.55
STILLEST = 0.05  # the least odds of being on one's way
UNKNOWN_STAYING = 10.0  # times as much, where only their own jitter would move them
LEAST_ODDS = 0.006  # that a walker stops
JITTER_RANGE = (1e-6, 1.0)  # m/s; anything rougher is real movement
SHUFFLE = 0.1  # m after a second, of someone who stays
SHUFFLE_POWER = 0.75

OUTLIERS = 0.05  # the density that a case needs after a second, to teach half as much as it might
STEEPEST = 3.0  # of one case's slope


class Kinematics(NamedTuple):
    """What the first guess knows of a person."""

    heading: complex
    speed: float
    swerve: float  # m/s, the change of velocity along the trail
    roughness: float
    staying: float  # the odds of it, were there no precedent for moving on
    support: float
    sparsity: float


class Shaped(NamedTuple):
    """A mixture, and the parts of it that the gains scale, as (step, Gaussian)."""

    mixture: Mixture
    along: Floats  # variances
    across: Floats
    axes: Points  # the square of the direction of travel


def kinematics_of(raw: Uncalibrated) -> Kinematics:
    velocities = raw.velocities.tolist()
    recent, progress = abs(velocities[1]), abs(velocities[-1])
    jitter = min(max(raw.roughness, JITTER_RANGE[0]), JITTER_RANGE[1])
    signs = recent / SETTING_OFF, progress / STANDING, progress / CREEPING / jitter
    staying = STAYING_ODDS / (sum(sign**4 for sign in signs) + STILLEST)
    return Kinematics(
        heading=raw.heading,
        speed=min(abs(velocities[USUAL]), TOP_WALKING_SPEED),
        swerve=abs(velocities[QUICK] - velocities[-1]),
        roughness=raw.roughness,
        staying=staying if raw.known else staying * UNKNOWN_STAYING,
        support=raw.support,
        sparsity=raw.sparsity,
    )


def traits_of(raw: Uncalibrated, person: Kinematics) -> Floats:
    """As (knot, 1, trait). Each is about 0 in an ordinary case, but for the first."""
    traits, motion = np.zeros((len(KNOTS), 1, TRAITS)), (person.speed - 1, _log(person.swerve, 0.4))
    traits[..., :SPREAD] = 1, 2 * raw.sparsity - 0.6, *gates_of(raw.velocities), *motion
    if raw.known:
        traits[:, 0, SPREAD] = _log(raw.bundles.spreads / KNOT_TIMES, 0.2)
    return traits


def _log(speeds: Floats | float, floor: float) -> Floats:
    return np.log(floor + np.divide(speeds, ORDINARY))


@kernel
def line_sigma(person: Kinematics, time: float) -> float:
    noise = POSITION_NOISE + ROUGHNESS_SHARE * person.roughness * time
    stray = (STRAY + SWERVE_SHARE * person.swerve) * math.pow(time, STRAY_POWER)
    return (noise + stray) / R90_IN_SIGMAS


@kernel
def shaped(
    person: Kinematics, bundles: Bundles, centre: Points, path: Points, gains: Floats
) -> Shaped:
    """The mixture about `path`, which is the centre corrected. Gains are (step, gain)."""
    size = len(path), len(bundles.shares) + 2
    weights, variances, along, across = (
        np.empty(size),
        np.empty(size),
        np.empty(size),
        np.empty(size),
    )
    means, elongations = np.zeros(size, np.complex128), np.zeros(size, np.complex128)
    axes, scatter = np.zeros(size, np.complex128), bundles.scatter
    routed = (ROUTE_SHARE + SPARSE_SHARE * person.sparsity) ** 2
    for step in range(len(path)):
        gain, time = gains[step], SAMPLE_PERIOD * (step + 1)
        line, age = line_sigma(person, time) ** 2, math.log(time / TIME_SCALE)
        lengthwise = line * math.exp(ALONG_POWER * age)
        sideways = line * math.exp(ACROSS_POWER * age + (1 - person.speed) / STRAIGHTENING)
        precedent = 1 + squared(centre[step]) * (person.support / PRECEDENT) ** 2
        moving = 1 / (1 + (person.staying / precedent + LEAST_ODDS) * gain[STAY_WEIGHT])
        bundled = 1 / (1 + WIDE_ODDS * gain[WIDE_WEIGHT])
        for one in range(size[1] - 1):
            kind = WIDE if one == size[1] - 2 else BUNDLE
            share = 1 - bundled if kind == WIDE else bundled
            weights[step, one] = moving * share * scatter.weights[step, one]
            long = lengthwise * gain[ALONG + kind] * (1.0 if kind == WIDE else routed)
            wide = sideways * gain[ACROSS + kind] * (1.0 if kind == WIDE else routed)
            bearing = bundles.bearings[step, one] + scaled(person.heading, POSITION_NOISE)
            axis = scaled(bearing * bearing, 1 / (squared(bearing) + 1e-12))
            along[step, one], across[step, one], axes[step, one] = long, wide, axis
            variances[step, one] = long + wide + scatter.variances[step, one] * gain[SCATTER + kind]
            elongations[step, one] = scaled(scatter.elongations[step, one], gain[SCATTER + kind])
            elongations[step, one] += scaled(axis, long - wide)
            offset = scatter.means[step, one] - centre[step] if kind == BUNDLE else 0j
            real = squared(offset) / (squared(offset) + long + wide)  # the rest is chance
            shift = path[step] - centre[step] - scaled(offset, 1 - real)
            leeway = LEEWAY * math.sqrt(variances[step, one] / (squared(shift) + 1e-12))
            means[step, one] = centre[step] + offset + scaled(shift, min(leeway, 1.0))
        sway = (POSITION_NOISE + SHUFFLE * math.pow(time, SHUFFLE_POWER)) ** 2 * gain[SWAY]
        along[step, -1], across[step, -1] = sway, sway
        weights[step, -1], variances[step, -1] = 1 - moving, 2 * sway
        for one in range(size[1]):
            variances[step, one] += LEAST_VARIANCE
    return Shaped(Mixture(weights, means, variances, elongations), along, across, axes)


@kernel
def slopes_of(shape: Shaped, truth: Points) -> Floats:
    """Of the log-likelihood by the log of each gain, at as many knots as there is truth for."""
    (weights, means, variances, elongations), alongs, acrosses, axes = shape
    slopes, count = np.zeros((len(truth), GAINS)), weights.shape[1]
    for knot in range(len(truth)):
        step, slope, responsibilities = KNOTS[knot], slopes[knot], np.zeros(3)
        for one in range(count):
            kind, gap = max(one - count + 3, BUNDLE), truth[knot] - means[step, one]
            variance, elongation = variances[step, one], elongations[step, one]
            size = variance**2 - squared(elongation)
            pull = scaled(scaled(gap, variance) - elongation * gap.conjugate(), 1 / size)
            responsibility = (
                weights[step, one] * math.exp(-(pull * gap.conjugate()).real) / math.sqrt(size)
            )
            by_variance = responsibility * (squared(pull) - variance / size)
            by_elongation = scaled(
                pull * pull + scaled(elongation, 1 / size), responsibility
            ).conjugate()
            by_axis = (by_elongation * axes[step, one]).real
            along = alongs[step, one] * (by_variance + by_axis)
            across = acrosses[step, one] * (by_variance - by_axis)
            responsibilities[kind] += responsibility
            if kind == STAY:
                slope[SWAY] = along + across
                continue
            whole = by_variance * (variance - LEAST_VARIANCE) + (by_elongation * elongation).real
            slope[ALONG + kind] += along
            slope[ACROSS + kind] += across
            slope[SCATTER + kind] += whole - along - across
        wide = weights[step, -2] / (1 - weights[step, -1] + 1e-12)
        slope[WIDE_WEIGHT] = responsibilities[WIDE] - wide * (
            responsibilities[BUNDLE] + responsibilities[WIDE]
        )
        slope[STAY_WEIGHT] = responsibilities[STAY] - weights[step, -1] * responsibilities.sum()
        total = responsibilities.sum() + OUTLIERS / (KNOT_TIMES[knot] + 0.5) ** 2
        for gain in range(GAINS):
            slope[gain] = min(max(slope[gain] / total, -STEEPEST), STEEPEST)
    return slopes
