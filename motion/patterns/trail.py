"""A person's last few seconds, in the one form that learning and forecasting share."""

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.points import norm, scaled
from trodden.motion.records import SAMPLE_PERIOD, Floats, Points

TRAIL_LENGTH = 8  # positions, SAMPLE_PERIOD apart
SMOOTHING = (0.3, 0.6, 1.2, 2.4, 10.0)  # s; the time constant of each velocity
QUICK, USUAL, STEADY = 0, 2, 3  # indexes into that
STANDING = 0.3  # m/s
TOP_SPEED = 10.0  # m/s
TOP_WALKING_SPEED = 1.8  # m/s
SHORTEST_SPAN = 0.1  # s; a shorter history is mostly noise, so its velocity is shrunk

# Each velocity is a mean of the trail's moves, weighted by exp(-age / its time constant).
_WEIGHTS = np.exp(-SAMPLE_PERIOD * np.arange(TRAIL_LENGTH - 1)[::-1, None] / SMOOTHING)
SMOOTHERS = _WEIGHTS / _WEIGHTS.sum(axis=0) / SAMPLE_PERIOD


def times_of(steps: int) -> Floats:
    return SAMPLE_PERIOD * np.arange(1.0, steps + 1)


@kernel
def position_at(history: Floats, offset: float) -> complex:
    """In rows of t, x, y, at most 0 s after the last. Before the first it is on a straight line."""
    row, later, now = 0, len(history), history[-1, 0]
    while later - row > 1:
        middle = (row + later) // 2
        row, later = (middle, later) if history[middle, 0] - now <= offset else (row, middle)
    since = offset - (history[row, 0] - now)
    other = len(history) - 1 if since <= 0 else later
    span = history[other, 0] - history[row, 0]
    start = complex(history[row, 1], history[row, 2])
    move = complex(history[other, 1], history[other, 2]) - start
    return start + scaled(move, since / (max(span, SHORTEST_SPAN) if since <= 0 else span))


@kernel
def resampled(history: Floats, count: int) -> Points:
    """The last positions in rows of t, x, y, SAMPLE_PERIOD apart."""
    points = np.empty(count, np.complex128)
    for age in range(count):
        points[count - 1 - age] = position_at(history, -age * SAMPLE_PERIOD)
    return points


@kernel
def trail_of(history: Floats) -> Points:
    """With an ordinary move in place of each that no person could make."""
    trail, total, possible = resampled(history, TRAIL_LENGTH), 0j, 0
    moves, shift = trail[1:] - trail[:-1], 0j
    for move in moves:
        if norm(move) < TOP_SPEED * SAMPLE_PERIOD:
            total, possible = total + move, possible + 1
    for index in range(len(moves) - 1, -1, -1):
        if norm(moves[index]) >= TOP_SPEED * SAMPLE_PERIOD:
            shift += moves[index] - scaled(total, 1 / max(possible, 1))
        trail[index] += shift
    return trail


@kernel
def extend(trail: Points, point: complex, seen: int) -> None:
    """Move a trail on to a point, which is the `seen`th. It is filled as `resampled` would."""
    for index in range(TRAIL_LENGTH - 1):
        trail[index] = trail[index + 1]
    trail[-1] = point
    for index in range(TRAIL_LENGTH - seen):
        move = (point - trail[-seen]) * (1 / max(seen - 1, 1))
        trail[index] = point - move * (TRAIL_LENGTH - 1 - index)


@kernel
def velocities_of(trail: Points) -> Points:
    """One for each of SMOOTHING."""
    velocities = np.zeros(len(SMOOTHING), np.complex128)
    for move in range(TRAIL_LENGTH - 1):
        for index in range(len(SMOOTHING)):
            velocities[index] += scaled(trail[move + 1] - trail[move], SMOOTHERS[move, index])
    return velocities
