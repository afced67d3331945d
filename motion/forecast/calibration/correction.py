"""How far to trust the memory against the person's own motion, learnt from scored forecasts.

At each knot, and along and across the person's heading, a linear regression mends the ensemble's
centre. Its cases are weighted so that it minimises the mean error, not the mean square.
"""

import numpy as np

from trodden.motion.forecast.calibration.regression import Regression
from trodden.motion.forecast.calibration.scorecard import KNOT_TIMES, KNOTS
from trodden.motion.jit import kernel
from trodden.motion.points import as_points, as_xy
from trodden.motion.records import SAMPLE_PERIOD, Floats, Points

TERMS = 16
INHERITED = 0.5  # of what was learnt at a knot, the share that the next takes as its prior
LEAST_ERROR = 0.05  # m/s; limits a case's weight

LINGERING = 0.35  # m/s, over the whole trail
HALTED = 0.3  # m/s, at this moment
SETTLED = 3  # the knot by which a turn or a stop has shown

# Until a site says otherwise, someone who has halted goes less far than their like did.
PRIOR = np.zeros(TERMS)
PRIOR[[6, 7]] = -0.2  # the advice and the usual velocity, under the gate of having halted

# The prior's weight, in cases with an error of 1 m/s. It is firmest for the usual velocity, since
# even a slight gain on that moves every path a long way.
RIDGE = np.full(TERMS, 6.0)
RIDGE[[1, 10]] = 500.0, 50.0  # ungated, and under the gate of scant support


@kernel
def gates_of(velocities: Points) -> tuple[float, float]:
    """From 0 to 1: whether the person lingers, and whether they have just halted."""
    slowest, quickest = abs(velocities[-1]) / LINGERING, abs(velocities[0]) / HALTED
    return 1 / (1 + slowest**4), 1 / (1 + quickest**2)


@kernel
def terms_of(trail: Points, velocities: Points, centre: Points, sparsity: float) -> Points:
    """The velocities that a correction may mix, for each knot.

    The first three come once for each gate, which is near 1 for its kind of case and else near 0.
    """
    quickest, quick, usual, slowest = velocities[0], velocities[1], velocities[2], velocities[-1]
    lingering, halted = gates_of(velocities)
    terms = np.empty((len(KNOTS), TERMS), np.complex128)
    for knot in range(len(KNOTS)):
        advice = centre[KNOTS[knot]] * (1 / KNOT_TIMES[knot]) - usual
        for index, gate in enumerate((1.0, lingering, halted, sparsity)):
            terms[knot, 3 * index] = gate * advice
            terms[knot, 3 * index + 1] = gate * usual
            terms[knot, 3 * index + 2] = gate * (quickest - usual)
        terms[knot, 12] = slowest - usual
        terms[knot, 13] = (trail[-1] - trail[-2]) * (1 / SAMPLE_PERIOD) - quickest
        terms[knot, 14] = (trail[-2] - trail[-3]) * (1 / SAMPLE_PERIOD) - quick
        terms[knot, 15] = centre[KNOTS[SETTLED]] * (1 / KNOT_TIMES[SETTLED]) - usual
    return terms


class Correction:
    """All is in the person's own frame."""

    def __init__(self) -> None:
        self.regression = Regression(2, RIDGE, INHERITED)

    def of(self, terms: Points) -> Points:
        """The mean velocity to add up to each knot."""
        return np.asarray(as_points(self.regression.of(_by_axis(terms))) + terms @ PRIOR)

    def learn(self, terms: Points, wanted: Points, weights: Floats, kept: Floats) -> None:
        misses = wanted - self.of(terms)
        weights = (weights / np.maximum(abs(misses), LEAST_ERROR))[:, None]
        self.regression.learn(_by_axis(terms), weights * as_xy(misses), weights, kept)


def _by_axis(vectors: Points) -> Floats:
    return as_xy(vectors).transpose(0, 2, 1)
