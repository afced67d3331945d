"""Learns routes from people's clusters, and forecasts from them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.calibration.calibrator import Calibrator
from trodden.motion.forecast.calibration.scorecard import SCORED_STEPS
from trodden.motion.forecast.calibration.stored import StoredCalibration
from trodden.motion.forecast.clearance import ClearanceMap
from trodden.motion.forecast.ensemble import Ensemble
from trodden.motion.forecast.result import LikelyRoute, Prediction, forecast_of, steps_until
from trodden.motion.forecast.routes import stepwise_of
from trodden.motion.forecast.stretches import Stretch, Stretches, Task
from trodden.motion.forecast.uncalibrated import Uncalibrated, uncalibrated_of
from trodden.motion.patterns.samples import SampleSet
from trodden.motion.patterns.spatial_index import NONE, STRIDE
from trodden.motion.patterns.trail import TRAIL_LENGTH, times_of, trail_of, uncertainty_of_velocity
from trodden.motion.points import as_points, as_xy, lengths_of
from trodden.motion.records import SAMPLE_PERIOD, Cluster, Floats, Ints, Points
from trodden.motion.tables import Sheet, Tables

__all__ = ["Forecaster", "LikelyRoute", "Prediction"]


class Forecaster:
    def __init__(self, tables: Tables, max_samples: int) -> None:
        self.memory = SampleSet(tables, max_samples)
        self._calibration = Calibrator()
        self._stored = StoredCalibration(tables, self._calibration)
        self._stretches = Stretches(self._stored.schedule)

    def learn(self, clusters: NDArray[Cluster], ended: Ints) -> None:
        for _, task, stretch, length in self._stretches.take(clusters, ended):
            if task is Task.SCORE:
                self._forecast_to_score(stretch, length)
            else:
                self._remember(stretch, length, over=task is Task.END)
                self._score(stretch, length, over=task is Task.END)

    def forecast(
        self,
        history: Floats,
        times: Floats,
        walks: Floats | None = None,
        clearances_around: Callable[[complex, Points], ClearanceMap | None] | None = None,
    ) -> Prediction:
        """Forecast from rows of t, x, y, for `times` seconds after the last.

        `walks` of shape (walk, step, 2), if given, stand in for the route memory's own. They are
        never scored, so their forecast is widened by its gap from the one that is.
        """
        trail, asked = trail_of(history), steps_until(times[-1])
        origin, steps = complex(trail[-1]), max(asked, SCORED_STEPS)
        raw = self._uncalibrated(trail, self.memory.recall(trail, steps), steps)
        mixture, radius_factors = self._calibration.mixture_of(raw, asked)
        margins = uncertainty_of_velocity(history[-1, 0] - history[0, 0]) * times_of(asked)
        if walks is not None:
            scored = mixture.median()
            raw = self._uncalibrated(trail, Ensemble.of(as_points(walks) - origin, steps), steps)
            mixture, radius_factors = self._calibration.mixture_of(raw, asked)
            margins = np.hypot(margins, lengths_of(mixture.median() - scored))
        walls = clearances_around(origin, mixture.means) if clearances_around else None
        stepwise = stepwise_of(raw, mixture, margins, walls, self.memory)
        return forecast_of(raw, stepwise, radius_factors, margins, np.array(times, float))

    def record(self) -> dict[str, Any]:
        return self._calibration.scorecard.record()

    @property
    def sample_count(self) -> int:
        return self.memory.count

    def samples(self) -> Floats:
        """Rows of x, y, vx, vy."""
        kept = self.memory.samples[self.memory.used]
        return np.hstack([as_xy(kept["position"]), as_xy(kept["steady"].astype(complex))])

    def sheets(self, share: bool = False) -> list[Sheet]:
        return self.memory.sheets(share) + self._stored.sheets()

    def merge_calibration(self, other: "Forecaster") -> bool:
        """Whether anything changed. Doing it again, or in another order, must give the same."""
        return self._stored.merge(other._stored)

    def move(self, x: float, y: float, turn: float) -> None:
        self.memory.move(complex(x, y), np.exp(1j * turn))

    def forget(self, bounds: tuple[float, float, float, float]) -> None:
        self.memory.forget(bounds)

    def _uncalibrated(self, trail: Points, ensemble: Ensemble | None, steps: int) -> Uncalibrated:
        return uncalibrated_of(trail, ensemble, steps, self._calibration.scorecard.best_smoothing())

    def _remember(self, stretch: Stretch, length: int, over: bool) -> None:
        if length > max(stretch.remembered, STRIDE):
            stretch.number = stretch.number or self.memory.new_stretch()
            step = stretch.remembered // STRIDE
            t = stretch.began + SAMPLE_PERIOD * stretch.remembered
            points = stretch.take_leg(length)
            stretch.end = self.memory.add(stretch.number, stretch.end, points, step, t)
        if over:
            self.memory.link(stretch.number, stretch.end, NONE)

    def _forecast_to_score(self, stretch: Stretch, length: int) -> None:
        trail = stretch.between(length - TRAIL_LENGTH, length)
        ensemble = self.memory.recall(trail, SCORED_STEPS)
        stretch.pending.append((length, self._uncalibrated(trail, ensemble, SCORED_STEPS)))

    def _score(self, stretch: Stretch, length: int, over: bool) -> None:
        while stretch.pending and (over or stretch.pending[0][0] + SCORED_STEPS <= length):
            made, raw = stretch.pending.popleft()
            points = stretch.between(made - 1, length)
            future = points[1 : SCORED_STEPS + 1] - points[0]
            self._calibration.score(raw, future, made - stretch.last_scored)
            stretch.last_scored = made
