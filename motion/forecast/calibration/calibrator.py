"""Turns a raw into a mixture, and learns from the truth to do that better."""

import numpy as np

from trodden.motion.forecast.calibration.correction import Correction
from trodden.motion.forecast.calibration.regression import Regression
from trodden.motion.forecast.calibration.scorecard import (
    KNOT_TIMES,
    KNOTS,
    SCORED_STEPS,
    Scorecard,
    fading,
)
from trodden.motion.forecast.calibration.shape import (
    GAINS,
    SPREAD,
    TRAITS,
    Shaped,
    kinematics_of,
    shaped,
    slopes_of,
    traits_of,
)
from trodden.motion.forecast.mixture import COVERAGE, Mixture
from trodden.motion.forecast.uncalibrated import Uncalibrated, uncalibrated_of
from trodden.motion.patterns.trail import STANDING, times_of
from trodden.motion.records import Floats, Points

REFIT_EVERY = 16  # scores
LINE_EVERY = 2  # scores on known ground, for each that also teaches about unknown ground

SHAPE_RIDGE = np.full(TRAITS, 15.0)
SHAPE_INHERITED = 0.9
MOST_GAIN = 12.0  # as a logarithm

# Two last factors, on the covariances and on the radius, make each hold nine in ten.
COVERAGE_RIDGE = np.array([2.0, 20.0, 10.0, 20.0])  # for the first few traits
# New people stray a little more than those who taught the gains. But by the time that a long
# forecast is scored, the memory has grown, and does a little better than that.
AIMS = COVERAGE + np.interp(KNOT_TIMES, [1, 12], [0.008, -0.01])[:, None]
COVERAGE_INHERITED = 0.5
COVERAGE_SLOPE = 0.125  # the share of people gained for each unit of a factor's logarithm
SPREAD_POWER = -0.18  # narrow forecasts are cheap to widen, so that is where people are gained

_BY_STEP = np.array([np.interp(range(SCORED_STEPS), KNOTS, knot) for knot in np.eye(len(KNOTS))]).T


class SpreadModel:
    """What is learnt apart for known ground and for unknown."""

    def __init__(self) -> None:
        self.cases = np.zeros(len(KNOTS), np.int64)
        self.shape = Regression(GAINS, SHAPE_RIDGE, SHAPE_INHERITED)
        self.coverage = Regression(2, COVERAGE_RIDGE, COVERAGE_INHERITED)


class Calibrator:
    def __init__(self) -> None:
        self.correction, self.scorecard = Correction(), Scorecard()
        self.grounds = SpreadModel(), SpreadModel()  # unknown, and known

    def mixture_of(self, raw: Uncalibrated, steps: int) -> tuple[Mixture, Floats]:
        """And for each step, the factor on the mixture's own radius that gives r90."""
        shape, factors, _ = self._shaped(raw, steps)
        return shape.mixture.stretched(factors[:, 0]), np.sqrt(factors[:, 1] / factors[:, 0])

    def score(self, raw: Uncalibrated, future: Points, since: int) -> None:
        """Learn from where the person really went, `since` steps after their previous score."""
        knots = int(KNOTS.searchsorted(len(future)))
        if not knots:
            return
        truth = future[KNOTS[:knots]]
        news = np.minimum(since / (KNOTS[:knots] + 1), 1)  # the rest overlaps that score
        path, within = self._learn_shape(raw, truth, news)
        if raw.known:
            wanted = (truth - raw.centre[KNOTS[:knots]]) / KNOT_TIMES[:knots] / raw.heading
            kept = fading(self.scorecard.tally["cases"][:knots])
            self.correction.learn(raw.terms[:knots], wanted, news, kept)
            scored = self.grounds[1].cases[0]
            if scored % REFIT_EVERY == 0:
                self.correction.regression.refit()
            if scored % LINE_EVERY == 0:
                line = uncalibrated_of(
                    raw.trail, None, SCORED_STEPS, self.scorecard.best_smoothing()
                )
                self._learn_shape(line, truth, np.minimum(LINE_EVERY * news, 1))
        if abs(raw.velocities[-1]) > STANDING:
            self.scorecard.add(path, within, raw.velocities, future[: len(path)])

    def _shaped(self, raw: Uncalibrated, steps: int) -> tuple[Shaped, Floats, Floats]:
        """With the last two factors at each step, and the traits."""
        ground, person = self.grounds[raw.known], kinematics_of(raw)
        traits, by_step = traits_of(raw, person), _BY_STEP.take(np.arange(steps), 0, mode="clip")
        factors = ground.coverage.of(traits[..., : len(COVERAGE_RIDGE)])
        factors[:, 0] += SPREAD_POWER * traits[:, 0, SPREAD]
        logs = np.hstack([ground.shape.of(traits), factors]).clip(-MOST_GAIN, MOST_GAIN)
        gains, path = np.exp(by_step @ logs), raw.centre[:steps]
        if raw.known:
            seconds = np.minimum(times_of(steps), KNOT_TIMES[-1])
            path = path + by_step @ self.correction.of(raw.terms) * (raw.heading * seconds)
        return shaped(person, raw.bundles, raw.centre, path, gains), gains[:, GAINS:], traits

    def _learn_shape(self, raw: Uncalibrated, truth: Points, news: Floats) -> tuple[Points, Floats]:
        """Returns the path as it was forecast, and whether r90 held the truth at each knot."""
        ground, knots = self.grounds[raw.known], KNOTS[: len(truth)]
        shape, factors, traits = self._shaped(raw, knots[-1] + 1)
        mixture = shape.mixture.stretched(factors[:, 0])
        path, at_knots = mixture.median(), mixture.at(knots)
        radii = at_knots.radii(path[knots]) * np.sqrt(factors[knots, 1] / factors[knots, 0])
        held = np.column_stack([at_knots.holds(truth), abs(truth - path[knots]) <= radii])

        traits, weights, kept = (
            traits[: len(truth)],
            news[:, None],
            fading(ground.cases[: len(truth)]),
        )
        slopes = slopes_of(shape, truth)
        ground.shape.learn(traits, weights * slopes, weights * slopes**2, kept)
        first = traits[..., : len(COVERAGE_RIDGE)]
        lacking = weights * (AIMS[: len(truth)] - held)
        ground.coverage.learn(first, lacking, weights * COVERAGE_SLOPE, kept)
        ground.cases[: len(truth)] += 1
        if ground.cases[0] % REFIT_EVERY == 0:
            ground.shape.refit()
            ground.coverage.refit()
        return path, held[:, 1]
