"""A finished forecast, at the times that were asked for and in the map frame."""

import math
from dataclasses import dataclass

import numpy as np

from trodden.motion.forecast.calibration import AT_REST, Draft
from trodden.motion.forecast.radius import LEAST_SHARE, uncertainty_of_velocity
from trodden.motion.forecast.scorecard import KNOT_TIMES
from trodden.motion.forecast.steering import Sketch
from trodden.motion.forecast.trail import as_xy, lengths_of, scaled, times_of
from trodden.motion.jit import kernel
from trodden.motion.records import SAMPLE_PERIOD, Floats, Points

CONFIDENCE_RADIUS = 2.0  # m; the r90 at which confidence has halved
ROUNDING = 1e-6  # of a step


@dataclass(frozen=True)
class Route:
    probability: float
    positions: Floats  # (time, 2)


@dataclass(frozen=True)
class Forecast:
    """Positions and radii say where the person will be if they have not left by then."""

    times: Floats  # s after the history's last row
    positions: Floats  # (time, 2)
    headings: Floats
    speeds: Floats
    r90: Floats
    left: Floats  # the chance of having left the mapped area; 0 on unknown ground
    confidence: Floats  # from 1 down to 0, never rising
    routes: list[Route]  # the likeliest first
    known: bool  # false: this is only the person's own motion, carried on
    walks: Floats  # (walk, time, 2); one that has left goes straight on
    weights: Floats  # of the walks; they sum to 1


def forecast_of(
    draft: Draft, sketch: Sketch, origin: complex, times: Floats, span: float
) -> Forecast:
    """`span` is how long the history lasts."""
    grid = times_of(len(sketch.path))
    r90 = np.hypot(_radii(draft, sketch, times), uncertainty_of_velocity(span) * times)
    left = np.interp(times, grid, sketch.left)
    moves = sketch.path.copy()
    moves[1:] -= sketch.path[:-1]
    velocities = np.interp(times, grid - SAMPLE_PERIOD / 2, moves / SAMPLE_PERIOD)
    speeds = lengths_of(velocities)
    facing = np.where(speeds > AT_REST, velocities, draft.heading)
    routes = as_xy(_at_times(sketch.routes, times, origin))
    return Forecast(
        times=times,
        positions=as_xy(_at_times(sketch.path[None], times, origin)[0]),
        headings=np.arctan2(facing.imag, facing.real),
        speeds=speeds,
        r90=r90,
        left=left,
        confidence=np.minimum.accumulate((1 - left) / (1 + r90 / CONFIDENCE_RADIUS)),
        routes=list(map(Route, sketch.probabilities, routes)),
        known=draft.terms is not None,
        walks=as_xy(_at_times(sketch.walks, times, origin)),
        weights=draft.ensemble.weights / draft.ensemble.weights.sum(),
    )


def _radii(draft: Draft, sketch: Sketch, times: Floats) -> Floats:
    """The walks' spread at each time, since ways may part and meet between knots, calibrated."""
    spread = np.interp(times, times_of(len(sketch.spread)), sketch.spread)
    excess = np.interp(times, KNOT_TIMES, draft.r90 - draft.spread)
    least = LEAST_SHARE * np.interp(times, KNOT_TIMES, draft.r90)
    beyond = np.maximum(times / KNOT_TIMES[-1], 1)
    return np.asarray(np.maximum(spread + excess * beyond, least * beyond))


def steps_until(time: float) -> int:
    return max(math.ceil(time / SAMPLE_PERIOD - ROUNDING), 1)


@kernel
def _at_times(paths: Points, times: Floats, origin: complex) -> Points:
    """Read paths that start at `origin`, and have a point each SAMPLE_PERIOD, at other times."""
    points = np.empty((len(paths), len(times)), np.complex128)
    for index in range(len(times)):
        steps = times[index] / SAMPLE_PERIOD
        after = min(max(int(steps), 0), paths.shape[1] - 1)
        for path in range(len(paths)):
            before = paths[path, after - 1] if after else 0j
            onward = scaled(paths[path, after] - before, steps - after)
            points[path, index] = origin + before + onward
    return points
