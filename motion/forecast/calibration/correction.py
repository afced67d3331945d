"""How far to trust the neighbours against the person's own motion, learnt from scored forecasts.

    path(t) = centre(t) + t Σ gain(t) × term

Each term is a velocity, and has one gain along the person's heading and one across. A case weighs
1 / its error, so that the fit minimises the mean error and not the mean square.
"""

import numpy as np

from trodden.motion.forecast.calibration.regression import Regression, outputs_of
from trodden.motion.forecast.calibration.scorecard import KNOT_TIMES, KNOTS, interpolated
from trodden.motion.forecast.uncalibrated import Uncalibrated
from trodden.motion.jit import kernel
from trodden.motion.patterns.trail import USUAL
from trodden.motion.points import norm, scaled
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

    def learn(self, raw: Uncalibrated, truth: Points, weights: Floats) -> None:
        self.regression.learn(*_case_of(raw, self.regression.gains, truth, weights))


@kernel
def corrected(raw: Uncalibrated, gains: Floats, steps: int) -> Points:
    """The path. On unknown ground it is the centre itself."""
    path = raw.centre[:steps].copy()
    if raw.support > 0:
        added = outputs_of(gains + PRIOR, _terms_of(raw))
        for step in range(steps):
            velocity = complex(interpolated(added, step, 0), interpolated(added, step, 1))
            path[step] += velocity * raw.heading * min(SAMPLE_PERIOD * (step + 1), KNOT_TIMES[-1])
    return path


@kernel
def _case_of(
    raw: Uncalibrated, gains: Floats, truth: Points, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """The terms, slopes and curvatures."""
    terms = _terms_of(raw)[: len(truth)]
    added = outputs_of(gains + PRIOR, terms)
    slopes, curvatures = np.empty((len(truth), 2)), np.empty((len(truth), 1))
    for knot in range(len(truth)):
        wanted = (truth[knot] - raw.centre[KNOTS[knot]]) * raw.heading.conjugate()
        miss = scaled(wanted, 1 / KNOT_TIMES[knot]) - complex(added[knot, 0], added[knot, 1])
        weight = curvatures[knot, 0] = weights[knot] / max(norm(miss), LEAST_ERROR)
        slopes[knot, 0], slopes[knot, 1] = weight * miss.real, weight * miss.imag
    return terms, slopes, curvatures


@kernel
def _terms_of(raw: Uncalibrated) -> Floats:
    """As (knot, along or across, term), in the order of RIDGES."""
    trail, velocities, usual = raw.trail, raw.velocities, raw.velocities[USUAL]
    terms, row = np.empty((len(KNOTS), 2, len(PRIOR))), np.empty(len(PRIOR), np.complex128)
    for age in range(2):
        row[9 + age] = (
            scaled(trail[-1 - age] - trail[-2 - age], 1 / SAMPLE_PERIOD) - velocities[age]
        )
    row[11] = velocities[-1] - usual
    for knot in range(len(KNOTS)):
        advice = scaled(raw.centre[KNOTS[knot]], 1 / KNOT_TIMES[knot]) - usual
        for group, gate in enumerate((1.0, raw.halted, raw.sparsity)):
            for index, velocity in enumerate((advice, usual, velocities[0] - usual)):
                row[3 * group + index] = scaled(velocity, gate)
        for index, velocity in enumerate(row):
            turned = velocity * raw.heading.conjugate()
            terms[knot, 0, index], terms[knot, 1, index] = turned.real, turned.imag
    return terms
