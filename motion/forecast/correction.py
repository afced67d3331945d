"""How far to trust the memory against the person's own motion, learnt from scored forecasts.

At each knot, and along and across the person's heading, a linear regression mends the ensemble's
centre. Its cases are weighted so that it minimises the mean error, not the mean square.
"""

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.scorecard import KNOT_TIMES, KNOTS
from trodden.motion.forecast.trail import as_points
from trodden.motion.jit import kernel
from trodden.motion.records import SAMPLE_PERIOD, Floats, Points, Record, layout

TERMS = 16
INHERITED = 0.5  # of what was learnt at a knot, the share that the next takes as its prior
LEAST_ERROR = 0.05  # m/s; limits a case's weight

LINGERING = 0.35  # m/s, over the whole trail
HALTED = 0.3  # m/s, at this moment
SCANT_SUPPORT = 3.0  # neighbours
SETTLED = 3  # the knot by which a turn or a stop has shown

# Until a site says otherwise, someone who has halted goes less far than their like did.
PRIOR = np.zeros(TERMS)
PRIOR[[6, 7]] = -0.2  # the advice and the usual velocity, under the gate of having halted

# The prior's weight, in cases with an error of 1 m/s. It is firmest for the usual velocity, since
# even a slight gain on that moves every path a long way.
RIDGE = np.full(TERMS, 12.0)
RIDGE[[1, 10]] = 1000.0, 100.0  # ungated, and under the gate of scant support


class Regression(Record):  # type: ignore[misc]
    """The normal equations at one knot, and their solution."""


REGRESSION = layout(
    Regression,
    [
        ("gram", "<f8", (2, TERMS, TERMS)),
        ("moment", "<f8", (2, TERMS)),
        ("gains", "<f8", (2, TERMS)),  # beyond the prior
    ],
)


@kernel
def terms_of(trail: Points, velocities: Points, centre: Points, support: float) -> Points:
    """The velocities that a correction may mix, for each knot.

    The first three come once for each gate, which is near 1 for its kind of case and else near 0.
    """
    quickest, quick, usual, slowest = velocities[0], velocities[1], velocities[2], velocities[-1]
    lingering = 1 / (1 + (abs(slowest) / LINGERING) ** 4)
    halted = 1 / (1 + (abs(quickest) / HALTED) ** 2)
    terms = np.empty((len(KNOTS), TERMS), np.complex128)
    for knot in range(len(KNOTS)):
        advice = centre[KNOTS[knot]] * (1 / KNOT_TIMES[knot]) - usual
        for index, gate in enumerate((1.0, lingering, halted, scantness(support))):
            terms[knot, 3 * index] = gate * advice
            terms[knot, 3 * index + 1] = gate * usual
            terms[knot, 3 * index + 2] = gate * (quickest - usual)
        terms[knot, 12] = slowest - usual
        terms[knot, 13] = (trail[-1] - trail[-2]) * (1 / SAMPLE_PERIOD) - quickest
        terms[knot, 14] = (trail[-2] - trail[-3]) * (1 / SAMPLE_PERIOD) - quick
        terms[knot, 15] = centre[KNOTS[SETTLED]] * (1 / KNOT_TIMES[SETTLED]) - usual
    return terms


@kernel
def corrected(centre: Points, correction: Points) -> Points:
    """Add a correction, which is interpolated between knots and adds no more after the last."""
    path, knot = np.empty_like(centre), 0
    for step in range(len(path)):
        held = min(step, KNOTS[-1])
        knot += held > KNOTS[knot + 1]
        share = (held - KNOTS[knot]) / (KNOTS[knot + 1] - KNOTS[knot])
        velocity = correction[knot] + (correction[knot + 1] - correction[knot]) * share
        path[step] = centre[step] + velocity * (SAMPLE_PERIOD * (held + 1))
    return path


@kernel
def scantness(support: float) -> float:
    return 1 / (1 + support / SCANT_SUPPORT)


class Correction:
    def __init__(self, regression: NDArray[Regression]) -> None:
        self._gram, self._moment = regression["gram"], regression["moment"]
        self._gains = regression["gains"]

    def of(self, terms: Points) -> Points:
        """The mean velocity to add up to each knot. Like `terms`, in the person's own frame."""
        return as_points(np.vecdot(PRIOR + self._gains[: len(terms)], _by_axis(terms)))

    def learn(self, terms: Points, wanted: Points, kept: Floats) -> None:
        knots = len(wanted)
        terms, kept = terms[:knots], kept[:, None, None]
        weights = 1 / np.maximum(abs(wanted - self.of(terms)), LEAST_ERROR)
        axes, targets = _by_axis(terms), _by_axis((wanted - terms @ PRIOR)[:, None])
        weighted = weights[:, None, None] * axes
        self._moment[:knots] = kept * self._moment[:knots] + weighted * targets
        self._gram[:knots] *= kept[..., None]
        self._gram[:knots] += weighted[..., None] * axes[:, :, None]

    def refit(self) -> None:
        """Knots with few cases, as when people are seen only briefly, lean on the one before."""
        inverses = np.linalg.inv(self._gram + np.diag(RIDGE))
        gains = np.zeros((2, TERMS))
        for knot, inverse in enumerate(inverses):
            evidence = self._moment[knot] + RIDGE * INHERITED * gains
            gains = self._gains[knot] = np.vecdot(inverse, evidence[:, None])


def _by_axis(vectors: Points) -> Floats:
    return vectors.view(float).reshape(*vectors.shape, 2).transpose(0, 2, 1)
