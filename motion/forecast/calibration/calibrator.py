"""Turns an uncalibrated forecast into a mixture, and learns from the truth to do that better.

Three regressions are learnt at each knot: the correction, the shape, and the coverage. The last
gives the logs of two factors on all the covariances, one for the region and one for r90. Its slope
is its aim − 1 if the truth was held and its aim if not, so it settles at nine in ten.
"""

import math
from typing import TypeAlias

import numpy as np

from trodden.motion.forecast.calibration.correction import Correction, corrected
from trodden.motion.forecast.calibration.regression import Regression, outputs_of
from trodden.motion.forecast.calibration.scorecard import (
    KNOTS,
    SCORED_STEPS,
    Scorecard,
    interpolated,
)
from trodden.motion.forecast.calibration.shape import (
    FEATURES,
    GAINS,
    Shaped,
    features_of,
    shaped,
    slopes_of,
)
from trodden.motion.forecast.mixture import COVERAGE, Mixture, radii_of, regions_of, stretched
from trodden.motion.forecast.uncalibrated import Uncalibrated, uncalibrated_of
from trodden.motion.jit import kernel
from trodden.motion.patterns.trail import STANDING
from trodden.motion.points import norm
from trodden.motion.records import Floats, Points

LINE_EVERY = 2  # scores on known ground, for each that also teaches about unknown ground
SHAPE_RIDGES = dict.fromkeys(FEATURES, 15.0)
COVERAGE_RIDGES = {"constant": 2.0, "sparsity": 20.0, "lingering": 10.0, "halted": 20.0}
AIMS = COVERAGE + np.array([0, 0.008])  # new people stray a little further than those who taught
COVERAGE_SLOPE = 0.125  # the share of people gained for each unit of a factor's logarithm
SPREAD_POWER = -0.28  # narrow forecasts are cheap to widen, so that is where people are gained
MOST_GAIN = 12.0  # as a logarithm

SPREAD = FEATURES.index("spread")

Fits: TypeAlias = tuple[Floats, Floats, Floats]  # the gains of the three regressions


class Calibrator:
    def __init__(self) -> None:
        self.correction, self.scorecard = Correction(), Scorecard()
        self.shapes = [Regression(GAINS, SHAPE_RIDGES) for _ in ("unknown ground", "known")]
        self.coverages = [Regression(("region", "radius"), COVERAGE_RIDGES) for _ in self.shapes]
        self.schedule = np.zeros(2, np.int64)  # forecasts chosen so far; clusters until the next

    def mixture_of(self, raw: Uncalibrated, steps: int) -> tuple[Mixture, Floats]:
        """And for each step, the further factor on its covariances that r90 is read with."""
        return _calibrated(raw, self._fits(raw), steps)[1:]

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

    def _fits(self, raw: Uncalibrated) -> Fits:
        shape, coverage = self.shapes[raw.known], self.coverages[raw.known]
        return self.correction.regression.gains, shape.gains, coverage.gains

    def _learn_shape(self, raw: Uncalibrated, truth: Points, news: Floats) -> tuple[Points, Floats]:
        """Returns the path as it was forecast, and whether r90 held the truth at each knot."""
        knots, features, weights = (
            KNOTS[: len(truth)],
            features_of(raw)[: len(truth)],
            news[:, None],
        )
        shape, mixture, radius_factors = _calibrated(raw, self._fits(raw), int(knots[-1]) + 1)
        path, at_knots = mixture.median(), mixture.at(knots)
        held = _held(at_knots, radius_factors[knots], path[knots], truth)
        slopes = slopes_of(shape, truth)
        self.shapes[raw.known].learn(features, weights * slopes, weights * slopes**2)
        self.coverages[raw.known].learn(features, weights * (AIMS - held), weights * COVERAGE_SLOPE)
        return path, held[:, 1].copy()


@kernel
def _calibrated(raw: Uncalibrated, fits: Fits, steps: int) -> tuple[Shaped, Mixture, Floats]:
    features = features_of(raw)
    shape_logs, coverage_logs = outputs_of(fits[1], features), outputs_of(fits[2], features)
    for knot in range(len(KNOTS)):
        coverage_logs[knot, 0] += SPREAD_POWER * features[knot, 0, SPREAD]
    shape = shaped(raw, corrected(raw, fits[0], steps), _gains_by_step(shape_logs, steps))
    factors = _gains_by_step(coverage_logs, steps)
    region, radius = factors[:, 0].copy(), factors[:, 1]
    return shape, stretched(shape.mixture, region, np.zeros(steps)), radius / region


@kernel
def _gains_by_step(logs: Floats, steps: int) -> Floats:
    logs, gains = (
        np.minimum(np.maximum(logs, -MOST_GAIN), MOST_GAIN),
        np.empty((steps, len(logs[0]))),
    )
    for step in range(steps):
        for column in range(gains.shape[1]):
            gains[step, column] = math.exp(interpolated(logs, step, column))
    return gains


@kernel
def _held(mixture: Mixture, radius_factors: Floats, path: Points, truth: Points) -> Floats:
    """1 if the truth is in the region, and 1 if it is within r90; as (step, which)."""
    radii = radii_of(stretched(mixture, radius_factors, np.zeros(len(path))), path)
    held = np.empty((len(path), 2))
    for step, in_region in enumerate(regions_of(mixture, truth)[0]):
        held[step, 0], held[step, 1] = in_region, norm(truth[step] - path[step]) <= radii[step]
    return held
