"""Forecasts from the HMM and its samples, and learns from the truth to do that better."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.calibration.calibrator import Calibrator
from trodden.motion.forecast.calibration.scorecard import SCORED_STEPS
from trodden.motion.forecast.calibration.scoring import Scoring
from trodden.motion.forecast.calibration.stored import StoredCalibration
from trodden.motion.forecast.clearance import ClearanceMap
from trodden.motion.forecast.ensemble import Ensemble
from trodden.motion.forecast.mixture import R90_IN_SIGMAS, Mixture
from trodden.motion.forecast.result import Prediction, forecast_of, placed, steps_until
from trodden.motion.forecast.routes import kept_clear, stepwise_of
from trodden.motion.forecast.uncalibrated import Uncalibrated, uncalibrated_of
from trodden.motion.patterns.model import Hmm
from trodden.motion.patterns.trail import TOP_WALKING_SPEED, times_of, trail_of
from trodden.motion.points import lengths_of
from trodden.motion.records import SAMPLE_PERIOD, Cluster, Floats, Ints, Points
from trodden.motion.tables import Tables

__all__ = ["Forecaster", "Prediction"]

GLIMPSE_NOISE = 0.15  # m
FULL_HISTORY = 1.6  # s

WallsAround: TypeAlias = Callable[[complex, Points], ClearanceMap | None]


class Forecaster:
    def __init__(self, tables: Tables, hmm: Hmm) -> None:
        self._hmm, self._calibrator = hmm, Calibrator()
        self.calibration = StoredCalibration(tables, self._calibrator)
        itself = weakref.proxy(self)  # a cycle would keep the HMM in memory after its model
        self._scoring = Scoring(self._calibrator, partial(Forecaster._to_score, itself))

    def learn(self, clusters: NDArray[Cluster], ended: Ints, clock_offset: float) -> None:
        """Teach the HMM, and pause now and then for a forecast to score."""
        for some, gone in self._scoring.split(clusters, ended):
            self._hmm.learn(some, gone, clock_offset)

    def forecast(
        self, history: Floats, times: Floats, anew: bool, walls_around: WallsAround
    ) -> Prediction:
        """From rows of t, x, y, for `times` seconds after the last. `anew` is the rollout's."""
        raw, mixture, radius_factors, slack = self._calibrated(history, times, anew)
        walls = walls_around(complex(raw.trail[-1]), mixture.means)
        stepwise = stepwise_of(raw, mixture, slack, walls, self._hmm)
        return forecast_of(raw, stepwise, radius_factors, slack, times)

    def mixture(self, history: Floats, times: Floats, walls_around: WallsAround) -> Mixture:
        raw, mixture, _, slack = self._calibrated(history, times, anew=False)
        origin = complex(raw.trail[-1])
        _, finished = kept_clear(mixture, slack, walls_around(origin, mixture.means))
        return placed(finished, origin, times)

    def record(self) -> dict[str, Any]:
        return self._calibrator.scorecard.record()

    def _calibrated(
        self, history: Floats, times: Floats, anew: bool
    ) -> tuple[Uncalibrated, Mixture, Floats, Floats]:
        """As the calibrator gives it; and by step, a variance for what that cannot know of."""
        trail, asked = trail_of(history), steps_until(times[-1])
        person = trail, self._hmm.walk_of(history), max(asked, SCORED_STEPS)
        raw = self._uncalibrated(*person, anew=False)
        mixture, radius_factors = self._calibrator.mixture_of(raw, asked)
        margins = _uncertainty_of_velocity(history[-1, 0] - history[0, 0]) * times_of(asked)
        if anew:  # never scored, so it is widened by its gap from the forecast that is
            scored, raw = mixture.median(), self._uncalibrated(*person, anew=True)
            mixture, radius_factors = self._calibrator.mixture_of(raw, asked)
            margins = np.hypot(margins, lengths_of(mixture.median() - scored))
        return raw, mixture, radius_factors, 2 / R90_IN_SIGMAS**2 * margins**2

    def _uncalibrated(self, trail: Points, own_walk: int, steps: int, anew: bool) -> Uncalibrated:
        ensemble = Ensemble(*self._hmm.futures(trail, own_walk, steps, anew)).since_last_change()
        smoothing = self._calibrator.scorecard.best_smoothing()
        return uncalibrated_of(trail, ensemble if len(ensemble.paths) else None, steps, smoothing)

    def _to_score(self, id_: int) -> Uncalibrated:
        passer = self._hmm.passer(id_)
        return self._uncalibrated(passer["trail"].copy(), int(passer["walk"]), SCORED_STEPS, False)


def _uncertainty_of_velocity(span: float) -> float:
    """The further uncertainty, in m/s, of a history that lasts only `span` seconds."""
    shortfall = 1 / max(span, SAMPLE_PERIOD / 10) - 1 / FULL_HISTORY
    return min(max(GLIMPSE_NOISE * shortfall, 0.0), TOP_WALKING_SPEED)
