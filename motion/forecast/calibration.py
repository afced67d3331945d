"""Turns an ensemble into a path and a radius, and learns from the truth to do that better."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.correction import (
    Correction,
    Regression,
    corrected,
    scantness,
    terms_of,
)
from trodden.motion.forecast.ensemble import Ensemble
from trodden.motion.forecast.radius import (
    Margins,
    Radius,
    Uncertainty,
    uncertainty_of_ensemble,
    uncertainty_of_line,
)
from trodden.motion.forecast.scorecard import KNOT_TIMES, KNOTS, Scorecard, ScoreTally
from trodden.motion.forecast.standing import carried_on, share_walked
from trodden.motion.forecast.trail import USUAL, lengths_of, roughness_of, times_of, velocities_of
from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Points

REFIT_EVERY = 16  # scores
LEEWAY = 0.5  # of the walks' spread, the most that a correction may move them
AT_REST = 1e-6  # m/s


class Draft(NamedTuple):
    """A forecast relative to where the person is, with all that led to it."""

    velocities: Points
    heading: complex  # of length 1
    line: complex  # the velocity at which the person's own motion carries on
    line_uncertainty: Uncertainty
    ensemble: Ensemble  # on unknown ground, just that line
    centre: Points
    spread: Floats  # of the walks about the centre, at each knot
    terms: Points | None  # in the person's own frame; None on unknown ground
    correction: Points  # the mean velocity to add to the centre, up to each knot
    path: Points  # the centre, corrected
    walked: Floats  # the share of that to believe, at each step: 1 unless the person stands
    uncertainty: Uncertainty
    r90: Floats  # at each knot

    @property
    def at_knots(self) -> Points:
        return self.path[KNOTS] * self.walked[KNOTS]

    def widened_from(self, scored: Self) -> Self:
        """For walks that are never scored: the radius of those that are, widened by the gap."""
        return self._replace(r90=np.hypot(scored.r90, abs(self.at_knots - scored.at_knots)))


class Calibration:
    def __init__(
        self,
        regression: NDArray[Regression],
        calibration: NDArray[Margins],
        tally: NDArray[ScoreTally],
    ) -> None:
        self._correction = Correction(regression)
        self._radius = Radius(calibration)
        self.scorecard = Scorecard(tally)

    def draft(self, trail: Points, ensemble: Ensemble | None, steps: int) -> Draft:
        velocities, roughness = velocities_of(trail), roughness_of(trail)
        usual = complex(velocities[USUAL])
        heading = usual / abs(usual) if abs(usual) > AT_REST else 1 + 0j
        line = carried_on(velocities, self.scorecard.best_smoothing(), roughness)
        uncertainty = line_uncertainty = uncertainty_of_line(velocities, roughness)
        if ensemble is None:
            path = centre = line * times_of(steps).astype(complex)
            ensemble, walked = Ensemble(path[None], np.ones(1), np.array([steps])), np.ones(steps)
            spread, terms, correction = np.zeros(len(KNOTS)), None, np.zeros(len(KNOTS), complex)
        else:
            centre, support = ensemble.centre(), float(ensemble.weights.sum())
            terms = terms_of(trail, velocities, centre, support) / heading
            spread = ensemble.spread(centre, KNOTS)
            uncertainty = uncertainty_of_ensemble(line_uncertainty, spread, scantness(support))
            correction = limited(self._correction.of(terms) * heading, uncertainty, spread)
            path = corrected(centre, correction)
            walked = share_walked(path, support, velocities, roughness)
        own, r90 = (velocities, heading, line, line_uncertainty), self._radius.of(uncertainty)
        return Draft(
            *own, ensemble, centre, spread, terms, correction, path, walked, uncertainty, r90
        )

    def score(self, draft: Draft, future: Points) -> None:
        """Learn from where the person really went, for as long as they were seen."""
        knots = int(KNOTS.searchsorted(len(future)))
        if not knots:
            return
        truth, times = future[KNOTS[:knots]], KNOT_TIMES[:knots]
        wanted = (truth - draft.centre[KNOTS[:knots]]) / times
        errors = lengths_of(truth - draft.at_knots[:knots])
        kept = self.scorecard.fading(knots)
        self._radius.learn(draft.line_uncertainty, lengths_of(truth - draft.line * times))
        if draft.terms is not None:
            self._radius.learn(draft.uncertainty, errors)
            self._correction.learn(draft.terms, wanted / draft.heading, kept)
        self.scorecard.add(errors, draft.r90, draft.velocities, truth)
        if self.scorecard.scored % REFIT_EVERY == 0:
            self._correction.refit()
            self._radius.refit()


def limited(correction: Points, uncertainty: Uncertainty, spread: Floats) -> Points:
    """No correction overrules many walks that agree, unless it keeps someone standing."""
    return (
        correction
        if uncertainty.standing
        else _within_leeway(correction, spread + uncertainty.slack)
    )


@kernel
def _within_leeway(correction: Points, radii: Floats) -> Points:
    within = np.empty_like(correction)
    for knot in range(len(within)):
        limit = LEEWAY * radii[knot] / KNOT_TIMES[knot]
        within[knot] = correction[knot] * (limit / max(abs(correction[knot]), limit))
    return within
