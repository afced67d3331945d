"""A finished forecast, at the times that were asked for and in the map frame."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.mixture import R90_IN_SIGMAS, Mixture
from trodden.motion.forecast.routes import Stepwise
from trodden.motion.forecast.uncalibrated import AT_REST, Uncalibrated
from trodden.motion.patterns.trail import times_of
from trodden.motion.points import as_xy, lengths_of
from trodden.motion.records import SAMPLE_PERIOD, Floats, Ints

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
    raw: Uncalibrated, stepwise: Stepwise, radius_factors: Floats, margins: Floats, times: Floats
) -> Prediction:
    """The factors apply to all of each covariance but the part that is due to `margins`."""
    origin, grid = raw.trail[-1], times_of(len(stepwise.path))
    before = np.minimum((times / SAMPLE_PERIOD).astype(int), len(grid) - 1)
    onward = (times / SAMPLE_PERIOD - before)[:, None]

    def at_times(steps: NDArray[Any], start: float) -> NDArray[Any]:
        """`start` is the value at time 0, as a share of that at the first step."""
        rows = np.ascontiguousarray(steps).view(float)  # complex arithmetic is slower
        parts = np.concatenate([start * rows[:1], rows])
        earlier, later = parts.take(before, axis=0), parts[1:].take(before, axis=0)
        return np.asarray(earlier + onward * (later - earlier)).view(steps.dtype)

    weights, means, variances, elongations = stepwise.mixture
    spared = np.minimum(2 * (margins[:, None] / R90_IN_SIGMAS) ** 2, variances - abs(elongations))
    stretched = stepwise.mixture._replace(variances=variances - spared).stretched(radius_factors)
    radii = stretched._replace(variances=stretched.variances + spared).radii(stepwise.path)
    r90 = np.interp(times, np.append(0, grid), np.append(math.sqrt(AT_ONCE) * radii[0], radii))
    left = np.interp(times, grid, raw.left[: len(grid)])
    moves = np.diff(stepwise.path, prepend=0)
    velocities = np.interp(times, grid - SAMPLE_PERIOD / 2, moves / SAMPLE_PERIOD)
    speeds = lengths_of(velocities)
    facing = np.where(speeds > AT_REST, velocities, raw.heading)
    path, *routes = as_xy(origin + at_times(np.column_stack([stepwise.path, stepwise.routes]), 0).T)
    spreads = at_times(variances, AT_ONCE), at_times(elongations, AT_ONCE)
    return Prediction(
        times=times,
        positions=path,
        headings=np.arctan2(facing.imag, facing.real),
        speeds=speeds,
        r90=r90,
        left=left,
        confidence=np.minimum.accumulate((1 - left) / (1 + r90 / CONFIDENCE_RADIUS)),
        routes=list(map(LikelyRoute, stepwise.probabilities.tolist(), routes)),
        known=raw.known,
        mixture=Mixture(at_times(weights, 1), origin + at_times(means, 0), *spreads),
        labels=stepwise.labels,
    )


def steps_until(time: float) -> int:
    return max(math.ceil(time / SAMPLE_PERIOD - ROUNDING), 1)
