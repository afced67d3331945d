"""Linear models that learn one case at a time, from the slope and curvature of its loss.

For terms x, an output is y = g·x. A case whose loss falls with slope s and curvature c as y rises
adds c x xᵀ to the Gram matrix G, and (c y + s) x to the moment m. Older cases fade from both. This
is online Newton's method: the gains solve (G + ridge) g = m + ridge × INHERITED × g₋, where g₋ is
the knot before's. So knots with few cases, as when people are seen only briefly, lean on that.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from trodden.motion.forecast.calibration.scorecard import KNOTS, fading
from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Ints

REFIT_EVERY = 16  # cases
INHERITED = 0.5


class Regression:
    """Several outputs at each knot. Terms come as (knot, output or 1, term)."""

    def __init__(self, outputs: Sequence[str], ridges: Mapping[str, float]) -> None:
        """`ridges` names the terms, in order."""
        self.outputs, self.terms = list(outputs), list(ridges)
        self._ridge = np.diag(list(ridges.values()))
        self.cases = np.zeros(len(KNOTS), np.int64)
        self.gains, self.moment = np.zeros((2, len(KNOTS), len(outputs), len(ridges)))
        self.gram = np.zeros((*self.gains.shape, len(ridges)))

    def learn(self, terms: Floats, slopes: Floats, curvatures: Floats) -> None:
        """The slopes and curvatures are (knot, output or 1), for the first few knots."""
        cases = self.cases[: len(terms)]
        _add_case((self.gains, self.moment, self.gram), cases, terms, slopes, curvatures)
        if cases[0] % REFIT_EVERY == 0:
            self.refit()

    def refit(self) -> None:
        gains = np.zeros_like(self.gains[0])
        for knot, inverse in enumerate(np.linalg.inv(self.gram + self._ridge)):
            evidence = self.moment[knot] + INHERITED * gains @ self._ridge
            gains = self.gains[knot] = np.vecdot(inverse, evidence[:, None])


@kernel
def outputs_of(gains: Floats, terms: Floats) -> Floats:
    """As (knot, output). Any terms beyond those that have gains are passed over."""
    outputs = np.zeros((len(terms), gains.shape[1]))
    for knot, output in np.ndindex(outputs.shape):
        for term in range(gains.shape[2]):
            x = terms[knot, output % terms.shape[1], term]
            outputs[knot, output] += gains[knot, output, term] * x
    return outputs


@kernel
def _add_case(
    fit: tuple[Floats, Floats, Floats],
    cases: Ints,
    terms: Floats,
    slopes: Floats,
    curvatures: Floats,
) -> None:
    gains, moment, gram = fit
    outputs = outputs_of(gains, terms)
    for knot in range(len(terms)):
        kept, cases[knot] = fading(cases[knot]), cases[knot] + 1
        for output in range(moment.shape[1]):
            x, m, g = terms[knot, output % terms.shape[1]], moment[knot, output], gram[knot, output]
            curvature = curvatures[knot, output % curvatures.shape[1]]
            pull = curvature * outputs[knot, output] + slopes[knot, output]
            for i in range(len(m)):
                m[i] = kept * m[i] + pull * x[i]
                for j in range(len(m)):
                    g[i, j] = kept * g[i, j] + curvature * x[i] * x[j]
