"""How far to trust the neighbours against the person's own motion, learnt from scored forecasts.

    path(t) = centre(t) + t Σ gain(t) × term

Each term is a velocity, and has one gain along the person's heading and one across. A case weighs
1 / its error, so that the fit minimises the mean error and not the mean square.
"""

import numpy as np

from trodden.motion.forecast.calibration.regression import Regression
from trodden.motion.forecast.calibration.scorecard import KNOT_TIMES, KNOTS
from trodden.motion.forecast.uncalibrated import Uncalibrated
from trodden.motion.jit import kernel
from trodden.motion.patterns.trail import USUAL
from trodden.motion.points import as_points, as_xy
from trodden.motion.records import SAMPLE_PERIOD, Floats, Points

# Each term's ridge, in cases with an error of 1 m/s. It is firmest for the usual velocity, since
# even a slight gain on that moves every path a long way.
RIDGES = {
    "advice": 6.0,  # the centre's mean velocity, less the usual velocity
    "usual": 500.0,
    "swerve": 6.0,  # the quickest velocity, less the usual
    "halted_advice": 6.0,  # the same three, times how far the person has halted
    "halted_usual": 6.0,
    "halted_swerve": 6.0,
    "sparse_advice": 6.0,  # and times the sparsity of neighbours
    "sparse_usual": 50.0,
    "sparse_swerve": 6.0,
    "last_move": 6.0,  # its velocity, less the quickest
    "move_before": 6.0,  # its velocity, less the second quickest
    "slowest": 6.0,  # the slowest velocity, less the usual
}
# Until a site says otherwise, someone who has halted goes less far than their like did.
PRIOR = -0.2 * np.isin(list(RIDGES), ["halted_advice", "halted_usual"])
LEAST_ERROR = 0.05  # m/s; limits a case's weight


class Correction:
    def __init__(self) -> None:
        self.regression = Regression(("along", "across"), RIDGES)

    def of(self, raw: Uncalibrated) -> Points:
        """The mean velocity to add up to each knot."""
        return np.asarray(self._of(_terms_of(raw)) * raw.heading)

    def learn(self, raw: Uncalibrated, truth: Points, weights: Floats) -> None:
        knots, terms = len(truth), _terms_of(raw)[: len(truth)]
        wanted = (truth - raw.centre[KNOTS[:knots]]) / KNOT_TIMES[:knots] / raw.heading
        misses = wanted - self._of(terms)
        weights = (weights / np.maximum(abs(misses), LEAST_ERROR))[:, None]
        self.regression.learn(as_xy(terms).transpose(0, 2, 1), weights * as_xy(misses), weights)

    def _of(self, terms: Points) -> Points:
        return as_points(self.regression.of(as_xy(terms).transpose(0, 2, 1))) + terms @ PRIOR


def _terms_of(raw: Uncalibrated) -> Points:
    return _terms(raw.trail, raw.velocities, raw.centre, raw.halted, raw.sparsity) / raw.heading


@kernel
def _terms(
    trail: Points, velocities: Points, centre: Points, halted: float, sparsity: float
) -> Points:
    """As (knot, term), in the order of RIDGES."""
    usual, terms = velocities[USUAL], np.empty((len(KNOTS), len(PRIOR)), np.complex128)
    for knot in range(len(KNOTS)):
        advice = centre[KNOTS[knot]] * (1 / KNOT_TIMES[knot]) - usual
        for index, gate in enumerate((1.0, halted, sparsity)):
            terms[knot, 3 * index : 3 * index + 3] = (
                gate * advice,
                gate * usual,
                gate * (velocities[0] - usual),
            )
        for age in range(2):
            terms[knot, 9 + age] = (trail[-1 - age] - trail[-2 - age]) / SAMPLE_PERIOD - velocities[
                age
            ]
    terms[:, 11] = velocities[-1] - usual
    return terms
