"""A finished forecast, at the times that were asked for and in the map frame."""

import cmath
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.mixture import Mixture, stretched
from trodden.motion.forecast.routes import Stepwise
from trodden.motion.forecast.uncalibrated import AT_REST, Uncalibrated
from trodden.motion.jit import kernel
from trodden.motion.points import as_xy, norm
from trodden.motion.records import SAMPLE_PERIOD, Floats, Ints, Points

CONFIDENCE_RADIUS = 2.0  # m; the r90 at which confidence has halved
AT_ONCE = 0.25  # of the first step's variances, what is left with no time to move
ROUNDING = 1e-6  # of a step


@dataclass(frozen=True)
class LikelyRoute:
    probability: float
    positions: Floats  # (time, 2)


@dataclass(frozen=True)
class Prediction:
    """Positions and radii say where the person will be if they have not left by then."""

    times: Floats  # s after the history's last row
    positions: Floats  # (time, 2)
    headings: Floats
    speeds: Floats
    r90: Floats
    left: Floats  # the chance of having left the mapped area; 0 on unknown ground
    confidence: Floats  # from 1 down to 0, never rising
    routes: list[LikelyRoute]  # the likeliest first
    known: bool  # false: this is only the person's own motion, carried on
    mixture: Mixture  # by time, in the map frame
    labels: Ints  # each Gaussian's route, or NO_ROUTE


def forecast_of(
    raw: Uncalibrated, stepwise: Stepwise, radius_factors: Floats, slack: Floats, times: Floats
) -> Prediction:
    """The factors apply to all of each covariance but the variance that is `slack`."""
    origin = complex(raw.trail[-1])
    radii = stretched(stepwise.mixture, radius_factors, slack).radii(stepwise.path)
    headings, speeds, r90, left, confidence = _along(
        stepwise.path, radii, raw.left, raw.heading, times
    )
    paths = _at_times(np.column_stack([stepwise.path, stepwise.routes]), times, 0.0)
    path, *routes = as_xy(origin + paths.T)
    return Prediction(
        times=times,
        positions=path,
        headings=headings,
        speeds=speeds,
        r90=r90,
        left=left,
        confidence=confidence,
        routes=list(map(LikelyRoute, stepwise.probabilities.tolist(), routes)),
        known=raw.known,
        mixture=placed(stepwise.mixture, origin, times),
        labels=stepwise.labels,
    )


@kernel
def placed(mixture: Mixture, origin: complex, times: Floats) -> Mixture:
    """By time and in the map frame, from one that is by step and relative to `origin`."""
    weights, means, variances, elongations = mixture
    return Mixture(
        _at_times(weights, times, 1.0),
        origin + _at_times(means, times, 0.0),
        _at_times(variances, times, AT_ONCE),
        _at_times(elongations, times, AT_ONCE),
    )


@kernel
def _along(path: Points, radii: Floats, left: Floats, facing: complex, times: Floats) -> Floats:
    """The headings, speeds, r90, chances of having left, and confidence."""
    figures, steps, confidence = np.empty((5, len(times))), len(path), 1.0
    moves = path.copy()
    for step in range(1, steps):
        moves[step] -= path[step - 1]
    middles = np.minimum(times + SAMPLE_PERIOD / 2, steps * SAMPLE_PERIOD)
    moves = _at_times(moves.reshape(steps, 1), middles, 1.0).ravel()
    radii = _at_times(radii.reshape(steps, 1), times, math.sqrt(AT_ONCE)).ravel()
    left = _at_times(left[:steps].reshape(steps, 1), times, 1.0).ravel()
    for time, move in enumerate(moves):
        speed = norm(move) / SAMPLE_PERIOD
        heading = cmath.phase(move if speed > AT_REST else facing)
        confidence = min(confidence, (1 - left[time]) / (1 + radii[time] / CONFIDENCE_RADIUS))
        for row, figure in enumerate((heading, speed, radii[time], left[time], confidence)):
            figures[row, time] = figure
    return figures


@kernel
def _at_times(steps: NDArray[Any], times: Floats, start: float) -> NDArray[Any]:
    """Interpolate rows. `start` is their value at time 0, as a share of that at the first step."""
    rows = np.empty((len(times), steps.shape[1]), steps.dtype)
    for row, time in enumerate(times):
        step = min(int(time / SAMPLE_PERIOD), len(steps) - 1)
        onward = min(time / SAMPLE_PERIOD - step, 1.0)
        for column in range(steps.shape[1]):
            earlier = steps[step - 1, column] if step else start * steps[0, column]
            rows[row, column] = earlier + onward * (steps[step, column] - earlier)
    return rows


def steps_until(time: float) -> int:
    return max(math.ceil(time / SAMPLE_PERIOD - ROUNDING), 1)
