"""Turns an uncalibrated forecast into a mixture, and learns from the truth to do that better.

Three regressions are learnt at each knot: the correction, the shape, and the coverage. The last
gives the logs of two factors on all the covariances, one for the region and one for r90. Its slope
is its aim − 1 if the truth was held and its aim if not, so it settles at nine in ten.
"""

import numpy as np

from trodden.motion.forecast.calibration.correction import Correction
from trodden.motion.forecast.calibration.regression import Regression
from trodden.motion.forecast.calibration.scorecard import KNOT_TIMES, KNOTS, SCORED_STEPS, Scorecard
from trodden.motion.forecast.calibration.shape import (
    FEATURES,
    GAINS,
    Shaped,
    features_of,
    shaped,
    slopes_of,
)
from trodden.motion.forecast.mixture import COVERAGE, Mixture
from trodden.motion.forecast.uncalibrated import Uncalibrated, uncalibrated_of
from trodden.motion.patterns.trail import STANDING, times_of
from trodden.motion.records import Floats, Points

LINE_EVERY = 2  # scores on known ground, for each that also teaches about unknown ground
SHAPE_RIDGES = dict.fromkeys(FEATURES, 15.0)
COVERAGE_RIDGES = {"constant": 2.0, "sparsity": 20.0, "lingering": 10.0, "halted": 20.0}
AIMS = COVERAGE + np.array([0, 0.008])  # new people stray a little further than those who taught
COVERAGE_SLOPE = 0.125  # the share of people gained for each unit of a factor's logarithm
SPREAD_POWER = -0.28  # narrow forecasts are cheap to widen, so that is where people are gained
MOST_GAIN = 12.0  # as a logarithm

_BY_STEP = np.array([np.interp(range(SCORED_STEPS), KNOTS, knot) for knot in np.eye(len(KNOTS))]).T


class Calibrator:
    def __init__(self) -> None:
        self.correction, self.scorecard = Correction(), Scorecard()
        self.shapes = [Regression(GAINS, SHAPE_RIDGES) for _ in ("unknown ground", "known")]
        self.coverages = [Regression(("region", "radius"), COVERAGE_RIDGES) for _ in self.shapes]
        self.schedule = np.zeros(2, np.int64)  # forecasts chosen so far; clusters until the next

    def mixture_of(self, raw: Uncalibrated, steps: int) -> tuple[Mixture, Floats]:
        """And for each step, the further factor on its covariances that r90 is read with."""
        return self._calibrated(raw, features_of(raw), steps)[1:]

    def score(self, raw: Uncalibrated, future: Points, since: int) -> None:
        """Learn from where the person really went, `since` steps after their previous score."""
        knots = KNOTS[: KNOTS.searchsorted(len(future))]
        if not len(knots):
            return
        truth, news = (
            future[knots],
            np.minimum(since / (knots + 1), 1),
        )  # the rest overlaps that one
        path, within = self._learn_shape(raw, truth, news)
        if raw.known:
            self.correction.learn(raw, truth, news)
            if self.shapes[True].cases[0] % LINE_EVERY == 0:
                line = uncalibrated_of(
                    raw.trail, None, SCORED_STEPS, self.scorecard.best_smoothing()
                )
                self._learn_shape(line, truth, np.minimum(LINE_EVERY * news, 1))
        if abs(raw.velocities[-1]) > STANDING:
            self.scorecard.add(path, within, raw.velocities, future[: len(path)])

    def _calibrated(
        self, raw: Uncalibrated, features: Floats, steps: int
    ) -> tuple[Shaped, Mixture, Floats]:
        by_step, path = _BY_STEP.take(np.arange(steps), 0, mode="clip"), raw.centre[:steps]
        if raw.known:
            path = path + by_step @ self.correction.of(raw) * np.minimum(
                times_of(steps), KNOT_TIMES[-1]
            )
        logs = np.hstack([fits[raw.known].of(features) for fits in (self.shapes, self.coverages)])
        logs[:, -2] += SPREAD_POWER * features[:, 0, FEATURES.index("spread")]
        gains = np.exp(by_step @ logs.clip(-MOST_GAIN, MOST_GAIN))
        shape, region, radius = shaped(raw, path, gains), gains[:, -2], gains[:, -1]
        return shape, shape.mixture.stretched(region), radius / region

    def _learn_shape(self, raw: Uncalibrated, truth: Points, news: Floats) -> tuple[Points, Floats]:
        """Returns the path as it was forecast, and whether r90 held the truth at each knot."""
        knots, features, weights = KNOTS[: len(truth)], features_of(raw), news[:, None]
        shape, mixture, radius_factors = self._calibrated(raw, features, knots[-1] + 1)
        path, at_knots = mixture.median(), mixture.at(knots)
        radii = at_knots.stretched(radius_factors[knots]).radii(path[knots])
        held = np.column_stack([at_knots.holds(truth), abs(truth - path[knots]) <= radii])
        slopes, features = slopes_of(shape, truth), features[: len(truth)]
        self.shapes[raw.known].learn(features, weights * slopes, weights * slopes**2)
        self.coverages[raw.known].learn(features, weights * (AIMS - held), weights * COVERAGE_SLOPE)
        return path, held[:, 1]
