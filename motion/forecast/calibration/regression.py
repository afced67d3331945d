"""Linear models that learn one case at a time, from the slope and curvature of its loss."""

import numpy as np

from trodden.motion.forecast.calibration.scorecard import KNOTS
from trodden.motion.jit import kernel
from trodden.motion.records import Floats


class Regression:
    """Several outputs at each knot. Terms come as (knot, output or 1, term)."""

    def __init__(self, outputs: int, ridge: Floats, inherited: float) -> None:
        """Each knot takes the `inherited` share of the gains of the one before as its prior."""
        self._ridge, self._inherited = ridge, inherited
        self.gains, self.moment = np.zeros((2, len(KNOTS), outputs, len(ridge)))
        self.gram = np.zeros((*self.gains.shape, len(ridge)))

    def of(self, terms: Floats) -> Floats:
        return np.asarray(np.vecdot(self.gains[: len(terms)], terms))

    def learn(self, terms: Floats, slopes: Floats, curvatures: Floats, kept: Floats) -> None:
        """A slope is above zero if its output should rise. Older evidence fades to `kept`."""
        pulls = curvatures * self.of(terms) + slopes
        case = np.ascontiguousarray(pulls), np.ascontiguousarray(curvatures)
        _add_case(self.moment, self.gram, np.ascontiguousarray(terms), case, kept)

    def refit(self) -> None:
        """Knots with few cases, as when people are seen only briefly, lean on the one before."""
        gains = np.zeros_like(self.gains[0])
        for knot, inverse in enumerate(np.linalg.inv(self.gram + np.diag(self._ridge))):
            evidence = self.moment[knot] + self._ridge * self._inherited * gains
            gains = self.gains[knot] = np.vecdot(inverse, evidence[:, None])


@kernel
def _add_case(
    moment: Floats, gram: Floats, terms: Floats, case: tuple[Floats, Floats], kept: Floats
) -> None:
    pulls, curvatures = case
    for knot in range(len(terms)):
        for output in range(moment.shape[1]):
            own, pull = terms[knot, output % terms.shape[1]], pulls[knot, output]
            curvature = curvatures[knot, output % curvatures.shape[1]]
            for term in range(len(own)):
                moment[knot, output, term] = (
                    kept[knot] * moment[knot, output, term] + own[term] * pull
                )
                row = gram[knot, output, term]
                for other in range(len(own)):
                    row[other] = kept[knot] * row[other] + curvature * own[term] * own[other]
