"""A person's last few seconds, in the one form that learning and forecasting share."""

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.points import as_points
from trodden.motion.records import SAMPLE_PERIOD, Floats, Points

TRAIL_LENGTH = 8  # positions, SAMPLE_PERIOD apart
SMOOTHING = (0.3, 0.6, 1.2, 2.4, 10.0)  # s; the time constant of each velocity
QUICK, USUAL, STEADY = 0, 2, 3  # indexes into that
STANDING = 0.3  # m/s
TOP_SPEED = 10.0  # m/s
SHORTEST_SPAN = 0.1  # s; a shorter history is mostly noise, so its velocity is shrunk
TOP_WALKING_SPEED = 1.8  # m/s; all that is known after one row
GLIMPSE_NOISE = 0.15  # m
FULL_HISTORY = 1.6  # s
_AGES = SAMPLE_PERIOD * np.arange(TRAIL_LENGTH)[::-1]


def _smoothers() -> Points:
    """The matrix that turns a trail into one velocity for each of SMOOTHING."""
    shares = np.exp(-_AGES[1:, None] / SMOOTHING)
    shares /= shares.sum(axis=0)
    moves = np.diff(np.eye(TRAIL_LENGTH, dtype=complex)) / SAMPLE_PERIOD
    return np.asarray(moves @ shares, complex)


SMOOTHERS = _smoothers()


def times_of(steps: int) -> Floats:
    return SAMPLE_PERIOD * np.arange(1.0, steps + 1)


def trail_of(history: Floats) -> Points:
    """Resample rows of t, x, y. A history that is too short is carried back in a straight line."""
    recent = history[max(history[:, 0].searchsorted(history[-1, 0] - _AGES[0]) - 1, 0) :]
    times, points = recent[:, 0] - recent[-1, 0], as_points(recent[:, 1:])
    velocity = (points[-1] - points[0]) / max(-times[0], SHORTEST_SPAN)
    trail = np.interp(-_AGES, times, points) + velocity * np.minimum(-_AGES - times[0], 0)
    return _without_jumps(trail)


def _without_jumps(trail: Points) -> Points:
    """Put an ordinary move in place of each that no person could make."""
    moves = trail[1:] - trail[:-1]
    possible = abs(moves) < TOP_SPEED * SAMPLE_PERIOD
    if possible.all():
        return trail
    moves[~possible] = moves[possible].sum() / max(possible.sum(), 1)
    mended: Points = trail[-1] - np.append(moves[::-1].cumsum()[::-1], 0)
    return mended


def uncertainty_of_velocity(span: float) -> float:
    """The further uncertainty, in m/s, of a history that lasts only `span` seconds."""
    shortfall = 1 / max(span, SAMPLE_PERIOD / 10) - 1 / FULL_HISTORY
    return min(max(GLIMPSE_NOISE * shortfall, 0.0), TOP_WALKING_SPEED)


def lead_in(points: Points) -> Points:
    """The positions that would fill the trail of the first of `points`."""
    last = min(len(points), TRAIL_LENGTH // 2) - 1
    velocity = (points[last] - points[0]) / (max(last, 1) * SAMPLE_PERIOD)
    before: Points = points[0] - velocity * _AGES[:-1]
    return before


def velocities_of(trail: Points) -> Points:
    velocities: Points = (trail - trail[-1]) @ SMOOTHERS
    return velocities


def likeness_of(trail: Points) -> Points:
    """What makes two people alike: position, quick velocity and steady velocity."""
    velocities = velocities_of(trail)
    return np.array([trail[-1], velocities[QUICK], velocities[STEADY]])


@kernel
def roughness_of(trail: Points) -> float:
    """The mean change of velocity from step to step, in m/s: mostly noise."""
    bends = 0.0
    for step in range(2, len(trail)):
        bends += abs(trail[step] - 2 * trail[step - 1] + trail[step - 2])
    return bends / (len(trail) - 2) / SAMPLE_PERIOD
